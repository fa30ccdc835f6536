import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clickwatch.report.document import report
from clickwatch.results.summary import BIN, SummaryCache, _joined_bins
from clickwatch.results.totals import Period
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.store.writer import append_events
from clickwatch.values.time import BIN_US, SECOND_US
from clickwatch.web.history import day, history
from clickwatch_replay.simulate import Scene
from made_deployment import START_US, bin_event, type_event

LATER_US = START_US + 7 * 288 * BIN_US


def hourly_s(slots):
    return 300 * slots.reshape(7, 24, 12).sum(axis=2)


def test_a_period_agrees_with_the_truth(week, truth):
    period = Period(SummaryCache(week).summary(), START_US, 7)
    assert np.array_equal(period.effort_s, hourly_s(truth.listening))
    assert np.array_equal(period.masked_s, hourly_s(truth.masked))
    assert np.array_equal(period.any_type_s, hourly_s(np.any(list(truth.present.values()), axis=0)))
    assert np.array_equal(np.isnan(period.noise_db), period.effort_s == 0)
    for label, present in truth.present.items():
        assert np.array_equal(period.present_s[label], hourly_s(present))


def test_presence_follows_relabels_and_corrections_but_not_early_labels(week):
    cache = SummaryCache(week)

    def heard_after(*events):
        append_events(week, events)
        return day(cache.summary(), LATER_US)[0]["labels"]

    at = {"start_us": LATER_US}
    assert heard_after(type_event(LATER_US, "E", final=False), bin_event(LATER_US), type_event(LATER_US, "B")) == ["B"]
    assert heard_after({"topic": "relabel", **at, "node": 0, "label": "F", "certainty": 0.5}) == ["F"]
    assert heard_after({"topic": "correction", **at, "label": "F", "corrected": "noise"}) == []
    assert heard_after({"topic": "correction", **at, "label": None, "corrected": "G"}) == ["G"]


def test_a_bin_cut_by_a_restart_is_one_bin(week):
    second_us = LATER_US + 100 * SECOND_US
    parts = [bin_event(LATER_US, effort_s=100.0), bin_event(second_us, effort_s=150.0), type_event(second_us, "B")]
    append_events(week, parts)
    period = Period(SummaryCache(week).summary(), LATER_US, 1)
    assert (period.effort_s.sum(), period.present_s["B"].sum()) == (250, 250)


def test_an_unset_clock_does_not_stretch_the_period(week):
    append_events(week, [bin_event(0)])
    shown = history(SummaryCache(week).summary())
    assert (shown["start_us"], shown["days"]) == (START_US, 7)


@given(st.lists(st.tuples(st.integers(-(10**9), 10**9), st.integers(1, 300))))
def test_joined_bins_keep_all_effort_in_any_order(parts):
    bins = _joined_bins(np.array([(at, "dB", effort, 0, 1, 90, 0, None, None) for at, effort in parts], BIN))
    assert bins["start_us"].tolist() == sorted({at // BIN_US * BIN_US for at, _ in parts})
    assert bins["effort_s"].sum() == pytest.approx(sum(effort for _, effort in parts))


def test_levels_on_an_earlier_reference_are_left_out(week):
    append_events(week, [bin_event(LATER_US, level_reference="dBFS", noise_db=-80.0)])
    levels = SummaryCache(week).summary().bins["noise_db"]
    assert levels[np.isfinite(levels)].tolist() == [-80]


def test_the_span_is_what_was_heard_and_times_from_a_wrong_clock_are_named(tmp_path):
    with Station(Settings(), tmp_path) as station:
        for start_s in (10, 400):
            for block in Scene(5, 48_000, start_us=START_US + start_s * SECOND_US).blocks():
                station.feed(block)
        station.finish()
    at = [START_US + seconds * SECOND_US for seconds in (10, 11, 12, 13, 401, 405)]
    shifts = zip(at[1:], (60, 70, 0, 9), strict=False)
    append_events(tmp_path, [{"topic": "clock", "time_us": time_us, "shift_s": shift} for time_us, shift in shifts])
    shown = history(SummaryCache(tmp_path).summary())
    assert (shown["first_us"], shown["last_us"]) == (at[0], at[5])
    assert shown["misdated"] == [(at[1], at[3]), (at[4], at[5])]
    assert "The clock was wrong from 2024-06-01 00:06:41 to 2024-06-01 00:06:45" in report(tmp_path)
