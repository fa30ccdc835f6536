"""Choosing each file's time among its name, its header and `--start`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from clickwatch.settings.replay import ReplaySettings, compile_pattern, parse_zone
from clickwatch.values.errors import InputError
from clickwatch.values.time import SECOND_US, parse_time, to_datetime, to_us
from clickwatch_replay.recordings.describe import Description
from clickwatch_replay.recordings.names import stamp_from_name
from clickwatch_replay.recordings.stamps import EXACT, YEARS, Stamp
from clickwatch_replay.recordings.timeline import Dated

AGREE_US = 2 * SECOND_US
ZONE_STEP_US, DAY_US = 900 * SECOND_US, 86_400 * SECOND_US
LATEST_US = parse_time(f"{YEARS.stop}-01-01")
BEYOND_DOUBT = ("HARP header", "SoundTrap log")


class Dater:
    """Undated files follow one another from `--start`, in the order asked."""

    def __init__(self, files: Mapping[Path, Description], settings: ReplaySettings, start_us: int | None) -> None:
        if start_us is not None and not 0 <= start_us < LATEST_US:
            raise InputError(f"--start should lie in the years {YEARS[0]} to {YEARS[-1]}")
        self._files = files
        self._zone = parse_zone(settings.zone) if settings.zone else None
        self._pattern = compile_pattern(settings.name_pattern) if settings.name_pattern else None
        self._use_headers = settings.time_from in ("auto", "header")
        use_names = settings.time_from in ("auto", "name")
        self._named = {path: stamp_from_name(path, self._pattern) for path in files if use_names}
        self._names_by_header = defaultdict(set)
        for path, named in self._named.items():
            if named and files[path].stamps:
                self._names_by_header[files[path].stamps[0]].add(named)
        self._start_us = self._next_us = start_us
        self._zoneless = 0
        self._disagreements: list[str] = []

    def date(self, path: Path) -> list[Dated]:
        description = self._files[path]
        stated = self._choose(path)
        stamp = stated or self._from_start()
        self._zoneless += stamp.moment.tzinfo is None
        start_us = stamp.time_us(self._zone)
        slack_us = description.stamps[0].slack_us if len(description.takes) > 1 else stamp.slack_us
        takes = [Dated(take, start_us + take.after_us, slack_us, stamp.source) for take in description.takes]
        if not stated:
            self._next_us = takes[-1].end_us
        return takes

    def notes(self) -> list[str]:
        notes = []
        if self._zoneless and self._zone is None:
            files = "1 file states" if self._zoneless == 1 else f"{self._zoneless:,} files state"
            notes.append(f"{files} no time zone, so UTC is assumed; replay.zone sets another.")
        if self._start_us is not None and self._next_us == self._start_us:
            notes.append("--start is unused, as every file has a time; replay.time_from=start overrides them.")
        return notes + self._disagreements

    def _from_start(self) -> Stamp:
        if self._next_us is not None:
            return Stamp(to_datetime(self._next_us), "--start", EXACT)
        if self._pattern:
            raise InputError("replay.name_pattern does not fit its name, and no --start TIME is given")
        raise InputError("no time was found in its name or header; give --start TIME, or set replay.name_pattern")

    def _choose(self, path: Path) -> Stamp | None:
        named = self._named.get(path)
        header = self._files[path].stamps[0] if self._use_headers and self._files[path].stamps else None
        if named is None or header is None or self._pattern or named.slack_us == EXACT:
            return named or header
        if header.source in BEYOND_DOUBT:
            return header
        if header.moment.tzinfo:
            return self._weigh(path, named, header)
        # With no zone it may be an editor's date of export, so it can only add a fraction of a second.
        agrees = not named.moment.tzinfo and abs(to_us(named.moment) - to_us(header.moment)) <= AGREE_US
        return header if agrees and header.slack_us < named.slack_us else named

    def _weigh(self, path: Path, named: Stamp, header: Stamp) -> Stamp:
        """A header that states its zone wins, unless a tool that cut the file copied it into every part."""
        named = replace(named, moment=named.moment.replace(tzinfo=named.moment.tzinfo or header.moment.tzinfo))
        later_us = to_us(named.moment) - to_us(header.moment)
        if len(self._names_by_header[header]) > 1:
            return named
        if abs(later_us) <= AGREE_US:
            return min(header, named, key=lambda stamp: stamp.slack_us)
        if abs(later_us) < DAY_US and (later_us + AGREE_US) % ZONE_STEP_US <= 2 * AGREE_US:
            return header  # the name is in another zone
        chosen = named if 0 < later_us < DAY_US else header
        self._disagreements.append(f"{path}: its name and header disagree, and its {chosen.source} is used.")
        return chosen
