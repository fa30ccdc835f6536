"""History and Review in a real browser."""

import csv
import functools
import http.server
import threading

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from clickwatch.cli.main import clickwatch
from clickwatch.results.totals import DAY_US
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import append_events
from clickwatch.values.time import parse_time
from clickwatch.web.server import serving
from made_deployment import START_US, bin_event

MARKUP = "<script>alert(1)</script><i>&amp;"


def figure(page, name):
    return page.locator(f"main .figures div:has(dt:text-is('{name}')) dd")


def test_history_tells_silence_masking_and_downtime_apart(page, week, truth):
    with serving(stores=[week]) as url:
        page.goto(url)
        expect(page.get_by_role("heading", name="1 Jun 2024 to 7 Jun 2024")).to_be_visible()
        expect(figure(page, "Listened")).to_have_text(f"{truth.listening.sum() / 12 + 1e-6:.0f} h")
        expect(page.get_by_role("img", name="The ship's track")).to_be_visible()
        typed = np.any(list(truth.present.values()), axis=0)
        for day in reversed(range(7)):
            expect(page.get_by_role("heading", name=f"{day + 1} Jun 2024", exact=True)).to_be_visible()
            rows = slice(288 * day, 288 * (day + 1))
            assert page.locator(".day > .hatched").count() == (~truth.listening[rows]).sum()
            assert page.locator(".day button:has([style*='--masked'])").count() == truth.masked[rows].sum()
            assert (
                page.locator(".day button:has([style*='--silent'])").count()
                == (truth.listening & ~truth.masked & ~typed)[rows].sum()
            )
            if day:
                page.get_by_role("button", name="Day before").click()

        page.get_by_label("Length of the period").select_option("A day")
        page.get_by_role("button", name="Later").click()
        expect(page.get_by_role("heading", name="2 Jun 2024", exact=True)).to_have_count(2)


def test_an_empty_store_says_so_and_fills_by_itself(page, tmp_path):
    Station(Settings(), tmp_path).close()
    with serving(stores=[tmp_path]) as url:
        page.goto(url)
        expect(page.get_by_text("No history yet")).to_be_visible()
        append_events(tmp_path, [bin_event(START_US)])
        expect(figure(page, "Listened")).to_have_text("5 min")
        append_events(tmp_path, [bin_event(START_US + 2 * DAY_US)])
        expect(figure(page, "Listened")).to_have_text("10 min")
        expect(page.locator("canvas")).to_have_count(4)  # which draw with no type at all


def test_a_correction_persists_reaches_exports_and_can_be_undone(page, week, tmp_path):
    def open_latest(label):
        page.locator("section", has=page.get_by_role("heading", name=label)).get_by_role("link").first.click()

    with serving(stores=[week]) as url:
        page.goto(f"{url}#view=Review&part=Types")
        open_latest("Type auto-1")
        cluster = page.locator("dialog section", has=page.get_by_role("heading", name="Type auto-1"))
        cluster.get_by_label("or a new label").fill("not a label!")
        cluster.get_by_role("button", name="Correct").click()
        expect(cluster).to_contain_text("Not saved: 'not a label!' cannot be a label")
        cluster.get_by_label("or a new label").fill("pilot")
        cluster.get_by_role("button", name="Correct").click()
        expect(page.locator("dialog")).to_contain_text("The automatic label, Type auto-1, is kept")

    result = CliRunner().invoke(clickwatch, ["export", str(week), "--format", "csv", "--out", str(tmp_path / "csv")])
    assert result.exit_code == 0, result.output
    rows = [row for file in (tmp_path / "csv").glob("*.csv") for row in csv.reader(file.read_text().splitlines())]
    assert any({"pilot", "auto-1"} <= set(row) for row in rows)
    agreement = CliRunner().invoke(clickwatch, ["reclassify", str(week)]).output
    assert "pilot" in agreement

    with serving(stores=[week]) as url:
        page.goto(f"{url}#view=Review")
        page.get_by_role("row", name="Type auto-1 Relabelled as Type pilot").get_by_role("link").click()
        cluster = page.locator("dialog section", has=page.get_by_role("heading", name="Type pilot"))
        cluster.get_by_label("This is").select_option("auto-1")
        cluster.get_by_role("button", name="Correct").click()
        expect(page.get_by_text("None yet.", exact=True)).to_be_attached()


def test_names_and_sightings_are_stored_and_stay_text(page, week):
    with serving(stores=[week]) as url:
        page.goto(f"{url}#view=Review&part=Types")
        discovered = page.locator("section", has=page.get_by_role("heading", name="auto-1"))
        discovered.get_by_label("Name").fill(MARKUP)
        append_events(week, [{"topic": "naming", "label": "B", "name": "Risso’s", "species": None}])
        expect(page.get_by_role("heading", name="Risso’s (B)")).to_be_visible()  # redrawn while one was typing
        discovered.get_by_role("button", name="Save").click()
        expect(discovered.get_by_role("heading")).to_have_text(f"{MARKUP} (auto-1)")
        expect(discovered).to_contain_text("Saved.")
        discovered.get_by_label("Species").fill("Grampus griseus")
        expect(discovered).not_to_contain_text("Saved.")
        discovered.get_by_role("button", name="Save").click()
        expect(discovered.get_by_role("heading")).to_have_text(f"{MARKUP}, Grampus griseus (auto-1)")

        page.get_by_role("link", name="Log").click()
        sighting = page.locator("form", has=page.get_by_role("button", name="Log sighting"))
        for name, text in {"Species": MARKUP, "Group size": "12", "Time": "2024-06-02 03:04"}.items():
            sighting.get_by_label(name).fill(text)
        sighting.get_by_role("button").click()
        expect(page.get_by_role("row", name="2 Jun 2024 03:04")).to_contain_text(f"Saw {MARKUP} (12)")
        page.get_by_role("link", name="History").click()
        expect(page.get_by_role("button", name=f"{MARKUP}, Grampus griseus (auto-1)", exact=True)).to_be_visible()
        assert page.locator("main script").count() == 0
    stored = StoreReader(week).latest("sighting")
    assert (stored["time_us"], stored["species"], stored["group_size"]) == (parse_time("2024-06-02T03:04Z"), MARKUP, 12)


@pytest.mark.parametrize("view", ["History", "Review"])
def test_it_fits_a_phone_at_night_and_asks_nothing_of_the_internet(page, week, view):
    page.set_viewport_size({"width": 360, "height": 700})
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    with serving(stores=[week]) as url:
        page.goto(f"{url}#view={view}")
        page.get_by_label("Colours").select_option("Night")
        page.reload()
        expect(page.locator("canvas").first).to_be_visible()
        expect(page.locator("body")).to_have_css("background-color", "rgb(0, 0, 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(each.startswith(url.partition("?")[0]) for each in asked)


def test_another_site_can_neither_read_nor_write(page, week, tmp_path):
    (site := tmp_path / "site").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as other, serving(stores=[week]) as url:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(url)  # The owner's browser holds the token.
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        outcomes = page.evaluate(
            """async (url) => {
              const post = { method: "POST", mode: "no-cors", body: '{"on": true}' };
              await fetch(url + "api/stores/0/effort", post).catch(() => {});
              const socket = new WebSocket(url.replace("http", "ws") + "api/live");
              const live = new Promise((done) => {
                socket.onmessage = () => done("read");
                socket.onerror = () => done("refused");
              });
              return [await live, await fetch(url + "api/stores/0/log").then(() => "read", () => "refused")];
            }""",
            url.partition("?")[0],
        )
        other.shutdown()
    assert outcomes == ["refused", "refused"]
    assert StoreReader(week).latest("effort") is None


def test_the_printed_address_signs_in_and_hides_its_token(page, week):
    with serving(stores=[week], token="a-token-of-our-own") as url:
        assert page.goto(url.partition("?")[0]).status == 403
        page.goto(url)
        expect(figure(page, "Encounters")).to_be_visible()
        assert "token" not in page.url


def test_history_says_when_the_clock_was_wrong_and_that_listening_has_stopped(page, week):
    day_us = 86_400 * 10**6
    deaf = {"topic": "gap", "start_us": START_US + 7 * day_us, "end_us": None, "final": False, "cause": "dead input"}
    append_events(week, [{"topic": "clock", "time_us": START_US + 6 * day_us, "shift_s": 900}, deaf])
    with serving(stores=[week]) as url:
        page.goto(url)
        expect(page.get_by_text("The clock was wrong from 7 Jun 2024 00:00 to 8 Jun 2024 00:00")).to_be_visible()
        expect(page.get_by_text("Nothing has been heard since 8 Jun 2024 00:00 UTC: dead input")).to_be_visible()
