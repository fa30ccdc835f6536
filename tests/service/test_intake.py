from types import SimpleNamespace

import numpy as np
import pytest

from clickwatch.service.commits import QUIET_S
from clickwatch.service.health import Health
from clickwatch.service.intake import Intake
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from listening import as_block

RATE = 96_000


def noise(seconds):
    return np.random.default_rng(0).normal(0, 1e-3, seconds * RATE).astype(np.float32)


@pytest.mark.parametrize("asked", [False, True])
def test_resampled_live_input_is_masked_whether_or_not_anyone_asks_for_status(tmp_path, asked):
    spectrum = np.fft.rfft(noise(3))
    spectrum[len(spectrum) // 3 :] = 0
    block = as_block(np.fft.irfft(spectrum).astype(np.float32), RATE)
    with Station(Settings(), tmp_path, live=True) as station:
        intake = Intake(station)
        for first in range(0, len(block), RATE // 2):
            intake.take_live(block.cut(first, first + RATE // 2))
            if asked:
                assert Health(intake).fields(0, [])["channels"][0]["state"] == "resampled"
        intake.finish("stopped")
        (event,) = station.reader.events("bin")
    assert event["masked_s"] == event["effort_s"] == 3


def test_a_station_goes_by_the_clock_that_it_is_given(tmp_path):
    clock = SimpleNamespace(monotonic=lambda: 0, time_ns=lambda: 5_000)
    with Station(Settings(), tmp_path, clock=clock) as station:
        station.feed(as_block(noise(1), RATE))
        assert station.status()["time_us"] == 5
        assert not station.reader.heard()
        clock.monotonic = lambda: QUIET_S
        station.poll()
        assert station.reader.heard()
