"""The dashboard in Chromium, and the report. What a person waits for is timed by the wall clock."""

import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.values.audio import Break
from clickwatch.web.server import serving
from clickwatch_replay.recordings.stream import paced
from clickwatch_replay.simulate import Scene
from harness import Row, clickwatch, cpu_seconds

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import chromium
from made_deployment import make_deployment

FRAME_GAPS_S = """async (seconds) => {
  const times = [];
  do times.push(await new Promise(requestAnimationFrame)); while (times.at(-1) - times[0] < 1000 * seconds);
  return times.slice(1).map((time, at) => (time - times[at]) / 1000);
}"""
PAINTED_AT_S = """async ([selector, words]) => {
  while (!document.querySelector(selector)?.textContent.includes(words)) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return Date.now() / 1000;
}"""
NEXT_ITEM_S = """async () => {
  const shown = () => document.querySelector("[data-item]:has(canvas), [data-item]:not(:has(.chart))")?.dataset.item;
  const [before, began] = [shown(), performance.now()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "y", bubbles: true }));
  while ([before, undefined].includes(shown())) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return (performance.now() - began) / 1000;
}"""
CALENDAR = "[aria-label^='Types and effort'] canvas"


def bench_live_page(scratch: Path) -> list[Row]:
    scene = Scene(75, 96_000)
    scene.shrimp(per_s=680, level_db=140)
    for kind in "DGDGEFDG":
        scene.dolphin(kind, level_db=142)
    blocks, stopped_at = list(scene.blocks(0.1)), []
    with (
        Station(Settings(), scratch / "live", publish="tcp://127.0.0.1:*") as station,
        serving([station.publisher.endpoint]) as url,
        chromium() as browser,
    ):

        def stream() -> None:
            for block in paced(blocks[600:], 1):
                station.feed(block)
            stopped_at.append(time.time())
            station.feed(Break("unplugged"))
            station.commit()

        for block in blocks[:600]:  # fills the page's minute
            station.feed(block)
        page = browser.new_page(viewport={"width": 1360, "height": 900})
        page.goto(url)
        (thread := threading.Thread(target=stream)).start()
        page.wait_for_selector("canvas")
        page.wait_for_timeout(2_000)
        gaps_s = page.evaluate(FRAME_GAPS_S, 8)
        painted_at = page.evaluate(PAINTED_AT_S, ["h1", "Not listening"])
        thread.join()
    load = f"{station.summary.clicks / scene.seconds:.0f} clicks a second"
    return [
        Row("dashboard: from an event to the screen", painted_at - stopped_at[0], "target", 1, load),
        Row(
            "dashboard: time between frames, 95th percentile",
            float(np.percentile(gaps_s, 95)),
            "20 frames a second",
            0.05,
            f"{load}; {1 / np.mean(gaps_s):.0f} frames a second",
        ),
    ]


def bench_a_year(scratch: Path) -> list[Row]:
    store = scratch / "year"
    truth = make_deployment(store, days=365, provisionals=3, groups=True)
    size = f"{truth.listening.sum():,} bins, {sum(map(np.sum, truth.present.values())):,} clusters"
    with chromium() as browser:
        pages = [browser.new_page(viewport={"width": 1360, "height": 900}) for _ in range(2)]
        command = [sys.executable, "-m", "clickwatch", "dashboard", "--store", str(store), "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as dashboard:
            try:
                url, waits_s = dashboard.stdout.readline().split()[1], []
                for page in pages:
                    began = time.time()
                    page.goto(url)
                    waits_s.append(page.evaluate(PAINTED_AT_S, [CALENDAR, ""]) - began)
                began = time.time()
                page.goto(f"{url}#view=Review")
                waits_s.append(page.evaluate(PAINTED_AT_S, ["[data-item]", ""]) - began)
                keys_s = _key_waits_s(page, 20)
            finally:
                dashboard.terminate()
    report_s = cpu_seconds(lambda: clickwatch("report", store, "--out", scratch / "year.html"))
    return [
        Row("dashboard: open a year's history", waits_s[1], "target", 1, size),
        Row("dashboard: the same at start-up, reading the store", waits_s[0], "target", 1, "once"),
        Row("dashboard: open a year's queue", waits_s[2], "target", 1, size),
        Row("dashboard: its next item, longest of 20", max(keys_s), "target", 0.2, "two keys a second"),
        Row("report of a year", report_s, "target", 30, size),
    ]


def bench_next_item(scratch: Path) -> list[Row]:
    scene = Scene(420, 200_000)
    scene.shrimp(per_s=50)
    for kind in "BE":
        scene.dolphin(kind, level_db=142)
    with Station(Settings(), scratch / "busy") as station:
        for block in scene.blocks(5):
            station.feed(block)
        station.finish()
    with serving(stores=[scratch / "busy"]) as url, chromium() as browser:
        page = browser.new_page(viewport={"width": 1360, "height": 900})
        page.goto(f"{url}#view=Review")
        page.wait_for_selector("[data-item] canvas")
        waits_s = _key_waits_s(page, 6)
    load = f"{station.summary.clicks / scene.seconds:.0f} clicks a second at 200 kHz"
    return [Row("dashboard: the next item with all its plots, longest of 6", max(waits_s), "target", 0.2, load)]


def _key_waits_s(page: Page, count: int) -> list[float]:
    waits_s = []
    for _ in range(count):
        page.wait_for_timeout(500)
        waits_s.append(page.evaluate(NEXT_ITEM_S))
    return waits_s
