"""`absent` means that it could have been heard, and was not."""

import numpy as np
import pytest

from clickwatch import analyze, open_store
from clickwatch.results.libraries import reclassified_event
from clickwatch.settings import Settings
from clickwatch.store.library_file import library_bytes
from clickwatch.store.writer import StoreWriter, append_events
from clickwatch.types.library import Library, Template
from clickwatch.values.clicks import GROUPS
from clickwatch.values.nodes import Node
from clickwatch.values.output import Output
from clickwatch_replay.simulate import Scene
from made_store import add_bin, at, bin_event, correct, detections, encounter, relabel, train

CLICKS = 1 + np.arange(50) * 0.1


def rows(store, name, columns, **selection):
    frame = open_store(store).table(name, **selection)[columns.split()].astype(object)
    return list(map(tuple, frame.where(frame.notna(), None).values))


def statuses(store, name="daily"):
    return {label or group: status for group, label, status in rows(store, name, "group label status")}


def template(label, peak_khz, group=None):
    spectrum_db = -np.abs(np.arange(321) / 2 - peak_khz).astype(np.float32)
    return Template(label, (Node(0, 100, 2e3, 160e3, spectrum_db, 0.1, "unknown", None, group=group),))


def listen_with(store, *templates):
    with StoreWriter(store, Settings(station="reef 1")) as writer:
        writer.begin_run(library_bytes(Library(templates)))
        writer.write(Output())


@pytest.mark.parametrize(
    ("seconds", "inaudible", "status", "reason"),
    [
        (300, {}, "absent", None),
        (10, {}, "absent", None),
        (9.9, {}, "too_short", None),
        (0.2, {}, "too_short", None),
        (300, {"dolphin": "noise"}, "masked", "noise"),
        (300, {"sperm": "clipping"}, "masked", "clipping"),
        (300, dict.fromkeys(GROUPS, "out of band"), "out_of_band", "out of band"),
    ],
)
def test_any_needs_ten_good_seconds_of_every_group_in_the_band(tmp_path, seconds, inaudible, status, reason):
    add_bin(tmp_path, 0, seconds, groups=inaudible)
    assert rows(tmp_path, "presence", "label status reason") == [("(any)", status, reason)]


def test_each_group_is_judged_by_itself_and_gets_no_zero_unless_it_was_audible(tmp_path):
    add_bin(tmp_path, 0, groups={"sperm": "noise"})
    assert rows(tmp_path, "daily", "group status dpm effort_s audible_s") == [
        ("dolphin", "absent", 0, 300, 300),
        ("nbhf", "out_of_band", None, 0, 0),
        ("beaked", "absent", 0, 300, 300),
        ("sperm", "masked", None, 300, 0),
    ]


def test_a_type_above_the_band_is_not_absent(tmp_path):
    listen_with(tmp_path, template("low", 30), template("high", 70), template("porpoise", 130))
    add_bin(tmp_path, 0, groups={})
    expected = {"(any)": "absent", "high": "out_of_band", "low": "absent", "porpoise": "out_of_band"}
    assert statuses(tmp_path, "presence") == expected


def test_a_reclassify_gives_rows_for_types_never_heard_and_unsettles_those_that_it_lacks(tmp_path):
    listen_with(tmp_path, template("B", 30))
    add_bin(tmp_path, 0, types={"B": CLICKS}, groups={"B": "dolphin"})
    relabel(tmp_path, 0, 0, "unknown")
    append_events(tmp_path, [reclassified_event(Library((template("C", 20, "dolphin"),)), "other.json")])
    assert statuses(tmp_path, "presence") == {"(any)": "present", "B": "possible", "C": "absent", "unknown": "present"}


def test_a_pass_too_short_for_a_type_is_present_and_might_be_any_type_of_its_group(tmp_path):
    add_bin(tmp_path, 0, types={"B": CLICKS, "Z": 9 + CLICKS}, groups={"B": "dolphin", "Z": "beaked"})
    add_bin(tmp_path, 3600, groups={})
    append_events(tmp_path, detections("beaked", [at(3610), at(3611)]))
    assert rows(tmp_path, "presence", "label status")[3:] == [("(any)", "present"), ("B", "absent"), ("Z", "possible")]


def test_only_final_detections_count(tmp_path):
    add_bin(tmp_path, 0, groups={})
    (early,) = detections("dolphin", [at(1), at(2)])
    append_events(tmp_path, [early | {"final": False}, early | {"final": False, "retracted": True}])
    assert statuses(tmp_path)["dolphin"] == "absent"


def test_groups_and_their_encounters_follow_corrections_and_checks(tmp_path):
    groups = {"B": "dolphin", "Z": "beaked"}
    add_bin(tmp_path, 0, types={"B": [*CLICKS, *(120 + CLICKS)], "Z": 0.03 + CLICKS}, groups=groups)
    totals = {"max_animals": 1, "at_least": False, "truncated": False}
    dolphins, whales = encounter(1, 125.9) | {"click_count": 100}, encounter(1, 5.93) | {"click_count": 50}
    append_events(tmp_path, [dolphins | totals | {"group": "dolphin"}, whales | totals | {"group": "beaked"}])

    def now():
        found = {group: dpm for group, label, dpm in rows(tmp_path, "daily", "group label dpm") if dpm and not label}
        return found, rows(tmp_path, "encounters", "group types click_count")

    assert now() == ({"dolphin": 2, "beaked": 1}, [("dolphin", "B", 100), ("beaked", "Z", 50)])
    correct(tmp_path, 0, "Z", "noise")
    assert now() == ({"dolphin": 2}, [("dolphin", "B", 100)])
    check = {"topic": "check", "start_us": at(120), "group": "dolphin", "detected": True}
    append_events(tmp_path, [check | {"found": "sperm"}])
    assert now() == ({"dolphin": 1, "sperm": 1}, [("dolphin", "B", 50), ("sperm", None, 50)])
    assert rows(tmp_path, "daily", "dpm", types="B") == [(1,)]


def test_a_check_shows_beside_its_cluster(tmp_path):
    add_bin(tmp_path, 0, types={"B": CLICKS, "E": 120 + CLICKS}, groups={"B": "dolphin", "E": "dolphin"})
    check = {"topic": "correction", "start_us": at(0), "node": 0, "label": "B", "corrected": "B", "confirmed": True}
    append_events(tmp_path, [check | {"author": "watch 1", "entered_us": at(9)}])
    assert rows(tmp_path, "types", "verdict author") == [("confirmed", "watch 1"), (None, None)]
    assert [row[0] for row in rows(tmp_path, "daily", "validated_count")] == [50, None, 0, 0, 50, 0]


def test_a_rejected_minute_takes_its_type_along(tmp_path):
    add_bin(tmp_path, 0, types={"B": CLICKS, "E": 120 + CLICKS}, groups={"B": "dolphin", "E": "dolphin"})
    check = {"topic": "check", "start_us": at(0), "group": "dolphin", "detected": True, "found": "noise"}
    append_events(tmp_path, [check])
    assert statuses(tmp_path, "presence") == {"(any)": "present", "B": "absent", "E": "present"}
    assert rows(tmp_path, "types", "label") == [("E",)]
    assert rows(tmp_path, "bins", "types type_click_count") == [("E", len(CLICKS))]
    append_events(tmp_path, [check | {"found": None}])
    assert rows(tmp_path, "types", "label") == [("B",), ("E",)]


def test_levels_say_their_unit_where_a_store_mixes_them(tmp_path):
    add_bin(tmp_path, 0, types={"B": CLICKS})
    append_events(tmp_path, [bin_event(at(300)) | {"level_reference": "dBFS"}, train(np.array([at(301), at(302)]), 1)])
    assert rows(tmp_path, "trains", "level_reference") == [("dB re 1 uPa",), ("dBFS",)]


def test_a_species_counts_a_minute_once(tmp_path):
    types = {"B": [*CLICKS, *(60 + CLICKS)], "E": [*(70 + CLICKS), *(130 + CLICKS)]}
    add_bin(tmp_path, 0, types=types, groups=dict.fromkeys(types, "dolphin"))
    append_events(tmp_path, [{"topic": "naming", "label": label, "species": "Stenella"} for label in types])
    assert rows(tmp_path, "daily", "label species dpm dph click_count")[4:] == [
        ("B", "Stenella", 2, 1, 100),
        ("E", "Stenella", 2, 1, 100),
        ("(species)", "Stenella", 3, 1, 200),
    ]


def test_buzzes_and_direct_clicks_over_the_reference_level(tmp_path):
    levels_db = np.where(np.arange(50) < 20, 119.9, 130)
    add_bin(tmp_path, 0, types={"B": 56 + CLICKS}, groups={"B": "dolphin"}, level_db=levels_db)
    part = train(np.array([at(57), at(57.1)]), 1, "B") | {"group": "dolphin", "buzzes": [[at(59.5), at(60.4)]]}
    append_events(tmp_path, [part])
    assert rows(tmp_path, "buzzes", "start_us duration_s label group") == [(at(59.5), 0.9, "B", "dolphin")]
    figures = rows(tmp_path, "daily", "bpm buzz_count reference_count")
    assert (figures[0], figures[2], figures[4]) == ((2, 1, 30), (0, 0, 0), (2, 1, 30))


def test_echoes_are_marked_and_not_counted(tmp_path):
    add_bin(tmp_path, 0, types={"B": CLICKS}, strays=[20, 20.1, 20.15], groups={"B": "dolphin"})
    part = train(np.array([at(20), at(20.1)]), at(20), "B") | {"group": "dolphin", "echo_times_us": [at(20.15)]}
    append_events(tmp_path, [part, *detections("dolphin", [at(20), at(20.1), at(21), at(22)])])
    shown = rows(tmp_path, "clicks", "echo group train_id level_reference", start=at(20.12))
    assert shown == [(True, "dolphin", at(20), "dB re 1 uPa")]
    assert rows(tmp_path, "trains", "group echo_count")[-1] == ("dolphin", 1)
    assert rows(tmp_path, "daily", "reference_count", types="B") == [(52,)]


def test_snaps_in_a_cluster_are_not_counted_for_density(tmp_path):
    scene = Scene(20, 96_000)
    whale, _ = scene.sperm_whale(), scene.shrimp()
    results = analyze(scene.samples(), scene.rate, settings={"calibration.full_scale_db": 165})
    daily = results.table("daily").set_index("group")
    assert daily.reference_count["sperm"] == pytest.approx(len(whale.times_us), abs=3)


def test_format_1_speaks_only_of_dolphins(tmp_path):
    add_bin(tmp_path, 0, types={"B": [*CLICKS, *(120 + CLICKS), 250]})
    assert rows(tmp_path, "daily", "label status dpm effort_s reason") == [
        (None, "present", 2, 300, None),
        *[(None, "out_of_band", None, 0, "not listened for")] * 3,
        ("B", "present", 2, 300, None),
    ]


def test_doubts_are_marked_and_lost_results_are_no_absence(tmp_path):
    for start_s in (0, 3600, 7200):
        add_bin(tmp_path, start_s, strays=[1, 200], groups={})
    doubt = {"topic": "doubt", "cause": "a test", "retracted": False}
    append_events(tmp_path, [doubt | {"about": "time", "start_us": at(100), "end_us": at(300)}])
    append_events(tmp_path, [doubt | {"about": "results", "start_us": at(3600), "end_us": at(3900)}])
    with pytest.warns(UserWarning, match="in doubt"):
        assert rows(tmp_path, "clicks", "time_in_doubt")[:3] == [(False,), (True,), (False,)]
        assert rows(tmp_path, "presence", "status reason time_in_doubt") == [
            ("absent", None, True),
            ("masked", "results lost to damage", False),
            ("absent", None, False),
        ]


def test_days_without_audio_have_rows_but_the_years_after_an_unset_clock_do_not(tmp_path):
    for start_s in (-at(0) / 1e6, 0, 2 * 86_400):
        add_bin(tmp_path, start_s, groups={})
    assert [row[0] for row in rows(tmp_path, "daily", "status")[::4]] == ["absent", "absent", "not_listening", "absent"]
    assert len(rows(tmp_path, "minutes", "status")) == 15 * len(GROUPS)


def test_a_range_cuts_a_day_at_its_bins(tmp_path):
    for start_s in (0, 3600):
        add_bin(tmp_path, start_s, types={"B": CLICKS}, groups={"B": "dolphin"})
    assert rows(tmp_path, "daily", "dpm effort_s", start=at(1800), types="B") == [(1, 300)]


def test_a_duty_cycle_is_not_time_lost_and_truncates_no_encounter(tmp_path):
    for start_s in (0, 1800, 3601, 5400, 9000, 10_800):  # one wakes late, and one is missing
        add_bin(tmp_path, start_s, 10, types={"B": CLICKS}, groups={"B": "dolphin"})
        append_events(tmp_path, [encounter(start_s + 1, start_s + 6) | {"truncated": True, "group": "dolphin"}])
    gaps = rows(tmp_path, "gaps", "cause lost_s")
    assert gaps == [*[("duty cycle", 0)] * 3, ("no audio", pytest.approx(10, abs=0.1)), ("duty cycle", 0)]
    assert [row[0] for row in rows(tmp_path, "encounters", "truncated")] == [False, False, False, True, False, True]


def test_irregular_gaps_are_lost_whole(tmp_path):
    for start_s in (0, 600, 1500, 3000):
        add_bin(tmp_path, start_s)
    assert rows(tmp_path, "gaps", "cause lost_s") == [("no audio", 300), ("no audio", 600), ("no audio", 1200)]
