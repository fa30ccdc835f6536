"""A person's own labels for some bins, from a table as spreadsheets save it."""

import re
from pathlib import Path

from clickwatch.settings.table import open_table
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.time import BIN_US, floor_to, parse_time

MAX_BYTES, MAX_LABELS = 20 * 2**20, 200
START_HEADINGS = ("start", "start_utc", "start_time", "start_us", "bin_start", "bin")
TIME_HEADINGS = (*START_HEADINGS, "time", "time_utc", "datetime", "utc")  # the earlier is preferred
LABEL_HEADINGS = ("label", "type", "click_type")


def read_own_labels(path: Path) -> dict[int, list[str]]:
    """The labels of each bin, by its start. A time anywhere in a bin stands for it."""
    bins: dict[int, dict[str, None]] = {}
    with open_table(path, MAX_BYTES, ",;\t|", lambda cells: bool(_columns(cells))) as (rows, _):
        heading = next((cells for _, cells in rows if _columns(cells)), [])
        if not heading:
            raise InputError("it needs the column headings `start` and `label`, and to be saved as CSV in UTF-8")
        columns = _columns(heading)
        for line, cells in rows:
            if any(cells[len(heading) :]):
                raise InputError(f"line {line} has more columns than the heading; give each label a row")
            time, label = (cells[column] if column < len(cells) else "" for column in columns)
            if label and cells != heading and not cells[0].startswith("#"):
                label = label.lower() if label.lower() in (UNKNOWN, NOISE) else label
                bins.setdefault(floor_to(_time_us(time, line), BIN_US), {})[label] = None
        if not 0 < len({label for labels in bins.values() for label in labels}) <= MAX_LABELS:
            raise InputError(f"it must hold from 1 to {MAX_LABELS} different labels")
    return {start_us: list(labels) for start_us, labels in bins.items()}


def _columns(cells: list[str]) -> list[int]:
    """The columns of the time and the label if this row is the heading, and otherwise none."""
    names = [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in cells]
    times, labels = ([name for name in known if name in names] for known in (TIME_HEADINGS, LABEL_HEADINGS))
    return [names.index(times[0]), names.index(labels[0])] if times and labels else []


def _time_us(text: str, line: int) -> int:
    if re.fullmatch(r"[0-9]{15,16}", text):  # microseconds, as events give them
        return int(text)
    try:
        if ":" not in text and "T" not in text:
            raise InputError(f"{text[:40]!r} needs a date and a time of day, like 2024-06-01T12:00:00Z")
        return parse_time(re.sub(r"\s*UTC$", "Z", text[:60]))
    except InputError as error:
        raise InputError(f"line {line}: {error}") from None
