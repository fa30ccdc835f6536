"""A click's bearing, from its delay between hydrophones in line."""

import numpy as np

from clickwatch.detect.delay import Delays
from clickwatch.settings.array import ArraySettings

CLICK_S, PING_S = 0.24e-3, 1.3e-3  # lengths of sound that are compared
SLACK = 1.03  # a delay may exceed the longest possible by this much, since sound speed is never known exactly
MOST_ERROR = 0.03  # in the bearing's cosine: 1.7° abeam


class Bearings:
    def __init__(self, settings: ArraySettings, rate: int, low_hz: float, high_hz: float) -> None:
        assert settings.spacing_m is not None
        self._veto_deg = settings.veto_deg
        self._travel_s = settings.spacing_m / settings.sound_speed_m_s
        # A short window shuts out ringing and other animals. Only a long one can time a tone, by its edges.
        self._delays = [
            [Delays(rate, low_hz, high_hz, SLACK * hops * self._travel_s, length_s) for length_s in (CLICK_S, PING_S)]
            for hops in range(1, settings.hydrophones)
        ]
        self.reach = self._delays[-1][-1].reach

    def measure(self, snippets: np.ndarray) -> np.ndarray:
        """Degrees from ahead, or NaN, for raw audio shaped (clicks, channels, 2 * reach) and centred on each click."""
        cosine = np.full(len(snippets), np.nan)
        disputed = np.zeros(len(snippets), bool)
        for channel in range(1, min(snippets.shape[1], len(self._delays) + 1)):
            wider = self._cosines(snippets, channel)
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

    def _cosines(self, snippets: np.ndarray, channel: int) -> np.ndarray:
        short, long = self._delays[channel - 1]
        longest_s = channel * self._travel_s
        delay_s, error_s, lasting = short.measure(snippets[:, 0], snippets[:, channel])
        if lasting.any():
            delay_s[lasting], error_s[lasting], _ = long.measure(snippets[lasting, 0], snippets[lasting, channel])
        return np.where(error_s <= MOST_ERROR * longest_s, delay_s / longest_s, np.nan)
