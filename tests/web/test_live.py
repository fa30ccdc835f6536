"""The page in a real browser, fed by real daemons."""

import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from playwright.sync_api import expect

from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.store.reader import StoreReader
from clickwatch.values.audio import Break
from clickwatch.web import feed
from clickwatch.web.server import serving
from watching import dolphins, hear, says, until

CLICKWATCH = [sys.executable, "-m", "clickwatch"]
MARKUP = '<img src=x onerror="document.title=1"><b>Ré</b>'
COLOURED_PIXELS = """() => {
  const canvas = document.querySelector('[aria-label="Click level"] canvas');
  const { data } = canvas?.getContext("2d").getImageData(0, 0, canvas.width, canvas.height) ?? { data: [] };
  return data.filter((red, at) => at % 4 === 0 && data[at + 3] > 200 && Math.abs(red - data[at + 2]) > 80).length;
}"""


@contextmanager
def running(*arguments):
    with subprocess.Popen([*CLICKWATCH, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_events_appear_and_the_page_outlives_the_daemon_and_its_own_server(page, tmp_path):
    audio, events, store = f"ipc://{tmp_path}/a", f"ipc://{tmp_path}/e", tmp_path / "store"
    daemon = ("run", "--listen", audio, "--publish", events, "--store", store, "--set", f"station={MARKUP}")

    def replay(scene):
        scene.write(folder := tmp_path / str(scene.start_us))
        subprocess.run([*CLICKWATCH, "replay", folder, "--to", audio], check=True, capture_output=True)

    with ExitStack() as stack:
        dashboard = stack.enter_context(running("dashboard", events, "--port", 0))
        url, port = re.search(r"(http://\S+:(\d+)/)", dashboard.stdout.readline()).groups()
        page.goto(url)
        expect(page.locator("main h1")).to_have_text("No answer yet")

        first = stack.enter_context(running(*daemon))
        expect(page.locator("main h1")).to_have_text("Not listening")
        expect(page.locator(".station b")).to_have_text(MARKUP)
        replay(dolphins(0, 20))
        expect(page.locator(".facts")).to_contain_text(re.compile("1 Jun 12:00:(19|20) UTC"))
        until(page, lambda: page.evaluate(COLOURED_PIXELS) > 100)

        first.kill()
        expect(page.locator("main h1")).to_contain_text("No word for")
        stack.enter_context(running(*daemon))
        expect(page.locator("main h1")).not_to_contain_text("No word for")

        dashboard.send_signal(signal.SIGTERM)
        assert dashboard.wait() == 0
        expect(page.locator("#lost")).to_contain_text("Connection to the dashboard lost")
        replay(dolphins(600, 20))
        stack.enter_context(running("dashboard", events, "--store", store, "--port", port))
        expect(page.locator("#lost")).to_be_hidden()
        expect(page.locator(".facts")).to_contain_text(re.compile("1 Jun 12:10:(19|20) UTC"))
        until(page, lambda: page.evaluate(COLOURED_PIXELS) > 100)

        page.get_by_role("link", name="History").click()
        page.get_by_role("button", name="12:00 UTC: Dolphins, Unknown type").click()
        expect(page.locator("dialog [aria-label=Spectrum] canvas")).to_be_visible()
        clip = page.get_by_label("10 times slower").first
        clip.evaluate("audio => audio.play()")
        until(page, lambda: clip.evaluate("audio => audio.duration") > 5)
        assert page.locator("img[src=x]").count() == 0


def test_two_stations_and_silence_never_reads_as_deafness(page, tmp_path):
    with ExitStack() as stack:
        north, south = (
            stack.enter_context(Station(Settings(station=name), tmp_path / name, publish=f"ipc://{tmp_path}/{name[0]}"))
            for name in ("North", "South")
        )
        endpoints = [north.publisher.endpoint, south.publisher.endpoint]
        page.goto(stack.enter_context(serving(endpoints, [tmp_path / "South", tmp_path / "North"])))
        hear(north, dolphins(0, 25, animals=2))
        hear(south, dolphins(0, 5, animals=0))
        says(page, r"North\s*2 animals clicking[^\n]*\s*South\s*Listening, no animals heard", north, south)
        says(page, "Encounter since 12:00:0. UTC", north, south)
        says(page, "provisional", north, south)

        south.health["channels"] = [{"state": "resampled"}]
        says(page, r"South\s*Cannot hear well", north, south)

        south.feed(Break("device lost"))
        south.commit()
        page.get_by_role("link", name="South").click()
        says(page, r"Not listening\s+Since 12:00:0. UTC: device lost", north, south)

        page.get_by_role("link", name="Review").click()
        page.get_by_role("link", name="Log").click()
        page.get_by_role("button", name="Go on effort").click()
        expect(page.get_by_role("button", name="Go off effort")).to_be_visible()
        assert [len(list(StoreReader(tmp_path / name).events("effort"))) for name in ("North", "South")] == [0, 1]


def test_dense_clicking_is_drawn_with_its_trains(page, tmp_path):
    scene = dolphins(0, 25, animals=2)
    scene.shrimp(per_s=300, level_db=128)
    with (
        Station(Settings(), tmp_path / "store", publish=f"ipc://{tmp_path}/e") as station,
        serving([station.publisher.endpoint]) as url,
    ):
        hear(station, scene)
        assert station.summary.clicks > 3_000  # from which the page draws dots
        page.goto(url)
        until(page, lambda: page.evaluate(COLOURED_PIXELS) > 100, station.poll)


def test_a_late_page_learns_of_an_old_encounter_and_follows_a_new_store(page, tmp_path, monkeypatch):
    monkeypatch.setattr(feed, "RECENT_EVENTS", 20)
    endpoint = f"ipc://{tmp_path}/e"
    with ExitStack() as stack:
        with Station(Settings(station="Old"), tmp_path / "old", publish=endpoint) as station:
            hear(station, dolphins(0, 40))
            assert station.reader.latest("encounter")["seq"] < station.reader.last_seq() - 20
            page.goto(stack.enter_context(serving([endpoint])))
            says(page, "Encounter since 12:00:0. UTC", station)
        with Station(Settings(station="New"), tmp_path / "new", publish=endpoint) as station:
            hear(station, dolphins(0, 3, animals=0))
            says(page, r"New\s*Listening, no animals heard", station)
