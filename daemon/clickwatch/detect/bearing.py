"""A click's bearing, from its delay between hydrophones in line."""

import numpy as np

from clickwatch.detect.delay import Delays
from clickwatch.detect.samples import Excerpts
from clickwatch.settings.array import ArraySettings
from clickwatch.values.clicks import Clicks

CLICK_S, PING_S = 0.24e-3, 1.3e-3  # lengths of sound that are compared
LEAST_CYCLES = 2.4  # of the band's lowest frequency in the shorter of them, and so many more in the longer
SLACK = 1.03  # a delay may exceed the longest possible by this much, since sound speed is never known exactly
MOST_ERROR = 0.03  # in the bearing's cosine: 1.7° abeam
FEWEST_CLICKS, RECENT_CLICKS = 20, 2_000  # from which an array is judged
CHANCE_SHARE = 0.05  # of clicks match something on a channel that does not belong to the array


class Bearings:
    def __init__(self, settings: ArraySettings, rate: int, low_hz: float, high_hz: float) -> None:
        assert settings.spacing_m is not None
        self._veto_deg = settings.veto_deg
        self._travel_s = settings.spacing_m / settings.sound_speed_m_s
        # A short window shuts out ringing and other animals. Only a long one can time a tone, by its edges.
        lengths_s = np.array([CLICK_S, PING_S]) + max(LEAST_CYCLES / low_hz - CLICK_S, 0)
        self._delays = [
            [Delays(rate, low_hz, high_hz, SLACK * hops * self._travel_s, length_s) for length_s in lengths_s]
            for hops in range(1, settings.hydrophones)
        ]
        self.reach = self._delays[-1][-1].reach

    def measure(self, excerpts: Excerpts) -> np.ndarray:
        """Degrees from ahead, or NaN. Altered excerpts must be at least `reach` long on either side."""
        cosine = np.full(len(excerpts.centres), np.nan)
        disputed = np.zeros(len(cosine), bool)
        for channel in range(1, len(self._delays) + 1):
            wider = self._cosines(excerpts, channel)
            disputed |= np.abs(wider - cosine) > 2 * MOST_ERROR
            cosine = np.where(np.isnan(wider), cosine, wider)
        cosine[disputed] = np.nan
        return np.degrees(np.arccos(cosine.clip(-1, 1))).astype(np.float32)

    def vetoed(self, bearings: np.ndarray) -> np.ndarray:
        """Which clicks lie in a vetoed sector. One with no bearing is kept."""
        inside = np.zeros(len(bearings), bool)
        for first, last in self._veto_deg:
            inside |= (bearings >= first) & (bearings <= last)
        return inside

    def _cosines(self, excerpts: Excerpts, channel: int) -> np.ndarray:
        short, long = self._delays[channel - 1]
        longest_s = channel * self._travel_s
        delay_s, error_s, lasting = short.measure(excerpts, np.arange(len(excerpts.centres)), channel)
        if lasting.any():
            delay_s[lasting], error_s[lasting], _ = long.measure(excerpts, np.flatnonzero(lasting), channel)
        return np.where(error_s <= MOST_ERROR * longest_s, delay_s / longest_s, np.nan)


class BearingCheck:
    """Notices an array that gives no bearings: its second channel is dead or another's, or its spacing is wrong."""

    def __init__(self, settings: ArraySettings) -> None:
        self._is_set = settings.spacing_m is not None
        self._clicks = self._with_bearing = 0.0

    def add(self, clicks: Clicks) -> None:
        if self._is_set and len(clicks):
            kept = np.exp(-len(clicks) / RECENT_CLICKS)
            self._clicks = self._clicks * kept + len(clicks)
            self._with_bearing = self._with_bearing * kept + np.isfinite(clicks.table["bearing_deg"]).sum()

    @property
    def problem(self) -> str | None:
        if self._clicks < FEWEST_CLICKS or self._with_bearing > CHANCE_SHARE * self._clicks:
            return None
        return "clicks get no bearing: check array.spacing_m, and that the channels are the array's and all work"
