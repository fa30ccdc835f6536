"""The source of fixes that the settings name."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit

import numpy as np

from clickwatch.settings.position import LIVE_SCHEMES, PositionSettings
from clickwatch.values.events import Event
from clickwatch.values.fixes import FIX, KNOT_M_S


class Fixes(Protocol):
    def take(self, stream_us: int, shift_us: int = 0) -> np.ndarray:
        """FIX rows for `Survey.locate`. Never waits.

        `stream_us` is the audio's time, or 0 before there is any. `shift_us` was added to the clock that dated it.
        """

    def health(self) -> dict[str, Any]:
        """For the `status` event."""

    def close(self) -> None: ...


def open_fixes(settings: PositionSettings) -> Fixes | None:
    if settings.nmea is None:
        return None
    # Imported here, so that a station with no GPS starts without the libraries for one.
    if urlsplit(settings.nmea).scheme in LIVE_SCHEMES:
        from clickwatch.navigation.live import LiveFixes

        return LiveFixes(settings.nmea, settings.baud, settings.stale_s)
    from clickwatch.navigation.log_file import LoggedFixes

    return LoggedFixes(Path(settings.nmea), settings.stale_s)


def recalled_fixes(positions: Iterable[Event]) -> np.ndarray:
    """Stored `position` events as FIX rows: after a restart they are all that is left of a live GPS's fixes."""
    names = ("time_us", "latitude", "longitude", "course_deg", "speed_kn")
    fixes = np.array([tuple(event[name] for name in names) for event in positions], FIX)
    fixes["speed_m_s"] *= KNOT_M_S
    return np.sort(fixes, order="time_us")
