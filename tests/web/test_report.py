import re

import numpy as np
from click.testing import CliRunner
from playwright.sync_api import expect

from clickwatch.cli.main import clickwatch
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import append_events
from clickwatch.values.time import DAY_US
from clickwatch.vessel.log import sighting_event
from made_deployment import START_US, bin_event, make_deployment
from made_store import add_bin

MARKUP = r"<script>alert(1)</script> $\frac$ 海豚"


def report(store, out, *more):
    return CliRunner().invoke(clickwatch, ["report", str(store), "--out", str(out), *map(str, more)])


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
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * (3 + 2 * 4)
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


def test_a_range_leaves_out_the_time_on_deck(tmp_path):
    add_bin(tmp_path, 0, types={"deck": np.arange(50) * 0.1}, groups={"deck": "beaked"})
    for start_s in (3600, 3900):
        add_bin(tmp_path, start_s, types={"B": np.arange(50) * 0.1}, groups={"B": "dolphin"})
    report(tmp_path, tmp_path / "r.html", "--start", "2024-06-01T00:30")
    text = " ".join(re.sub("<.*?>", " ", (tmp_path / "r.html").read_text()).split())
    assert "from 2024-06-01 01:00:00 to 2024-06-01 01:10:00" in text
    assert "Listened 10 min Lost in gaps 0 s" in text
    assert "Dolphins present 10 min 2 1 1 100" in text and "Beaked whales not detected" in text
    assert "Porpoises and Kogia could not be heard: out of band 0 s – –" in text
    report(tmp_path, tmp_path / "r.html", "--start", "2025-01-01")
    assert "in this range, so there is no effort" in (tmp_path / "r.html").read_text()


def test_each_station_has_its_part(page, tmp_path):
    for folder, station, start_s in (("a", MARKUP, 0), ("b", "south", 0), ("c", "south", 300)):
        add_bin(tmp_path / folder, start_s, types={"B": np.arange(50) * 0.1}, groups={"B": "dolphin"}, station=station)
    append_events(tmp_path / "c", [{"topic": "naming", "label": "B", "name": "Shelf", "species": "Grampus"}])
    assert report(tmp_path / "a", tmp_path / "r.html", tmp_path / "b", tmp_path / "c").exit_code == 0
    page.goto((tmp_path / "r.html").as_uri())
    expect(page.locator("h1")).to_have_text(["2 stations", MARKUP, "south"])
    expect(page.locator("tr:has(a:text-is('south')) td")).to_have_text(["south", "10 min", "2", "–", "0", "0"])
    expect(page.get_by_role("heading", name="Shelf, Grampus (B)")).to_have_count(2)


def test_html_is_not_written_under_another_formats_name(week, tmp_path):
    result = report(week, tmp_path / "x.pdf")
    assert (result.exit_code, "name it x.html" in result.output) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["week"]


def test_the_report_never_overwrites_the_store(week):
    result = report(week, week / "clickwatch.sqlite")
    assert (result.exit_code, "would overwrite a store" in result.output) == (1, True)
    assert StoreReader(week).last_seq()
