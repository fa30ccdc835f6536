"""The queue, the log and the bin's dialog in a real browser."""

import re
import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from clickwatch.results.error_rates import check_rows
from clickwatch.results.selection import Selection
from clickwatch.results.survey import log_entries
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import append_events
from clickwatch.values.time import format_time
from clickwatch.web.server import serving
from clickwatch_replay.simulate import Scene
from made_survey import Source, make_survey, minute_us

DAY = 288  # bins


@pytest.fixture
def survey(tmp_path):
    bins = {number: [Source("B", (0, 1), certainty=0.5 + number / 100)] for number in range(4)}
    bins[4] = [Source("unknown"), Source("unknown", (2,)), Source("E", (3,), "beaked", certainty=0.8)]
    return make_survey(tmp_path / "survey", bins | {5: [Source(None)], 6: [], DAY: [Source("E", group="beaked")]})


def checks(store):
    return check_rows(Selection(StoreReader(store)))


def item(page):
    return page.get_by_label("Item to check")


def press(page, key):
    """Returns the item that was judged, once another has taken its place."""
    path = item(page).get_attribute("data-item")
    page.keyboard.press(key)
    expect(page.locator(f"[data-item='{path}']")).to_have_count(0)
    return path


def test_keys_check_a_random_sample_which_can_be_left_and_taken_up_again(page, survey):
    with serving(stores=[survey]) as url:
        page.goto(f"{url}#view=Review&of=group:dolphin")
        page.get_by_label("Your name").fill("Ana")
        page.get_by_label("Your name").press("Enter")
        for plot in ("Spectrum", "Waveform", "Intervals between clicks", "Spectrogram"):
            expect(item(page).get_by_role("img", name=plot, exact=True).locator("canvas")).to_be_visible()
        paths = [press(page, key) for key in ("y", "n", "3", "n")]
        press(page, "u")
        expect(item(page)).to_have_attribute("data-item", paths[-1])
        expect(page.get_by_role("row", name="Dolphins 2 of 3 wrong 66.7 % (9.4–99.2)")).to_be_visible()
        page.reload()
        expect(page.get_by_text("3 of 11 checked")).to_be_visible()
        expect(item(page)).to_have_attribute("data-item", paths[-1])
        found = {f"detection/{row['start_us']}/0": (row["found"], row["author"]) for row in checks(survey)}
        assert found == dict(zip(paths, [("dolphin", "Ana"), ("noise", "Ana"), ("beaked", "Ana")], strict=False))

        page.get_by_role("row", name="Rejected by Ana").get_by_role("link").click()
        expect(page.locator("dialog").get_by_text("Rejected by Ana")).to_be_visible()
        page.keyboard.press("y")  # which belongs to the dialog now
        page.keyboard.press("Escape")
        page.get_by_role("row", name="Rejected by Ana").get_by_role("button", name="Take back").click()
        expect(page.get_by_text("2 of 11 checked")).to_be_visible()


def test_the_other_queues_end_and_give_no_false_positive_rate(page, survey):
    with serving(stores=[survey]) as url:
        page.goto(f"{url}#view=Review&order=uncertain&of=type:B&to=2024-06-01")
        assert [press(page, "y"), press(page, "ArrowRight")] == [f"cluster/{minute_us(number)}/0" for number in (0, 1)]
        page.get_by_role("combobox", name="Check").select_option("All unknown clusters")
        expect(page.get_by_text("0 of 2 checked")).to_be_visible()
        page.keyboard.type("lpilot")
        assert [press(page, "Enter"), press(page, "n")] == [f"cluster/{minute_us(4)}/{node}" for node in (0, 1)]
        expect(page.get_by_text("Every item is checked.")).to_be_visible()
        page.get_by_role("combobox", name="Check").select_option("Quiet minutes, at random")
        expect(item(page)).to_contain_text("Not detected")
        press(page, "n")
        expect(page.get_by_role("row", name="1 of 1 missed")).to_be_visible()
        expect(page.get_by_role("row", name="wrong")).to_have_count(0)
    assert sorted(row["verdict"] for row in checks(survey)) == ["confirmed", "missed", "rejected", "relabelled"]
    assert "pilot" in [row["found"] for row in checks(survey)]


def test_a_check_that_cannot_be_saved_comes_back_with_the_reason(page, survey):
    with serving(stores=[survey]) as url:
        page.goto(f"{url.partition('?')[0]}#view=Review")
        first = item(page).get_attribute("data-item")
        page.keyboard.press("y")
        expect(page.get_by_text("Not saved: open the address, with its token")).to_be_visible()
        expect(item(page)).to_have_attribute("data-item", first)
        expect(page.get_by_text("0 of 13 checked")).to_be_visible()


def test_a_clip_plays_and_can_be_sought_in(page, survey):
    with serving(stores=[survey]) as url:
        page.goto(f"{url}#view=Review")
        expect(item(page)).to_be_visible()
        page.keyboard.press("s")
        audio = item(page).locator("audio").last
        expect(audio).to_have_js_property("readyState", 4)
        seek = "a => new Promise((done) => { a.onseeked = () => done(a.currentTime); a.currentTime = 12; })"
        assert audio.evaluate(seek) == pytest.approx(12, abs=1)


def test_saving_in_a_bin_keeps_other_text_and_never_leads_back(page, survey):
    with serving(stores=[survey]) as url:
        page.goto(f"{url}#view=History&bin=2024-06-01T00:20")
        first, second = (
            page.locator("dialog section", has=page.get_by_label("or a new label")).nth(at) for at in (1, 2)
        )
        second.get_by_label("or a new label").fill("half-typed")
        first.get_by_role("button", name="Confirm").click()
        expect(first).to_contain_text("Confirmed as Unknown type by ")
        missed = page.locator("dialog section", has_text="Missed types")
        for count, label in enumerate(("pilot", "orca"), 1):
            missed.get_by_label("or a new label").fill(label)
            missed.get_by_role("button", name="Add").click()
            expect(missed.get_by_role("button", name="Remove")).to_have_count(count)
        expect(second.get_by_label("or a new label")).to_have_value("half-typed")

        held = []
        page.route("**/correction", lambda route: held.append(route))
        second.get_by_role("button", name="Reject").click()
        after = page.get_by_role("button", name="Bin after")
        place = after.bounding_box()
        after.click()
        expect(page.locator("dialog")).to_contain_text("00:25Dolphins")
        with page.expect_response("**/bin/*"):
            held[0].continue_()
        expect(page.locator("dialog h1")).to_contain_text("00:25–00:30")
        expect(after).to_be_focused()
        assert after.bounding_box() == place
        page.go_back()
        expect(page.locator("dialog")).to_contain_text("Rejected by ")


def test_history_follows_a_choice_and_keeps_it_in_the_address(page, survey):
    def cells(colour):
        return page.locator(f".day button:has([style*='{colour}'])")

    def figure(name):
        return page.locator(f"main .figures div:has(dt:text-is('{name}')) dd")

    span = {"start_us": minute_us(0), "end_us": minute_us(3, 1), "final": True, "truncated": False, "group": "dolphin"}
    counts = {"click_count": 400, "max_animals": 1, "at_least": False}
    append_events(
        survey,
        [{"topic": "encounter", **span, **counts}, {"topic": "discovery", "label": "E", "start_us": minute_us(DAY)}],
    )
    with serving(stores=[survey]) as url:
        page.goto(f"{url}#view=History&day=2024-06-01")
        expect(figure("Encounters")).to_have_text("1")
        expect(cells("--other")).to_have_count(1)  # a detection without a type is not silence
        page.get_by_role("button", name="Type B", exact=True).click()
        expect(figure("Clicks")).to_have_text("400")
        assert [cells(colour).count() for colour in ("--type-", "--unknown", "--other", "--silent")] == [4, 1, 1, 1]
        page.get_by_role("button", name="Day after").click()
        expect(cells("--other")).to_have_count(1)
        expect(page.get_by_role("button", name="Type B", exact=True)).to_have_attribute("aria-pressed", "true")
        page.get_by_role("button", name="Beaked whales", exact=True).click()
        expect(figure("Encounters")).to_have_text("0")
        expect(page.get_by_role("row", name="Porpoises or Kogia – never")).to_be_visible()
        cells("--group-").click()
        page.reload()
        expect(page.locator("dialog h1")).to_contain_text("2 Jun 2024 00:00")
        expect(page).to_have_url(re.compile(r"#view=History&day=2024-06-02&group=beaked&bin=2024-06-02T00:00$"))
        for _ in range(3):
            page.go_back()
        expect(page.locator("dialog")).to_be_hidden()
        expect(cells("--type-")).to_have_count(4)


def test_a_duty_cycle_does_not_look_like_a_gap(page, tmp_path):
    bins = {number: [Source("B")] if number < DAY else [] for number in range(0, 2 * DAY, 6)}
    with serving(stores=[make_survey(tmp_path, bins, effort_s=10)]) as url:
        page.goto(f"{url}#day=2024-06-01")
        cell = page.locator(".day button").first
        assert cell.locator("i").first.bounding_box()["width"] > cell.bounding_box()["width"] / 2
        coloured_share = """(canvas) => {
          const { data } = canvas.getContext("2d").getImageData(0, canvas.height / 2 - 3, canvas.width, 1);
          const coloured = data.filter((red, at) => at % 4 === 0 && data[at + 3] && Math.abs(red - data[at + 2]) > 30);
          return coloured.length / canvas.width;
        }"""
        assert 0.25 < page.locator("[aria-label^='Types and effort'] canvas").evaluate(coloured_share) < 0.5


@contextmanager
def daemon_writing(store):
    """A live station that stores a dolphin's clicks as fast as it can."""
    scene, stop = Scene(3600, 96_000, start_us=minute_us(2 * DAY)), threading.Event()
    scene.dolphin("B", level_db=145)

    def listen():
        with Station(Settings(), store, live=True) as station:
            for block in scene.blocks(0.5):
                station.feed(block)
                station.commit()
                if stop.wait(0.01):
                    return

    before, thread = StoreReader(store).last_seq(), threading.Thread(target=listen)
    thread.start()
    try:
        while thread.is_alive() and StoreReader(store).last_seq() < before + 5:
            stop.wait(0.1)
        yield
        assert thread.is_alive()
    finally:
        stop.set()
        thread.join()


def test_the_queue_and_the_log_work_while_a_daemon_writes(page, survey):
    def fill(button, **values):
        form = page.locator("form", has=page.get_by_role("button", name=button))
        for label, text in values.items():
            form.get_by_label(label.replace("_", " ")).fill(text)
        form.get_by_role("button", name=button).click()

    with serving(stores=[survey]) as url, daemon_writing(survey):
        page.goto(f"{url}#view=Review&to=2024-06-02")
        page.get_by_label("Your name").fill("Ana")
        page.get_by_label("Your name").blur()
        assert len({press(page, "y") for _ in range(13)}) == 13
        expect(page.get_by_role("row", name="Confirmed by Ana")).to_have_count(13)

        page.get_by_role("link", name="Log").click()
        fill("Go on effort", Time="2024-06-01 00:00")
        fill("Log sighting", Species="orca", Group_size="3", Time="2024-06-01 00:31")
        page.get_by_text("Enter a forgotten stretch").click()
        fill("Add stretch", Off_effort_from="2024-06-01 00:10", Until="2024-06-01 00:20", Note="rain")
        expect(page.get_by_role("row", name="rain")).to_contain_text("Entered by Ana")
        page.get_by_role("row", name="Saw orca").get_by_role("button", name="Correct").click()
        fill("Save correction", Species="pilot whale", Time="2024-06-01 00:01")
        expect(page.get_by_role("row", name="Saw pilot whale (3)")).to_contain_text(
            re.compile("Type B.*Corrected by Ana")
        )
        page.get_by_role("row", name="1 Jun 2024 00:20").get_by_role("button", name="Withdraw").click()
        expect(page.get_by_role("button", name="Go on effort")).to_be_visible()
        expect(page.get_by_role("row", name="Withdrawn by Ana").get_by_role("button", name="Restore")).to_be_visible()

    reader = StoreReader(survey)
    entries = [
        (format_time(each["time_us"])[11:16], each.get("on", each.get("species")))
        for each in log_entries(Selection(reader))
    ]
    assert entries == [("00:00", True), ("00:01", "pilot whale"), ("00:10", False)]
    assert [event["seq"] for event in reader.events()] == list(range(1, reader.last_seq() + 1))
