"""The source of fixes that the settings name."""

from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

import numpy as np

from clickwatch.settings.position import LIVE_SCHEMES, PositionSettings
from clickwatch.values.events import Event


class Fixes(Protocol):
    def take(self, stream_us: int) -> np.ndarray:
        """FIX rows for `Survey.locate`. Never waits. `stream_us` is the audio's time, or 0 before there is any."""

    def health(self) -> Event:
        """For the `status` event."""

    def close(self) -> None: ...


def open_fixes(settings: PositionSettings) -> Fixes | None:
    if settings.nmea is None:
        return None
    # Imported here, so that a station with no GPS starts without the libraries for one.
    from clickwatch.navigation.live import LiveFixes
    from clickwatch.navigation.log_file import LoggedFixes

    if urlsplit(settings.nmea).scheme in LIVE_SCHEMES:
        return LiveFixes(settings.nmea, settings.baud, settings.stale_s)
    return LoggedFixes(Path(settings.nmea), settings.stale_s)
