"""How much later a second hydrophone heard a click.

The loudest correlation is often another animal's click, so every arrival in range is scored by how well its shape and
size match, and an arrival that better matches some other click on the first hydrophone is left to that click.
"""

from math import ceil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clickwatch.values.jit import summing_helper, summing_kernel
from clickwatch.values.lanes import LANES, add_scaled, load, store, zeros

SAMPLES_PER_CYCLE = 4  # at the top of the band: enough to interpolate a correlation's crest
ARRIVALS = 3  # the best matches that are kept for each click
LAG, SCORE, ERROR = range(3)

# A match's misfit is the share of its energy left unexplained, plus a little for a difference in level. Its score is
# a log-likelihood: 0 at WORST_MISFIT, and SCORE_SCALE more each time the misfit falls by a factor of e.
LEAST_MISFIT, WORST_MISFIT, LEVEL_MISFIT, SCORE_SCALE = 0.005, 0.55, 0.05, 6.0
FAINTEST = 0.15  # of the click's amplitude
CLEAR_LEAD, SAFE_LEAD = 3.0, 16.0  # in score: enough to trust, and enough not to look at other clicks
ONE_ARRIVAL_S = 70e-6  # crests this close are cycles of one arrival
LASTING = 0.4  # a sound outlasts the window if its ends hold this share of the power of its middle


class Band:
    """Band-passes and resamples snippets, keeping `reach` new samples either side of the middle of each."""

    def __init__(self, rate: int, low_hz: float, high_hz: float, quarters: int, reach: int) -> None:
        guard = ceil(1.5 * rate / low_hz)
        needed = ceil((reach + 1) * 4 / quarters) + guard
        # The shortest length with only small factors, for a fast FFT.
        self.raw_reach = min(r for odd in (1, 3, 5, 9, 15) for n in range(2, 20) if (r := odd << n) >= needed)
        self._reach, self._size = reach, self.raw_reach * quarters // 2
        from_end = np.minimum(np.arange(2 * self.raw_reach), np.arange(2 * self.raw_reach)[::-1])
        self._taper = _ramp(from_end / guard)
        hz = np.fft.rfftfreq(2 * self.raw_reach, 1 / rate)[: self._size // 2 + 1]
        self._gain = self._size * _ramp(hz / low_hz - 0.5) * _ramp(5 * (1 - hz / high_hz))

    def __call__(self, snippets: np.ndarray) -> np.ndarray:
        tapered = _middle(snippets, self.raw_reach)[:, : len(self._taper)] * self._taper
        spectra = np.fft.rfft(tapered, norm="forward")  # with the default norm, float32 takes eight times as long
        lines = np.zeros((len(spectra), self._size // 2 + 1), spectra.dtype)  # NumPy's FFT is slow if it must pad rows
        np.multiply(spectra[:, : len(self._gain)], self._gain, out=lines[:, : len(self._gain)])
        return _middle(np.fft.irfft(lines, self._size), self._reach)


class Delays:
    def __init__(self, rate: int, low_hz: float, high_hz: float, longest_s: float, window_s: float) -> None:
        quarters = ceil(4 * SAMPLES_PER_CYCLE * high_hz / rate)  # the new sample rate, in quarters of the old
        self._rate = rate * quarters / 4
        self._half, self._lags = round(window_s / 2 * self._rate), ceil(longest_s * self._rate) + 1
        self._window = _ramp(2 * (1 - np.abs(np.linspace(-1, 1, 2 * self._half + 1))))
        self._click, self._in_range, self._others = (
            Band(rate, low_hz, high_hz, quarters, self._half + ranges * self._lags) for ranges in range(3)
        )
        self.reach = self._others.raw_reach

    def measure(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each delay and its error in seconds (NaN with no clear match), and whether the sound outlasts the window."""
        clicks, heard = self._click(first), self._in_range(second)
        found = self._arrivals(clicks, heard)
        scores = found[:, :, SCORE].copy()
        contested = np.flatnonzero((scores[:, 1] > 0) & (scores[:, 0] - scores[:, 1] < SAFE_LEAD))
        if len(contested):
            scores[contested] -= self._rival_scores(first[contested], heard[contested], found[contested, :, LAG])
        scores[found[:, :, SCORE] == 0] = -np.inf
        ranked = np.sort(scores, axis=1)
        clear = ranked[:, -1] > ranked[:, -2] + CLEAR_LEAD
        best = np.where(clear[:, None], found[np.arange(len(found)), scores.argmax(axis=1)], np.nan)
        before, middle, after = (np.square(part).mean(axis=1) for part in np.array_split(clicks, 3, axis=1))
        return best[:, LAG] / self._rate, best[:, ERROR] / self._rate, before + after > 2 * LASTING * middle

    def _rival_scores(self, first: np.ndarray, heard: np.ndarray, lags: np.ndarray) -> np.ndarray:
        """For each arrival, the best score that any other click on the first hydrophone has for it."""
        rows, starts = np.arange(len(lags))[:, None], np.rint(lags).astype(int) + self._lags
        arrivals = sliding_window_view(heard, len(self._window), axis=1)[rows, starts]
        others = sliding_window_view(self._others(first), heard.shape[1], axis=1)[rows, starts]
        rivals = self._arrivals(np.concatenate(arrivals), np.concatenate(others)).reshape(*lags.shape, ARRIVALS, -1)
        ours = np.abs(rivals[..., LAG] + lags[..., None]) <= ONE_ARRIVAL_S * self._rate
        return np.where(ours, 0, rivals[..., SCORE]).max(axis=2)

    def _arrivals(self, clicks: np.ndarray, heard: np.ndarray) -> np.ndarray:
        found = np.zeros((len(clicks), ARRIVALS, 3))
        _find_arrivals(
            np.ascontiguousarray(clicks), np.ascontiguousarray(heard), self._window, ONE_ARRIVAL_S * self._rate, found
        )
        return found


def _ramp(share: np.ndarray) -> np.ndarray:
    return (np.sin(np.pi / 2 * share.clip(0, 1)) ** 2).astype(np.float32)


def _middle(rows: np.ndarray, reach: int) -> np.ndarray:
    centre = rows.shape[1] // 2
    return rows[:, centre - reach : centre + reach + 1]


@summing_kernel
def _find_arrivals(clicks: np.ndarray, heard: np.ndarray, window: np.ndarray, near: float, found: np.ndarray) -> None:
    """Fill in the best matches of each click in its row of `heard`, best first, with lags counted from the middle."""
    span = heard.shape[1] - len(window) + 1
    match, lags, scores = np.empty(span + LANES, np.float32), np.empty(span), np.empty(span)
    padded = np.zeros(heard.shape[1] + LANES, np.float32)
    for row in range(len(clicks)):
        for i in range(heard.shape[1]):
            padded[i] = heard[row, i]
        count = _score_crests(clicks[row], padded[:-LANES], window, match, lags, scores)
        for rank in range(ARRIVALS):
            best, top = 0.0, 0.0
            for crest in range(count):
                if scores[crest] > top:
                    best, top = lags[crest], scores[crest]
            if top == 0:
                break
            # Where neighbouring cycles match about as well, the delay lies between them and is uncertain.
            total = mean = square = 0.0
            for crest in range(count):
                offset = lags[crest] - best
                if abs(offset) <= near and scores[crest] > 0:
                    weight = np.exp(scores[crest] - top)
                    total, mean, square = total + weight, mean + weight * offset, square + weight * offset**2
                    scores[crest] = 0
            found[row, rank, LAG] = best + mean / total - span // 2
            found[row, rank, SCORE] = top
            found[row, rank, ERROR] = np.sqrt(max(square / total - (mean / total) ** 2, 0.0))


@summing_helper
def _score_crests(
    click: np.ndarray, heard: np.ndarray, window: np.ndarray, match: np.ndarray, lags: np.ndarray, scores: np.ndarray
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
    count = 0
    for lag in range(1, span - 1):
        left, top, right = match[lag - 1], match[lag], match[lag + 1]
        if top <= FAINTEST * own or top <= left or top < right:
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
            lags[count] = lag + np.arctan(tan_phase) / np.arccos(cos_step)
            scores[count] = SCORE_SCALE * np.log(WORST_MISFIT / misfit)
            count += 1
    return count
