"""Echoes at any lag, and buzzes that come by several paths."""

import numpy as np
import pytest

from clickwatch.values.clicks import LOW_BAND
from made_clicks import START_US, animal, best_share, echo_of, highest, mixed, seconds, separate, whale


def marked_share(separated, echo):
    return np.isin(echo.time_us, np.concatenate([train.echo_times_us for train in separated.trains])).mean()


@pytest.mark.parametrize(
    "echoes",
    [[(0.001, 4)], [(0.02, 20, 0.0004)], [(-0.004, 15), (0.004, 9), (0.008, 18)]],
    ids=["calm", "rough", "sperm whale"],
)
def test_echoes_are_no_animals(echoes):
    source = animal(0, 0.12, start_s=0.1, roughness=0.03)
    separated = separate(mixed(source, *(echo_of(source, *echo) for echo in echoes)))
    assert highest(separated) == len(separated.trains) == 1
    assert best_share(separated, source) > 0.85


@pytest.mark.parametrize(("lag_s", "weaker_db"), [(0.002, 3), (0.045, 0), (0.25, 12), (0.25, 3), (1.3, 6), (3.5, 12)])
def test_a_drifting_echo_is_marked_at_any_lag(lag_s, weaker_db):
    source = animal(0, 0.07, roughness=0.03)
    echo = echo_of(source, lag_s + 0.0012 * seconds(source), weaker_db, blur_s=5e-5)
    separated = separate(mixed(source, echo))
    assert highest(separated) == 1
    assert best_share(separated, source) > 0.95
    assert marked_share(separated, echo) > 0.9
    assert np.isin(separated.echoes_us, echo.time_us).all()
    assert len(set(separated.echoes_us)) == len(separated.echoes_us) > 0.9 * len(echo)


def test_a_late_echo_that_is_louder_than_its_click_is_no_animal():
    source = animal(0, roughness=0.03)
    assert highest(separate(mixed(source, echo_of(source, 0.2, -12)))) == 1


@pytest.mark.parametrize("seed", range(8))
def test_a_weaker_animal_at_the_same_pace_is_no_echo(seed):
    rng = np.random.default_rng(seed)
    loud, weak = (
        animal(seed, times_s=start_s + np.cumsum(rng.normal(0.07, 0.0014, 140)), level_db=level_db)
        for start_s, level_db in ((0, 140), (0.03, 130))
    )
    separated = separate(mixed(loud, weak))
    assert [event["count"] for event in separated.counts[:3]] == [2, 2, 2]
    assert len(separated.echoes_us) < 0.05 * len(weak)


@pytest.mark.parametrize(("group", "ici_s", "lag_s"), [("beaked", 0.45, 0.012), ("sperm", 0.8, 1.1), ("sperm", 2, 0.3)])
def test_a_whale_and_its_echo_are_one_whale(group, ici_s, lag_s):
    source = whale(0, group, ici_s, 30)
    echo = echo_of(source, lag_s + 0.001 * seconds(source), blur_s=2e-4, group=source.table["group"])
    separated = separate(mixed(source, echo), present={group})
    assert max(event["count"] for event in separated.counts[2:]) == 1
    assert np.isin(echo.time_us, separated.echoes_us).mean() > 0.8


@pytest.mark.parametrize("fields", [{"echo": True, "band": LOW_BAND}, {"group": 4}], ids=["flagged", "main band"])
def test_a_sperm_whales_ringing_goes_with_its_click(fields):
    source, dolphin = whale(0, "sperm", 0.9, 12), animal(1, 0.03, group=1)
    ringing = echo_of(source, np.random.default_rng(0).uniform(0.002, 0.15, len(source)), **fields)
    separated = separate(mixed(source, ringing, dolphin), present={"sperm", "dolphin"})
    (train,) = [train for train in separated.trains if train.group == "sperm"]
    assert train.clicks.time_us.tolist() == source.time_us.tolist()
    assert train.echo_times_us.tolist() == separated.echoes_us.tolist() == ringing.time_us.tolist()
    assert highest(separated) == 2


def test_paths_of_like_strength_are_one_animal():
    source = animal(0, 0.12, roughness=0.03)
    assert highest(separate(mixed(source, echo_of(source, 0.003, 1), echo_of(source, 0.008, 3)))) == 1


def test_echoes_can_be_kept():
    source = animal(0)
    assert highest(separate(mixed(source, echo_of(source, 0.02)), max_echo_lag_s=0)) == 2


def buzzing(seed, start_s=0.0, level_db=135):
    intervals = np.concatenate([np.full(40, 0.1), np.geomspace(0.1, 0.004, 25), np.full(120, 0.004)])
    jitter = np.random.default_rng(seed).normal(1, 0.02, len(intervals))
    return animal(seed, times_s=start_s + np.cumsum(intervals * jitter), level_db=level_db)


@pytest.mark.parametrize("lags_s", [[], [0.0101], [0.0021, 0.0293], [0.21]])
def test_a_buzz_stays_with_its_animal_and_is_marked_once(lags_s):
    source = buzzing(0)
    separated = separate(mixed(source, animal(1, 0.13, level_db=145), *(echo_of(source, lag, 9) for lag in lags_s)))
    assert highest(separated) == 2
    assert best_share(separated, source) > 0.95
    (buzzer,) = [train for train in separated.trains if train.buzzes]
    ((start_us, end_us),) = buzzer.buzzes
    assert (start_us, end_us) == pytest.approx(source.time_us[[57, -1]], abs=30_000, rel=0)
    assert buzzer.ici_s > 0.09


def test_a_later_buzz_is_no_echo_of_an_earlier_one():
    separated = separate(mixed(buzzing(0), buzzing(1, 1.5, 122)))
    assert sum(len(train.buzzes) for train in separated.trains) == 2


def test_a_buzz_across_the_grid_is_counted_once():
    parts = separate(animal(0, 0.004, start_s=14.5, end_s=15.5)).trains
    assert [len(part.buzzes) for part in parts] == [1, 0]
    assert parts[0].buzzes[0][1] > START_US + 15_400_000
