"""A person's own labels for some bins, from a table as spreadsheets save it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from clickwatch.settings.table import open_table
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.time import BIN_US, floor_to, parse_time

MAX_BYTES, MAX_LABELS = 20 * 2**20, 200
START_HEADINGS = ("start", "start_utc", "start_time", "start_us", "bin_start", "bin")
TIME_HEADINGS = (*START_HEADINGS, "time", "time_utc", "datetime", "utc")  # the earlier is preferred
LABEL_HEADINGS = ("label", "type", "click_type")
DATE_FORMS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d")
YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}")
DATE_AND_CLOCK = re.compile(
    r"(?P<date>.+?)[,\sT]+(?P<hour>\d\d?)(?P<minutes>:[\d:.,]+)\s*(?P<half>[AP]M)?\s*(?P<zone>.*)", re.IGNORECASE
)


def read_own_labels(path: Path) -> dict[int, list[str]]:
    """The labels of each bin, by its start. A time anywhere in a bin stands for it."""
    labelled: list[tuple[int, str, str]] = []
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
                if re.search(r"[\x00-\x1f\x7f]", label):
                    raise InputError(f"line {line}: the label {label[:40]!r} holds a character that cannot be printed")
                labelled.append((line, time[:60], label))
        day_first = _is_day_first(time for _, time, _ in labelled)
        bins: dict[int, dict[str, None]] = {}
        for line, time, label in labelled:
            bins.setdefault(floor_to(_time_us(time, line, day_first), BIN_US), {})[label] = None
        if not 0 < len({label for labels in bins.values() for label in labels}) <= MAX_LABELS:
            raise InputError(f"it must hold from 1 to {MAX_LABELS} different labels")
    return {start_us: list(labels) for start_us, labels in bins.items()}


def _columns(cells: list[str]) -> list[int]:
    """The columns of the time and the label if this row is the heading, and otherwise none."""
    names = [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in cells]
    times, labels = ([name for name in known if name in names] for known in (TIME_HEADINGS, LABEL_HEADINGS))
    return [names.index(times[0]), names.index(labels[0])] if times and labels else []


def _is_day_first(times: Iterable[str]) -> bool | None:
    """The order of dates like 01/06/2024, if the file shows it by a number over 12."""
    pairs = [(int(match[1]), int(match[2])) for time in times if (match := YEAR_LAST.match(time))]
    orders = {one > other for one, other in pairs if max(one, other) > 12}
    return orders.pop() if len(orders) == 1 else None


@lru_cache(maxsize=1024)
def _iso_date(text: str, day_first: bool | None) -> str:
    words = " ".join(re.findall(r"\d+|[^\W\d]+", text))
    numeric = [form for form, first in (("%d %m %Y", True), ("%m %d %Y", False)) if day_first in (first, None)]
    readings = set()
    for form in (*DATE_FORMS, *numeric):
        with suppress(ValueError):
            readings.add(datetime.strptime(words, form).date().isoformat())  # noqa: DTZ007 (only its date is used)
    if len(readings) > 1:
        raise InputError(f"{text} could be {' or '.join(sorted(readings))}; write the year first")
    return readings.pop() if readings else text


def _time_us(text: str, line: int, day_first: bool | None) -> int:
    if re.fullmatch(r"[0-9]{15,16}", text):  # microseconds, as events give them
        return int(text)
    try:
        if ":" not in text and "T" not in text:
            raise InputError(f"{text[:40]!r} needs a date and a time of day, like 2024-06-01T12:00:00Z")
        if not (parts := DATE_AND_CLOCK.fullmatch(text)):
            return parse_time(text)
        hour = int(parts["hour"])
        if parts["half"] and 1 <= hour <= 12:
            hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
        return parse_time(f"{_iso_date(parts['date'], day_first)} {hour:02}{parts['minutes']}{parts['zone']}")
    except InputError as error:
        raise InputError(f"line {line}: {error}") from None
