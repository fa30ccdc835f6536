"""A person's own labels for some bins, from a table as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.time import BIN_US, floor_to, parse_time

MAX_BYTES = 20_000_000
MAX_LABELS = 200
HEADING_LINES = 50
TIME_HEADINGS = (
    "start",
    "start_utc",
    "start_time",
    "start_us",
    "bin_start",
    "bin",
    "time",
    "time_utc",
    "datetime",
    "utc",
)
LABEL_HEADINGS = ("label", "type", "click_type")


def read_own_labels(path: Path) -> dict[int, list[str]]:
    """The labels of each bin, by its start. A time anywhere in a bin stands for it."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: a file of labels is at most {MAX_BYTES // 10**6} MB")
    bins: dict[int, dict[str, None]] = {}
    try:
        for line, time, label in _rows(content.decode("utf-8-sig")):
            if label:
                label = label.lower() if label.lower() in (UNKNOWN, NOISE) else label
                bins.setdefault(floor_to(_time_us(time, line), BIN_US), {})[label] = None
    except UnicodeDecodeError:
        raise InputError(f"{path}: save it as CSV in UTF-8") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    if not 0 < len({label for labels in bins.values() for label in labels}) <= MAX_LABELS:
        raise InputError(f"{path}: it must hold from 1 to {MAX_LABELS} different labels")
    return {start_us: list(labels) for start_us, labels in bins.items()}


def _rows(text: str) -> Iterator[tuple[int, str, str]]:
    for delimiter in ",;\t|":
        table = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        for heading in table:
            names = [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in heading]
            times, labels = (
                [names.index(name) for name in known if name in names] for known in (TIME_HEADINGS, LABEL_HEADINGS)
            )
            if times and labels:
                for row in table:
                    cells = [cell.strip() for cell in row] + [""] * len(heading)
                    if any(cells[len(heading) :]):
                        raise InputError(
                            f"line {table.line_num} has more columns than the heading; give each label a row"
                        )
                    if row != heading and not cells[0].startswith("#"):
                        yield table.line_num, cells[times[0]], cells[labels[0]]
                return
            if table.line_num > HEADING_LINES:
                break
    raise InputError("it needs the column headings `start` and `label`, and to be saved as CSV in UTF-8")


def _time_us(text: str, line: int) -> int:
    if re.fullmatch(r"[0-9]{15,16}", text):  # microseconds, as events give them
        return int(text)
    try:
        if ":" not in text and "T" not in text:
            raise InputError(f"{text[:40]!r} needs a date and a time of day, like 2024-06-01T12:00:00Z")
        return parse_time(re.sub(r"\s*UTC$", "Z", text[:60]))
    except InputError as error:
        raise InputError(f"line {line}: {error}") from None
