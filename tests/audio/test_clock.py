import numpy as np
import pytest

from clickwatch.audio.clock import CLOCK_STEPPED, MISCOUNTED, SampleClock
from clickwatch.values.audio import Block

RATE = 200_000
BOOT_US = 1_717_243_200_000_000


def run(seconds, block_s, ppm=0, step=lambda true_s: 0, lost=lambda true_s: 0, **options):
    """Each item, and the system clock's reading at its last sample. Delivery is late, now and then by a second."""
    clock, count = SampleClock(RATE, **options), round(seconds / block_s)
    samples = np.broadcast_to(np.int16(0), (round(RATE * block_s), 1))
    rng = np.random.default_rng(0)
    late_s = rng.exponential(0.005, count) + (rng.random(count) < 0.002) * (block_s < 1)
    arrived_s = 0.0
    for number, late in enumerate(late_s.tolist(), 1):
        true_s = number * block_s / (1 + ppm / 1e6)
        true_s += lost(true_s)
        arrived_s, offset_us = max(arrived_s, true_s + late), BOOT_US + round(step(true_s) * 1e6)
        for item in clock.date(samples, round(arrived_s * 1e6), offset_us):
            yield item, offset_us + true_s * 1e6


@pytest.mark.parametrize("ppm", [-100, 100])
def test_a_month_of_drift_is_followed_without_a_break(ppm):
    errors = [abs(block.end_us - utc_us) for block, utc_us in run(30 * 86_400, 20, ppm)]
    assert max(errors) < 100_000


@pytest.mark.parametrize("ppm", [-100, 0, 100, 800])
def test_steering_keeps_intervals_true(ppm):
    blocks = [block for block, _ in run(1_800, 0.1, ppm)]
    assert set(np.diff([block.index for block in blocks])) == {RATE // 10}
    skews = np.array([block.skew_us for block in blocks])
    assert np.abs(np.diff(skews)).max() <= 100
    assert (skews[-1] - skews[-3001]) / 300 == pytest.approx(-ppm, abs=5)


@pytest.mark.parametrize("may_be_early", [False, True])
@pytest.mark.parametrize("step_s", [-86_400, -2, 2, 86_400])
def test_a_step_is_followed_at_once(step_s, may_be_early):
    items = list(run(60, 0.1, 100, step=lambda true_s: step_s * (true_s > 30), may_be_early=may_be_early))
    assert [item for item, _ in items if not isinstance(item, Block)] == [CLOCK_STEPPED]
    assert max(abs(item.end_us - utc_us) for item, utc_us in items if isinstance(item, Block)) < 1e6


def test_samples_lost_without_a_word_become_a_break():
    items = list(run(60, 0.1, lost=lambda true_s: 1.5 * (true_s > 40)))
    assert [item for item, _ in items if not isinstance(item, Block)] == [MISCOUNTED]
    assert abs(items[-1][0].end_us - items[-1][1]) < 100_000


def test_a_pipe_may_run_ahead():
    assert all(isinstance(item, Block) for item, _ in run(60, 0.1, ppm=1e8, may_be_early=True))
