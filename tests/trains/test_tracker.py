"""What the default method makes of animals, echoes, strays and machines."""

import numpy as np
import pytest

from clickwatch.trains import highest_count, whole_trains
from made_clicks import animal, best_share, highest, hump, made, mixed, seconds, separate, strays


@pytest.mark.parametrize("ici_s", [0.002, 0.01, 0.1, 0.5, 1.0])
def test_intervals_from_2_ms_to_1_s(ici_s):
    source = animal(0, ici_s, end_s=max(3, 14 * ici_s))
    separated = separate(source)
    assert highest(separated) == 1
    assert best_share(separated, source) > 0.95
    assert separated.trains[0].ici_s == pytest.approx(ici_s, rel=0.08)


@pytest.mark.parametrize("number", [2, 3, 4])
def test_animals_of_one_type_each_get_a_train(number):
    sources = [animal(seed, 0.06 + 0.004 * seed, level_db=132 + 2 * seed) for seed in range(number)]
    separated = separate(mixed(*sources, strays(3, 10, seed=9)))
    assert highest_count(separated) == (number, False)
    assert min(best_share(separated, source) for source in sources) > 0.9


def test_a_train_survives_skipped_clicks_and_a_fade():
    source = animal(0)
    source = source[(np.random.default_rng(0).random(len(source)) > 0.15) & (np.abs(seconds(source) - 5) > 0.45)]
    separated = separate(source)
    assert len(separated.trains) == 1
    assert best_share(separated, source) > 0.95


def test_animals_that_take_turns_count_as_one_with_room_for_two():
    separated = separate(mixed(animal(0, end_s=4), animal(1, 0.15, start_s=4.3, level_db=120)))
    assert len(separated.trains) == 2
    assert [(event["count"], event["count_high"]) for event in separated.counts[:3]] == [(1, 1), (1, 2), (1, 1)]


@pytest.mark.parametrize("per_s", [1, 5, 40, 1000])
def test_irregular_clicks_make_no_train(per_s):
    separated = separate(strays(per_s, 10_000 / per_s))
    assert not separated.trains
    assert highest_count(separated) == (0, per_s > 100)


def test_a_crowd_is_at_least_so_many():
    separated = separate(mixed(*(animal(seed, 0.06 + 0.002 * seed, level_db=125 + 2 * seed) for seed in range(12))))
    count, at_least = highest_count(separated)
    assert at_least and 6 <= count <= 12
    assert all((event["count_high"] is None) == event["at_least"] for event in separated.counts)


def test_bearings_separate_animals_that_are_otherwise_alike():
    sources = [animal(seed, 0.06 + 0.001 * seed, bearing_deg=25.0 * (seed + 1)) for seed in range(6)]
    clicks, rng = mixed(*sources), np.random.default_rng(0)
    clicks.table["bearing_deg"] += rng.normal(0, 0.7, len(clicks))
    clicks.table["bearing_deg"][rng.random(len(clicks)) < 0.05] = np.nan
    separated = separate(clicks, use_spectrum=False, use_level=False)
    assert highest_count(separated) == (6, False)
    assert min(best_share(separated, source) for source in sources) > 0.9


@pytest.mark.parametrize("cue", ["use_spectrum", "use_level", "use_interval"])
def test_each_cue_can_be_switched_off(cue):
    sources = [animal(0, 0.06, level_db=128), animal(1, 0.085, level_db=142)]
    separated = separate(mixed(*sources), **{cue: False})
    assert highest(separated) == 2
    assert min(best_share(separated, source) for source in sources) > 0.9


def test_a_cue_that_is_off_is_ignored():
    source = animal(0)
    source.table["level_db"][::2] += 25
    assert highest(separate(source)) == 2
    assert highest(separate(source, use_level=False)) == 1
    source = animal(0)
    source.spectra[::2] = made([0], spectra_db=hump(15, 3)).spectra
    assert highest(separate(source)) == 2
    assert highest(separate(source, use_spectrum=False)) == 1


@pytest.mark.parametrize(
    ("source", "machine"),
    [
        (made(np.arange(0.1, 10, 0.25)), True),
        (animal(0, 0.25, bandwidth_hz=2000, duration_us=500), True),
        (made(np.arange(0.1, 20, 0.5) + np.random.default_rng(0).uniform(0, 0.008, 40)), True),
        (animal(0, times_s=np.arange(0.1, 10, 0.25)), False),
    ],
    ids=["clockwork", "tones", "loose clockwork", "steady rhythm alone"],
)
def test_machines_are_marked_and_not_counted(source, machine):
    separated = separate(source)
    assert [parts[-1].machine for parts in whole_trains(separated)] == [machine]
    assert max(event["count"] for event in separated.counts[2:]) == (not machine)


def test_one_pop_for_each_blade_is_a_machine():
    rng = np.random.default_rng(0)
    separated = separate(made((np.arange(1, 600) + rng.normal(0, 0.05, 599)) / 14, rng.normal(135, 3, 599)))
    assert separated.trains and all(train.machine for train in separated.trains)
    assert not any(event["count"] for event in separated.counts[1:])
