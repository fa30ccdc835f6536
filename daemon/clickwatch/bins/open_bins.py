"""The bins that are open: one, and a second while the first waits for its last trains."""

import numpy as np

from clickwatch.bins.tally import Tally
from clickwatch.values.time import BIN_US, floor_to


class OpenBins:
    def __init__(self, closed_until_us: int = 0) -> None:
        self.closed_until_us = closed_until_us
        self.tallies: list[Tally] = []

    def add_frames(self, frames: np.ndarray) -> None:
        """A bin opens with its first audio. After a clean stop, the rest of that bin is a bin of its own."""
        start_us, end_us = max(int(frames["start_us"][0]), self.closed_until_us), int(frames["end_us"][-1])
        while start_us < end_us:
            tally = self.at(start_us)
            if tally is None:
                edge = floor_to(start_us, BIN_US)
                tally = Tally(max(edge, self.closed_until_us), edge + BIN_US)
                self.tallies.append(tally)
            whole = tally.start_us <= frames["start_us"][0] and end_us <= tally.end_us
            tally.frames.append(
                frames if whole else frames[(frames["end_us"] > tally.start_us) & (frames["start_us"] < tally.end_us)]
            )
            start_us = tally.end_us

    def at(self, time_us: int) -> Tally | None:
        for tally in self.tallies:
            if tally.start_us <= time_us < tally.end_us:
                return tally
        return None

    def close_first(self, heard_until_us: int) -> Tally:
        tally = self.tallies.pop(0)
        self.closed_until_us = min(tally.end_us, heard_until_us)
        return tally
