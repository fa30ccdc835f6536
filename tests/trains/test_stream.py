"""The promises that both methods make to the pipeline."""

import tracemalloc

import numpy as np
import pytest

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains import separator, whole_trains
from clickwatch.values.time import BIN_US, SECOND_US
from clickwatch.values.trains import MEMORY_US, PART_US, SETTLE_US
from made_clicks import START_US, animal, mixed, separate

pytestmark = pytest.mark.parametrize("method", ["tracker", "hamilton-2021"])


def comings_and_goings(seed):
    rng = np.random.default_rng(seed)
    sources = [animal(seed, times_s=np.sort(rng.uniform(0, 100, 200)), level_db=125)]
    for start_s in rng.uniform(0, 85, 10):
        ici_s, end_s = 10 ** rng.uniform(-1.6, 0), start_s + rng.uniform(2, 25)
        sources.append(animal(rng.integers(2**31), ici_s, start_s, end_s, rng.uniform(125, 145)))
    clicks = mixed(*sources)
    clicks.table["time_us"] -= 45 * SECOND_US  # across a bin's edge
    return clicks


@pytest.mark.parametrize("seed", range(8))
def test_everything_comes_once_in_time_and_on_the_grid(method, seed):
    clicks, stage = comings_and_goings(seed), separator(TrainSettings(method=method))
    given, counted, last_us = [], [], {}
    for until_us in range(START_US - 44 * SECOND_US, START_US + 100 * SECOND_US, SECOND_US):
        separated = stage.step(clicks.between(until_us - SECOND_US, until_us), until_us)
        for train in separated.trains:
            assert train.start_us // PART_US == train.end_us // PART_US
            assert until_us <= (train.start_us // PART_US + 1) * PART_US + SETTLE_US
            assert train.start_us > last_us[train.id] if train.id in last_us else train.id == train.start_us
            assert train.ici_s > 0
            last_us[train.id] = train.end_us
            given += train.clicks.time_us.tolist()
        for event in separated.counts:
            assert until_us - event["end_us"] == 2 * SECOND_US
            assert event["count_low"] <= event["count"] <= (99 if event["at_least"] else event["count_high"])
            counted.append(event["start_us"])
    assert len(given) == len(set(given)) > len(clicks) / 4
    assert counted == np.unique(clicks.time_us // 3_000_000 * 3_000_000).tolist()
    assert not stage.flush().trains


@pytest.mark.parametrize("seed", range(6))
def test_a_run_started_early_enough_finds_the_same_from_a_bins_start(method, seed):
    crowd = [animal(10 * seed + number, 0.06, 220, 340, roughness=0.06) for number in range(6)]
    clicks, from_us = mixed(*crowd), START_US + BIN_US

    def found(separated):
        trains = [train.clicks.time_us.tolist() for train in separated.trains if train.start_us >= from_us]
        return trains, [event for event in separated.counts if event["start_us"] >= from_us]

    late = clicks.between(from_us - MEMORY_US, 2**62)
    assert found(separate(late, method=method)) == found(separate(clicks, method=method))


def test_a_train_keeps_its_id_and_its_clicks_across_a_bins_edge(method):
    source = animal(0, start_s=280, end_s=320)
    (parts,) = whole_trains(separate(source, method=method, use_level=False, use_spectrum=False))
    assert np.concatenate([part.clicks.time_us for part in parts]).tolist() == source.time_us.tolist()


def test_a_flush_ends_the_last_count_with_the_audio_and_forgets(method):
    stage = separator(TrainSettings(method=method))
    for start_s in (0, 1):
        until_us = START_US + start_s * SECOND_US + 900_000
        stage.step(animal(0, 0.03, start_s, start_s + 0.8), until_us)
        separated = stage.flush()
        assert [event["end_us"] for event in separated.counts] == [until_us]
        assert all(parts[0].id > until_us - SECOND_US for parts in whole_trains(separated))
        assert separated.trains


def test_state_is_bounded_at_1000_clicks_a_second(method):
    stage, held = separator(TrainSettings(method=method)), []
    second = mixed(*(animal(seed, 0.02, end_s=1.2) for seed in range(20))).between(START_US, START_US + SECOND_US)
    separate(second, method=method)
    tracemalloc.start()
    for number in range(1, 91):
        clicks = second[np.arange(len(second))]
        clicks.table["time_us"] += (number - 1) * SECOND_US
        stage.step(clicks, START_US + number * SECOND_US)
        if number % 30 == 0:
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] < 1.1 * held[0] < 20e6
