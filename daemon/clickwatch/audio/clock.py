"""Live time: the count of samples, steered gently to the system's UTC."""

import math
import time

import numpy as np

from clickwatch.values.audio import Block, Break
from clickwatch.values.time import SECOND_US, sample_at, time_of

STEP_US = 500_000  # an error past this is corrected at once, with a gap
DEAD_BAND_US = 20_000  # an error under this is scheduling jitter
SLEW_S = 100  # time constant of the steering
FASTEST_SLEW_PPM = 900  # under the 100 µs that a block of 100 ms may be nudged
WINDOW_US = 3 * SECOND_US  # the least delay is taken over the last one or two such windows
EARLY_US = 5 * SECOND_US  # more than any board buffers
CLOCK_STEPPED, MISCOUNTED = Break("clock stepped"), Break("sample count and clock disagree")


def utc_us() -> int:
    return time.time_ns() // 1000


class SampleClock:
    """Dates unbroken samples. With `may_be_early`, as for a pipe, samples that come early are not a clock error."""

    def __init__(self, rate: int, may_be_early: bool = False) -> None:
        self._rate, self._may_be_early = rate, may_be_early
        self._index: int | None = None
        self._skew_us = 0.0
        self._last_offset_us = self._window_ends_us = 0
        self._least_delay_us = self._earlier_least_delay_us = math.inf
        self.error_us = 0.0  # how far the system clock is ahead of the stream

    @property
    def is_early(self) -> bool:
        """Samples come faster than real time, so they are a recording, and its times must not be steered."""
        return self.error_us < -EARLY_US

    def restart(self) -> None:
        """Samples were lost, so the count means nothing."""
        self._index = None

    def date(self, samples: np.ndarray, arrived_us: int, offset_us: int) -> list[Block | Break]:
        """`arrived_us` is the monotonic time of the last sample, and `offset_us` is UTC less monotonic time."""
        items: list[Block | Break] = []
        if self._index is not None:
            delay_us = self._delay(self._index + len(samples), arrived_us)
            self.error_us = delay_us + offset_us - self._skew_us
            stepped_us = offset_us - self._last_offset_us
            if self.error_us > STEP_US or (stepped_us if self._may_be_early else self.error_us) < -STEP_US:
                items.append(CLOCK_STEPPED if abs(stepped_us) > STEP_US / 2 else MISCOUNTED)
                arrived_us = time_of(self._index + len(samples), self._rate) + round(
                    delay_us
                )  # without delivery jitter
                self.restart()
            elif not self.is_early:
                self._steer(len(samples) / self._rate)
        if self._index is None:
            self._index = max(sample_at(arrived_us + offset_us, self._rate) - len(samples), 0)
            self._skew_us = self.error_us = 0.0
            self._least_delay_us = self._earlier_least_delay_us = math.inf
            self._delay(self._index + len(samples), arrived_us)
        self._last_offset_us = offset_us
        items.append(Block(samples, self._rate, time_of(self._index, self._rate) + round(self._skew_us), self._index))
        self._index += len(samples)
        return items

    def _delay(self, index: int, arrived_us: int) -> float:
        """Audio can be delivered late but never early, so the least recent delay is the true one."""
        if arrived_us >= self._window_ends_us:
            self._earlier_least_delay_us, self._least_delay_us = self._least_delay_us, math.inf
            self._window_ends_us = arrived_us + WINDOW_US
        self._least_delay_us = min(self._least_delay_us, arrived_us - time_of(index, self._rate))
        return min(self._least_delay_us, self._earlier_least_delay_us)

    def _steer(self, seconds: float) -> None:
        excess_us = abs(self.error_us) - DEAD_BAND_US
        if excess_us > 0:
            self._skew_us += math.copysign(min(excess_us / SLEW_S, FASTEST_SLEW_PPM) * seconds, self.error_us)
