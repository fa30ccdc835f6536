import numpy as np
from click.testing import CliRunner
from playwright.sync_api import expect

from clickwatch.cli.main import clickwatch
from clickwatch.results.totals import DAY_US
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import append_events
from clickwatch.vessel.log import sighting_event
from made_deployment import START_US, bin_event, make_deployment

MARKUP = r"<script>alert(1)</script> $\frac$ 海豚"


def report(store, out):
    return CliRunner().invoke(clickwatch, ["report", str(store), "--out", str(out)])


def test_the_report_is_right_whole_and_keeps_names_as_text(page, tmp_path):
    store, out = tmp_path / "store", tmp_path / "report.html"
    truth = make_deployment(store, days=9, station=MARKUP)
    wrong = next(StoreReader(store).events("type.B."))
    naming = {"topic": "naming", "label": "E", "name": MARKUP, "species": None}
    correction = {"topic": "correction", "start_us": wrong["start_us"], "label": "B", "corrected": "noise"}
    deaf = {"topic": "gap", "start_us": START_US + 9 * DAY_US, "end_us": None, "final": False, "cause": "dead input"}
    append_events(store, [naming, correction, deaf, sighting_event(START_US, MARKUP)])
    assert report(store, out).exit_code == 0

    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(out.as_uri())
    assert [each for each in asked if not each.startswith("data:")] == [out.as_uri()]
    assert page.locator("script").count() == 0
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * (2 + 2 * 4)
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.get_by_role("heading", name=f"{MARKUP} (E)")).to_have_count(2)

    def cells(first):
        return page.locator(f"tr:has(td:first-child:text-is('{first}')) td").all_inner_texts()

    assert cells("Type B")[2] == str(truth.present["B"].sum() - 1)
    assert cells("device lost")[1:] == [
        str(np.diff(truth.listening).sum() // 2),
        f"{(~truth.listening).sum() / 12:.1f} h",
    ]
    expect(page.locator("#methods")).to_contain_text(f"{truth.listening.sum() / 12:.1f} h of audio")
    expect(page.locator("#methods")).to_contain_text("1 was then corrected")
    expect(page.get_by_text("Nothing has been heard since 2024-06-10 00:00:00: dead input")).to_be_visible()
    assert "calibration.full_scale_db" in out.read_text(encoding="utf-8")


def test_no_effort_is_not_reported_as_no_animals(tmp_path):
    Station(Settings(), tmp_path).close()
    out = tmp_path / "report.html"
    assert report(tmp_path, out).exit_code == 0
    assert "no effort to report" in out.read_text(encoding="utf-8")

    append_events(tmp_path, [bin_event(0), bin_event(START_US)])  # the first from an unset clock
    assert report(tmp_path, out).exit_code == 0
    text = out.read_text(encoding="utf-8")
    assert "No click type was heard" in text
    assert text.count("<img") == 4


def test_the_report_never_overwrites_the_store(week):
    result = report(week, week / "clickwatch.sqlite")
    assert (result.exit_code, "would overwrite a store" in result.output) == (1, True)
    assert StoreReader(week).last_seq()
