"""A sperm whale's later pulses and ringing. Ringing keeps no steady lag, so it is known only by following so soon."""

import numpy as np

from clickwatch.trains.stream import FORGOTTEN_US, NO_ROWS
from clickwatch.values.clicks import GROUP_CODES, LOW_BAND, Clicks

SPERM = GROUP_CODES["sperm"]
# A real click rings for about 100 ms. The detector flags nearly all of that in its low band, but none elsewhere.
SOON_US, RINGING_US, WEAKER_DB = 50_000, 200_000, 4.0


class Ringing:
    def __init__(self) -> None:
        self._whale_us, self._whale_db = FORGOTTEN_US, 0.0  # the latest sperm whale's click
        self._source_us = FORGOTTEN_US  # the latest click that may ring

    def find(self, clicks: Clicks) -> tuple[np.ndarray, np.ndarray]:
        """The rows of those that ring, and for each the time of the click that it follows."""
        table = clicks.table
        low, whale = table["band"] == LOW_BAND, table["group"] == SPERM
        if not np.count_nonzero(low | whale):
            return NO_ROWS, NO_ROWS
        ringing = table["echo"].copy()
        for row in (whale & ~ringing).nonzero()[0].tolist():
            time_us, level_db = int(table["time_us"][row]), float(table["level_db"][row])
            weaker, lag_us = level_db < self._whale_db - WEAKER_DB, time_us - self._whale_us
            if (weaker and lag_us < SOON_US) or (not low[row] and lag_us < (RINGING_US if weaker else SOON_US)):
                ringing[row] = True
            elif low[row]:  # one in the main band may be a dolphin's, which must not hide the dolphin's next
                self._whale_us, self._whale_db = time_us, level_db
        sources_us = np.maximum.accumulate(np.where(low & ~ringing, clicks.time_us, self._source_us))
        self._source_us = int(sources_us[-1])
        return ringing.nonzero()[0], sources_us[ringing]
