"""How much later a second hydrophone heard a click.

The loudest correlation is often another animal's click, so every arrival in range is scored by how well its shape and
size match, and an arrival that better matches some other click on the first hydrophone is left to that click.
"""

from math import ceil
from typing import NamedTuple

import numpy as np
from numba import uint64

from clickwatch.detect.filters import dot
from clickwatch.detect.resample import GROUP, raw_reach, resample, resampling_taps, room
from clickwatch.detect.spectrum import tukey
from clickwatch.values.jit import kernel, summing_helper
from clickwatch.values.lanes import LANES, add_scaled, load, store, zeros

SAMPLES_PER_CYCLE = 4  # at the top of the band: enough to interpolate a correlation's crest
TAPER = 0.5  # the tapered share of the window
ARRIVALS = 3  # the best matches that are kept for each click
LAG, SCORE, ERROR = range(3)

# A match's misfit is the share of its energy left unexplained, plus a little for a difference in level. Its score is
# a log-likelihood: 0 at WORST_MISFIT, and SCORE_SCALE more each time the misfit falls by a factor of e.
LEAST_MISFIT, WORST_MISFIT, LEVEL_MISFIT, SCORE_SCALE = 0.005, 0.55, 0.05, 6.0
FAINTEST = 0.15  # of the click's amplitude
CLEAR_LEAD, SAFE_LEAD = 3.0, 16.0  # in score: enough to trust, and enough not to look at other clicks
ONE_ARRIVAL_S = 70e-6  # crests this close are cycles of one arrival
LASTING = 0.4  # a sound outlasts the window if its ends hold this share of the power of its middle


class Search(NamedTuple):
    """What the kernels need. Lengths are in samples at the new rate."""

    taps: np.ndarray
    window: np.ndarray
    longest: int  # delay
    near: float  # ONE_ARRIVAL_S
    audio: np.ndarray  # rows to work in: the click, the second hydrophone, all the first, and scratch
    crests: np.ndarray  # the LAG and SCORE of each
    arrivals: np.ndarray  # the click's best matches, and those of one of them on the first hydrophone


class Delays:
    def __init__(self, rate: int, low_hz: float, high_hz: float, longest_s: float, window_s: float) -> None:
        quarters = ceil(GROUP * SAMPLES_PER_CYCLE * high_hz / rate)  # the new sample rate, in quarters of the old
        self._rate = rate * quarters / GROUP
        half, longest = round(window_s / 2 * self._rate), ceil(longest_s * self._rate) + 1
        taps, window = resampling_taps(rate, low_hz, high_hz, quarters), tukey(2 * half + 1, TAPER)
        audio = np.zeros((4, room(taps, half + 2 * longest)), np.float32)
        work = audio, np.empty((2 * longest, 2)), np.empty((2, ARRIVALS, 3))
        self._search = Search(taps, window, longest, ONE_ARRIVAL_S * self._rate, *work)
        self.reach = raw_reach(taps, half + 2 * longest)

    def measure(self, snippets: np.ndarray, channel: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each delay and its error in seconds (NaN with no clear match), and whether the sound outlasts the window.

        The snippets are shaped (clicks, channels, 2 * reach or more), and delays are from channel 0.
        """
        delays, errors, lasting = np.empty(len(snippets)), np.empty(len(snippets)), np.empty(len(snippets), bool)
        _measure(self._search, np.ascontiguousarray(snippets, np.float32), channel, delays, errors, lasting)
        return delays / self._rate, errors / self._rate, lasting


@kernel
def _measure(
    search: Search, snippets: np.ndarray, channel: int, delays: np.ndarray, errors: np.ndarray, lasting: np.ndarray
) -> None:
    taps, audio, found, width = search.taps, search.audio, search.arrivals[0], len(search.window)
    click, heard, others = (
        audio[0, :width],
        audio[1, : width + 2 * search.longest],
        audio[2, : width + 4 * search.longest],
    )
    for row in range(len(snippets)):
        resample(taps, snippets[row, 0], audio[-1], click)
        resample(taps, snippets[row, channel], audio[-1], heard)
        count = _find_arrivals(search, click, heard, found)
        if count > 1 and found[0, SCORE] - found[1, SCORE] < SAFE_LEAD:
            resample(taps, snippets[row, 0], audio[-1], others)
            for rank in range(count):
                found[rank, SCORE] -= _rival_score(search, heard, others, found[rank, LAG])
        delays[row] = errors[row] = np.nan
        for rank in range(count):
            close = 0
            for other in range(count):
                close += found[other, SCORE] + CLEAR_LEAD >= found[rank, SCORE]
            if close == 1:  # only itself
                delays[row], errors[row] = found[rank, LAG], found[rank, ERROR]
        middle = click[(len(click) + 2) // 3 : len(click) - len(click) // 3]
        inner, whole = dot(middle, middle), dot(click, click)
        lasting[row] = (whole - inner) / (len(click) - len(middle)) > LASTING * inner / len(middle)


@summing_helper
def _rival_score(search: Search, heard: np.ndarray, others: np.ndarray, lag: float) -> float:
    """The best score that any other click on the first hydrophone has for the arrival at this lag."""
    start, rivals, best = round(lag) + search.longest, search.arrivals[1], 0.0
    arrival = heard[start : start + len(search.window)]
    for rank in range(_find_arrivals(search, arrival, others[start : start + len(heard)], rivals)):
        if abs(rivals[rank, LAG] + lag) > search.near:
            best = max(best, rivals[rank, SCORE])
    return best


@summing_helper
def _find_arrivals(search: Search, click: np.ndarray, heard: np.ndarray, found: np.ndarray) -> int:
    """Fill in the click's best matches, best first, with lags counted from the middle. Returns how many there are."""
    crests = search.crests[: _score_crests(click, heard, search.window, search.audio[-1], search.crests)]
    for rank in range(ARRIVALS):
        best, top = 0.0, 0.0
        for crest in range(len(crests)):
            if crests[crest, SCORE] > top:
                best, top = crests[crest, LAG], crests[crest, SCORE]
        if top == 0:
            return rank
        # Where neighbouring cycles match about as well, the delay lies between them and is uncertain.
        total = mean = square = 0.0
        for crest in range(len(crests)):
            offset = crests[crest, LAG] - best
            if abs(offset) <= search.near and crests[crest, SCORE] > 0:
                weight = np.exp(crests[crest, SCORE] - top)
                total, mean, square = total + weight, mean + weight * offset, square + weight * offset**2
                crests[crest, SCORE] = 0
        found[rank, LAG], found[rank, SCORE] = best + mean / total - search.longest, top
        found[rank, ERROR] = np.sqrt(max(square / total - (mean / total) ** 2, 0.0))
    return ARRIVALS


@summing_helper
def _score_crests(
    click: np.ndarray, heard: np.ndarray, window: np.ndarray, match: np.ndarray, crests: np.ndarray
) -> int:
    """Correlate, then fill in the lag and score of each crest. Returns how many there are.

    There must be room for LANES after `heard`.
    """
    own, span = 0.0, len(heard) - len(window) + 1
    for tap in range(len(window)):
        own += window[tap] * click[tap] * click[tap]
    for start in range(0, span, LANES):
        total = zeros()
        for tap in range(len(window)):
            total = add_scaled(total, window[tap] * click[tap], load(heard, start + tap))
        store(match, start, total)
    count, faintest = 0, np.float32(FAINTEST * own)
    for lag in range(1, span - 1):
        left, top, right = match[uint64(lag - 1)], match[uint64(lag)], match[uint64(lag + 1)]
        if (top <= faintest) | (top <= left) | (top < right):  # one branch is easier to predict than three
            continue
        energy, stretch = np.float32(0), heard[lag:]
        for tap in range(len(window)):
            energy += window[tap] * stretch[tap] ** 2
        # Three samples fix a cosine, which fits a crest far better than a parabola does.
        cos_step = min(max((left + right) / (2.0 * top), -0.9), 0.99999)
        tan_phase = (right - left) / (2 * top * np.sqrt(1 - cos_step**2))
        misfit = LEAST_MISFIT + max(1 - top**2 * (1 + tan_phase**2) / (own * energy), 0.0)
        if misfit < WORST_MISFIT:
            misfit += LEVEL_MISFIT * (np.log(energy / own) / 2) ** 2
            crests[count, LAG] = lag + np.arctan(tan_phase) / np.arccos(cos_step)
            crests[count, SCORE] = SCORE_SCALE * np.log(WORST_MISFIT / misfit)
            count += 1
    return count
