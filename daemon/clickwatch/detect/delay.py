"""How much later a second hydrophone heard a click.

The loudest correlation is often another animal's click, so every arrival in range is scored by how well its shape and
size match, and an arrival that better matches some other click on the first hydrophone is left to that click.
"""

from math import ceil
from typing import NamedTuple

import numpy as np
from numba import uint64

from clickwatch.detect.filters import FIR, apply, dot, packed
from clickwatch.detect.resample import Resampler, raw_reach, resample, resampler
from clickwatch.detect.samples import FIRST_CHANNEL, Excerpts, read
from clickwatch.detect.spectrum import tukey
from clickwatch.values.jit import helper, kernel, summing_helper
from clickwatch.values.lanes import LANES, above, add, first_lane, full, load, multiply, summed, zeros

SAMPLES_PER_CYCLE = 2.75  # at the top of the band: enough to fit a cosine to a correlation's crest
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

    resampler: Resampler
    width: int  # of the window
    window: np.ndarray  # padded with zeros to whole LANES
    template: np.ndarray  # one FIR, with a tap for each sample of the window
    longest: int  # delay
    near: float  # ONE_ARRIVAL_S
    raw: np.ndarray  # room for one hydrophone's samples at the old rate
    audio: np.ndarray  # rows to work in: the click, the second hydrophone, all the first, and the correlation
    crests: np.ndarray  # the LAG and SCORE of each
    arrivals: np.ndarray  # the click's best matches, and those of one of them on the first hydrophone


class Delays:
    def __init__(self, rate: int, low_hz: float, high_hz: float, longest_s: float, window_s: float) -> None:
        quarters = ceil(4 * SAMPLES_PER_CYCLE * high_hz / rate)  # the new sample rate, in quarters of the old
        self._rate = rate * quarters / 4
        half, longest = round(window_s / 2 * self._rate), ceil(longest_s * self._rate) + 1
        resampling, window = resampler(rate, low_hz, high_hz, quarters, half + 2 * longest), tukey(2 * half + 1, TAPER)
        template = np.array([packed(np.arange(len(window)), window)], FIR)
        audio = np.zeros((4, len(window) + 4 * longest + 2 * LANES), np.float32)
        self.reach = raw_reach(resampling, half + 2 * longest)
        padded, raw = np.pad(window, (0, -len(window) % LANES)), np.zeros(2 * self.reach + 2 * LANES, np.float32)
        work = raw, audio, np.empty((2 * longest, 2)), np.empty((2, ARRIVALS, 3))
        self._search = Search(resampling, len(window), padded, template, longest, ONE_ARRIVAL_S * self._rate, *work)

    def measure(self, excerpts: Excerpts, rows: np.ndarray, channel: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For those rows, each delay from channel 0 and its error in seconds (NaN with no clear match), and whether
        the sound outlasts the window.
        """
        delays, errors, lasting = np.empty(len(rows)), np.empty(len(rows)), np.empty(len(rows), bool)
        _measure(self._search, excerpts, rows, channel, delays, errors, lasting)
        return delays / self._rate, errors / self._rate, lasting


@kernel
def _measure(
    search: Search,
    excerpts: Excerpts,
    rows: np.ndarray,
    channel: int,
    delays: np.ndarray,
    errors: np.ndarray,
    lasting: np.ndarray,
) -> None:
    audio, found, width = search.audio, search.arrivals[0], search.width
    click, heard, others = (
        audio[0, :width],
        audio[1, : width + 2 * search.longest],
        audio[2, : width + 4 * search.longest],
    )
    for row in range(len(rows)):
        _listen(search, excerpts, rows[row], FIRST_CHANNEL, click)
        _listen(search, excerpts, rows[row], channel, heard)
        count = _find_arrivals(search, click, heard, found)
        if count > 1 and found[0, SCORE] - found[1, SCORE] < SAFE_LEAD:
            _listen(search, excerpts, rows[row], FIRST_CHANNEL, others)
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


@helper
def _listen(search: Search, excerpts: Excerpts, row: int, channel: int, out: np.ndarray) -> None:
    """Fill `out` with one hydrophone's audio round a click, at the new rate."""
    raw = search.raw[: 2 * raw_reach(search.resampler, len(out) // 2)]
    if len(excerpts.altered):
        raw = excerpts.altered[row, channel]
    else:
        read(excerpts.source, excerpts.centres[row] - len(raw) // 2, raw, channel)
    resample(search.resampler, raw, out)


@summing_helper
def _rival_score(search: Search, heard: np.ndarray, others: np.ndarray, lag: float) -> float:
    """The best score that any other click on the first hydrophone has for the arrival at this lag."""
    start, rivals, best = round(lag) + search.longest, search.arrivals[1], 0.0
    arrival = heard[start : start + search.width]
    for rank in range(_find_arrivals(search, arrival, others[start : start + len(heard)], rivals)):
        if abs(rivals[rank, LAG] + lag) > search.near:
            best = max(best, rivals[rank, SCORE])
    return best


@summing_helper
def _find_arrivals(search: Search, click: np.ndarray, heard: np.ndarray, found: np.ndarray) -> int:
    """Fill in the click's best matches, best first, with lags counted from the middle. Returns how many there are."""
    crests = search.crests[: _score_crests(search, click, heard)]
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
def _score_crests(search: Search, click: np.ndarray, heard: np.ndarray) -> int:
    """Correlate, then fill in the lag and score of each crest. Returns how many there are.

    There must be room for LANES after `heard`.
    """
    window, template, match, crests = search.window, search.template[0], search.audio[-1], search.crests
    own, span = 0.0, len(heard) - len(click) + 1
    for tap in range(template.taps):
        at = uint64(template.offsets[tap])
        template.weights[tap] = window[at] * click[at]
        own += template.weights[tap] * click[at]
    apply(template, heard, 0, match[:span])
    count, faintest = 0, full(FAINTEST * own)
    for start in range(1, span - 1, LANES):
        tops = load(match, start)
        places = above(tops, faintest) & above(tops, load(match, start - 1)) & ~above(load(match, start + 1), tops)
        while places:
            lag = start + first_lane(places)
            if lag >= span - 1:
                break
            places &= places - 1  # clears the lowest bit
            left, top, right = match[uint64(lag - 1)], match[uint64(lag)], match[uint64(lag + 1)]
            squares = zeros()
            for tap in range(0, len(window), LANES):
                stretch = load(heard, lag + tap)
                squares = add(squares, multiply(multiply(load(window, tap), stretch), stretch))
            energy = summed(squares)
            # Three samples fix a cosine, which fits a crest far better than a parabola does.
            cos_step = min(max((left + right) / (2.0 * top), -0.9), 0.99999)
            crest_squared = top**2 + (right - left) ** 2 / (4 * (1 - cos_step**2))
            misfit = LEAST_MISFIT + max(1 - crest_squared / (own * energy), 0.0)
            if misfit < WORST_MISFIT:
                tan_phase = (right - left) / (2 * top * np.sqrt(1 - cos_step**2))
                misfit += LEVEL_MISFIT * (np.log(energy / own) / 2) ** 2
                crests[count, LAG] = lag + np.arctan(tan_phase) / np.arccos(cos_step)
                crests[count, SCORE] = SCORE_SCALE * np.log(WORST_MISFIT / misfit)
                count += 1
    return count
