"""Presence and encounters from made-up clicks."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwatch.bins.encounters import Encounters
from clickwatch.bins.tally import NO_PLACE
from clickwatch.groups.presence import Presence
from clickwatch.store.migration import checkpoint_of
from clickwatch.values.clicks import GROUPS
from clickwatch.values.time import MINUTE_US, SECOND_US
from made_clicks import START_US, made, mixed


def lookalikes(group, times_s, seed=0, level_db=130, likeness=250):
    levels_db = np.random.default_rng(seed).normal(level_db, 3, len(times_s))
    likeness = likeness * (np.array(GROUPS) == group)
    return made(times_s, levels_db, likeness=likeness, spectrum_peak_db=levels_db, snr_db=levels_db - 100)


def detections(clicks):
    presence, events = Presence(), []
    for now_us in range(START_US + SECOND_US, START_US + MINUTE_US + 1, SECOND_US):
        events += presence.step(clicks.between(now_us - SECOND_US, now_us), now_us)
    return events + presence.close(START_US + MINUTE_US)


@settings(max_examples=25, derandomize=True)
@given(seed=st.integers(0, 10**6), per_s=st.integers(1, 150))
def test_random_clicks_are_no_dolphin_however_they_look(seed, per_s):
    times_s = np.sort(np.random.default_rng(seed).uniform(0, 60, 60 * per_s))
    assert not detections(lookalikes("dolphin", times_s, seed))


def test_a_train_is_found_among_as_many_random_lookalikes():
    rng = np.random.default_rng(0)
    train = lookalikes("dolphin", 20 + np.cumsum(rng.lognormal(np.log(0.08), 0.03, 50)))
    provisional, _ = detections(mixed(train, lookalikes("dolphin", np.sort(rng.uniform(0, 60, 750)), seed=1)))
    assert 12 < (provisional["start_us"] - START_US) / SECOND_US < 22


def test_four_clicks_show_a_beaked_whale_and_two_do_not():
    assert [event["final"] for event in detections(lookalikes("beaked", [1, 1.41, 1.85, 2.25]))] == [False, True]
    assert not detections(lookalikes("beaked", [1, 1.41]))


def test_the_loudest_grains_of_sand_are_no_porpoise_among_fainter_doubtful_ones():
    loudest = lookalikes("nbhf", [3.1, 4.4, 8.6, 8.85, 9.9, 11.7])
    fainter = lookalikes("nbhf", np.sort(np.random.default_rng(0).uniform(1, 9, 14)), level_db=112, likeness=90)
    assert detections(loudest)
    assert not detections(mixed(loudest, fainter))


@pytest.mark.parametrize(("khz", "groups"), [(19, set()), (65, {"beaked"})])
def test_only_a_small_high_pitched_beaked_whale_clicks_as_quickly_as_a_dolphin(khz, groups):
    clicks = lookalikes("beaked", 1 + np.cumsum(np.random.default_rng(0).lognormal(np.log(0.12), 0.03, 60)))
    spectra = np.full((len(clicks), 201), 255, np.uint8)
    spectra[:, 2 * khz] = 0
    clicks.table["low_hz"], clicks.table["high_hz"] = 10_000, 90_000
    assert {event["group"] for event in detections(replace(clicks, spectra=spectra))} == groups


def test_a_sounder_is_known_by_its_pitch_when_its_run_strays_onto_echoes():
    times_s = 1 + 0.657 * np.arange(16) + 0.027 * np.isin(np.arange(16), (1, 5, 9, 13))
    assert not [event for event in detections(lookalikes("beaked", times_s)) if event["final"]]


def test_a_detection_is_retracted_when_its_clicks_turn_out_to_be_a_machines():
    """The sounder is heard for a moment, and then for long enough to show its clock."""
    provisional, retraction = detections(lookalikes("nbhf", 0.1 * np.r_[1:7, 25:100]))
    assert retraction == provisional | {"retracted": True}


def detection(group, start_s, end_s, final=False, retracted=False):
    span = {"start_us": start_s * SECOND_US, "end_us": end_s * SECOND_US}
    return {"topic": "detection", "group": group, **span, "click_count": 10, "final": final, "retracted": retracted}


def encounters_of(*events):
    stage = Encounters(gap_s=100)
    return [each for event in events for each in stage.add_detection(event, NO_PLACE)] + stage.finish()


def test_an_encounter_whose_only_detection_is_retracted_is_withdrawn():
    opened, closed = encounters_of(detection("nbhf", 1, 2), detection("nbhf", 1, 2, retracted=True))
    assert (opened["final"], closed["final"], closed["retracted"], closed["click_count"]) == (False, True, True, 0)


@pytest.mark.parametrize(("later_s", "spans_s"), [(120, [(1, 125)]), (180, [(1, 50), (180, 185)])])
def test_an_encounter_adds_up_final_detections_until_a_long_quiet(later_s, spans_s):
    events = encounters_of(
        *(detection("sperm", 1, 50, final) for final in (False, True)),
        *(detection("sperm", 70, 72, retracted=retracted) for retracted in (False, True)),
        *(detection("sperm", later_s, later_s + 5, final) for final in (False, True)),
    )
    closed = [event for event in events if event["final"]]
    assert [(event["start_us"] / SECOND_US, event["end_us"] / SECOND_US) for event in closed] == spans_s
    assert sum(event["click_count"] for event in closed) == 20


def test_the_open_encounter_of_format_1_is_of_dolphins():
    assert checkpoint_of({"encounter": {"start_us": 5}}).encounters == [{"start_us": 5, "group": "dolphin"}]
    assert checkpoint_of({"encounter": None}).encounters == []
