"""Trains and counts of clicks whose group is known: slow whales, brief scans, and several groups at once."""

import numpy as np
import pytest

from clickwatch.trains import highest_count
from clickwatch.values.clicks import GROUPS, LOW_BAND
from clickwatch.values.time import BIN_US
from clickwatch.values.trains import MEMORY_US
from made_clicks import START_US, animal, best_share, echo_of, highest, made, mixed, separate, strays, whale


@pytest.mark.parametrize(("group", "ici_s"), [("beaked", 0.25), ("beaked", 0.45), ("sperm", 1), ("sperm", 2)])
@pytest.mark.parametrize("seed", range(4))
def test_a_slow_rough_train_is_one_whale(group, ici_s, seed):
    source = whale(seed, group, ici_s, 40)
    separated = separate(source, present={group})
    assert {event["count"] for event in separated.counts} == {1}
    assert sum(len(train.clicks) for train in separated.trains) > 0.85 * len(source)
    assert {train.group for train in separated.trains} == {group}
    assert np.median([train.ici_s for train in separated.trains]) == pytest.approx(ici_s, rel=0.15)


@pytest.mark.parametrize(
    ("group", "ici_s", "jitter"),
    [("beaked", 0.45, 0.15), ("sperm", 2, 0.15), ("nbhf", 0.06, 0.04), ("dolphin", 0.1, 0.04)],
)
def test_five_clicks_a_scan_mostly_make_a_train(group, ici_s, jitter):
    found = [separate(whale(seed, group, ici_s, 5, jitter), present={group}) for seed in range(20)]
    assert sum([len(train.clicks) for train in separated.trains] == [5] for separated in found) >= 16
    assert sum(highest(separated) == 1 for separated in found) >= 18


@pytest.mark.parametrize("number", [2, 3, 4])
def test_whales_that_cannot_be_told_apart_are_counted_by_their_rate(number):
    counts = []
    for seed in range(5):
        whales = mixed(*(whale(10 * seed + each, "beaked", 0.45, 60) for each in range(number)))
        separated = separate(whales, present={"beaked"}, use_spectrum=False, use_level=False)
        counts += [event["count"] for event in separated.counts[1:8]]
    assert np.median(counts) in (number - 1, number)
    assert np.mean(np.array(counts) > number) < 0.05


def test_groups_share_no_train_and_their_counts_add_up():
    dolphin, other = animal(0, 0.2, group=1), animal(0, 0.2)
    other.table["group"], other.table["time_us"] = 1 + GROUPS.index("nbhf"), other.time_us + 100_000
    clicks = mixed(dolphin, other, whale(1, "sperm", 0.8, 12))
    separated = separate(clicks, present=set(GROUPS))
    assert all(len(set(train.clicks.table["group"])) == 1 for train in separated.trains)
    assert (separated.counts[1]["count"], separated.counts[1]["groups"]) == (3, {"dolphin": 1, "nbhf": 1, "sperm": 1})
    assert separate(clicks, present={"sperm"}).counts[1]["groups"] == {"sperm": 1}


def test_a_dolphin_keeps_its_clicks_that_look_like_nothing():
    source = animal(0, group=1)
    source.table["group"][::7] = 0
    separated = separate(source, present={"dolphin"})
    assert best_share(separated, source) > 0.95
    assert separated.trains[0].group == "dolphin"


def test_a_train_that_looks_like_no_whale_is_not_counted_beside_one():
    ticks = animal(1, 0.2, level_db=120)
    separated = separate(mixed(animal(0, group=1), ticks), present={"dolphin"})
    assert {train.group for train in separated.trains} == {"dolphin", None}
    assert highest(separated) == 1


def test_a_reef_does_not_hide_a_dolphin():
    source = animal(0, group=1)
    separated = separate(mixed(source, strays(300, 10)), present={"dolphin"})
    assert highest_count(separated) == (1, False)
    assert best_share(separated, source) > 0.95


def test_a_sounder_that_looks_like_a_whale_is_not_counted():
    sounder = made(np.arange(0.1, 30, 0.5), group=1 + GROUPS.index("beaked"))
    assert not any(event["count"] for event in separate(sounder, present={"beaked"}).counts)


def test_a_coda_or_a_chain_beside_a_sperm_whale_is_not_many_whales():
    gaps_s = np.random.default_rng(0).uniform(0.06, 0.2, 12)
    burst = made(6.5 + np.cumsum(gaps_s), 120, group=1 + GROUPS.index("sperm"), band=LOW_BAND)
    assert highest(separate(mixed(whale(0, "sperm", 0.9, 15, 0.03), burst), present={"sperm"})) <= 2


@pytest.mark.parametrize("seed", range(4))
def test_a_run_started_early_enough_finds_the_same_among_groups_and_echoes(seed):
    sources = [
        whale(seed, "sperm", 1.1, 300),
        whale(seed + 9, "beaked", 0.45, 740),
        animal(seed, 0.08, 250, 330, group=1),
    ]
    echoes = [echo_of(each, 0.7, group=each.table["group"], band=each.table["band"]) for each in sources]
    clicks, from_us = mixed(*sources, *echoes), START_US + BIN_US

    def found(separated):
        trains = [train for train in separated.trains if train.start_us >= from_us]
        times = [(train.clicks.time_us.tolist(), train.echo_times_us.tolist()) for train in trains]
        counts = [event for event in separated.counts if event["start_us"] >= from_us]
        return times, counts, separated.echoes_us[separated.echoes_us >= from_us].tolist()

    late = clicks.between(from_us - MEMORY_US, 2**62)
    assert found(separate(late, set(GROUPS))) == found(separate(clicks, set(GROUPS)))
