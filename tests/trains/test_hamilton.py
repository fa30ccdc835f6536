"""The published procedure, against values worked out by hand."""

import numpy as np
import pytest

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains.hamilton import Pass, amplitude_tolerance, spectral_match
from made_clicks import START_US, highest, hump, made, mixed, separate


def groups_of(clicks, **settings):
    return np.unique(Pass(TrainSettings(**settings)).group(clicks), return_inverse=True)[1].tolist()


def test_spectral_match():
    u, v = np.float32([1, 0.5, 0.25]), np.float32([0.5, 1, 0.5])
    assert spectral_match(u, v) == spectral_match(v, u) == pytest.approx(1.125 / 1.5)
    assert spectral_match(u, u) == pytest.approx(1)


@pytest.mark.parametrize(("trigger_v", "volts"), [(0, 0.12), (0.02, 0.17288), (0.1, 0.962)])
def test_amplitude_tolerance(trigger_v, volts):
    assert amplitude_tolerance(trigger_v) == pytest.approx(volts)


def test_amplitudes_may_differ_by_the_tolerance():
    # With T = 0.1 V, 20 dB over the trigger is 2 V peak to peak, and 2.962 V is 3.41 dB more.
    paper = {"trigger_dbv": -20}
    assert groups_of(made([0, 0.1], [130, 133.3]), hamilton=paper) == [0, 0]
    assert groups_of(made([0, 0.1], [130, 133.5]), hamilton=paper) == [0, 1]
    assert groups_of(made([0, 0.1], [130, 133.5]), hamilton=paper, use_level=False) == [0, 0]


def test_the_interval_may_change_by_10000_samples_at_96_khz():
    assert groups_of(made([0, 0.1, 0.304])) == [0, 0, 0]
    assert groups_of(made([0, 0.1, 0.305])) == [0, 0, 1]
    assert groups_of(made([0, 0.1, 0.305]), use_interval=False) == [0, 0, 0]


def test_clicks_within_a_tenth_of_the_trigger_skip_the_interval_test():
    assert groups_of(made([0, 0.1, 0.5], 110.8)) == [0, 0, 0]
    assert groups_of(made([0, 0.1, 0.5], 110.9)) == [0, 0, 1]


@pytest.mark.parametrize(("between", "joined"), [(29, True), (30, False)])
def test_thirty_clicks_are_searched(between, joined):
    clicks = mixed(made([0, 0.5]), made(0.01 + 0.01 * np.arange(between), spectra_db=hump(15, 3)))
    assert (groups_of(clicks)[-1] == 0) is joined
    assert groups_of(clicks, use_spectrum=False, use_interval=False)[-1] == 0


@pytest.mark.parametrize(("percent", "count"), [(0, 2), (9, 2), (11, 1)])
def test_groups_under_the_removal_limit_are_dropped(percent, count):
    clicks = mixed(made(np.arange(54) * 0.018), made(0.005 + np.arange(6) * 0.15, spectra_db=hump(15, 3)))
    separated = separate(clicks, method="hamilton-2021", hamilton={"lprl_percent": percent})
    assert highest(separated) == len(separated.trains) == count


def test_a_long_train_comes_in_parts_that_share_an_id():
    separated = separate(made(np.arange(0.05, 40, 0.1)), method="hamilton-2021")
    assert [(train.id, len(train.clicks)) for train in separated.trains] == [
        (START_US + 50_000, size) for size in (150, 150, 100)
    ]
    assert separated.trains[0].ici_s == pytest.approx(0.1)
    assert [event["count"] for event in separated.counts] == [1] * 14
