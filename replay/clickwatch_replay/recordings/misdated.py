"""Files whose dates cannot be right, as after a recorder's clock has lost its battery."""

import time
from collections.abc import Sequence
from itertools import pairwise

from clickwatch.values.time import format_time, parse_time
from clickwatch_replay.recordings.dating import DAY_US
from clickwatch_replay.recordings.timeline import Dated

EARLIEST_US = parse_time("2001-01-01")  # clocks that were never set start in 1970, 1980 or 2000
AHEAD_US = 2 * DAY_US  # more than a wrong zone explains
FAR_US = 2 * 365 * DAY_US  # longer than a recorder waits between two files
STRAY_SHARE = 0.1  # of the files; more than this, far from the rest, are taken for another deployment


def is_plausible(time_us: int) -> bool:
    return EARLIEST_US <= time_us <= time.time_ns() // 1000 + AHEAD_US


def without_misdated(segments: Sequence[Dated], problems: list[str], notes: list[str]) -> list[Dated]:
    """Leaves out files that lie years from the rest, if they are few or their date is absurd, and says so."""
    ordered = sorted(segments, key=lambda dated: dated.start_us)
    cuts = [at for at, (one, other) in enumerate(pairwise(ordered), 1) if other.start_us - one.end_us > FAR_US]
    runs = [ordered[first:stop] for first, stop in pairwise([0, *cuts, len(ordered)])]
    main = max(runs, key=lambda run: (is_plausible(run[0].start_us), len(run)))
    main_from = format_time(main[0].start_us)
    if not is_plausible(main[0].start_us) and main[0].source != "--start":
        notes.append(f"The files start at {main_from}, as by a clock that was not set; see replay.time_from=start.")
    kept = []
    for run in runs:
        if run is main or (is_plausible(run[0].start_us) and len(run) > STRAY_SHARE * len(main)):
            kept += run
            if run is not main:
                notes.append(f"Files from {format_time(run[0].start_us)} lie years from the others; check their dates.")
            continue
        problems += {
            dated.segment.audio.path: f"{dated.segment.audio.path}: its {dated.source} says "
            f"{format_time(dated.start_us)}, years from the files of {main_from}; "
            "replay it by itself, with --start and replay.time_from=start if that is wrong"
            for dated in run
        }.values()
    return kept
