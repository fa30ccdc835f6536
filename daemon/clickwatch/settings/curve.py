"""A calibration curve in a text file: a HARP `.tf`, or a table as spreadsheets save it."""

import re
from pathlib import Path

from clickwatch.settings.table import open_table
from clickwatch.values.errors import InputError

MAX_BYTES = 4 * 2**20
NUMBER = re.compile(r"[+-]?(\d+([.,' ]\d{3})*([.,]\d+|\.)?|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
FREQUENCY, LEVEL = re.compile(r"freq|hz", re.IGNORECASE), re.compile(r"db|sens|level|cal|scale", re.IGNORECASE)
LEAST_TOP_HZ = 2_000  # a curve that ends lower must be in kHz

Rows = dict[int, list[str]]  # by line number


def read_curve(path: Path) -> list[tuple[float, float]]:
    """Points of (Hz, dB) by rising frequency. Only numbers are kept, so a unit in another encoding does no harm."""
    with open_table(path, MAX_BYTES, ";\t| ,", _is_data, _clean_line, "replace", multiline=False) as (rows, mark):
        return _points(dict(rows), mark)


def _points(rows: Rows, delimiter: str) -> list[tuple[float, float]]:
    numbered = [line for line, cells in rows.items() if _is_data(cells)]
    if len(numbered) < 2:
        raise InputError("it needs two or more rows of frequency and dB, saved as UTF-8 text")
    if delimiter == "\t" and all(sum(map(bool, rows[line])) == 2 for line in numbered):  # tabs that only align
        rows = {line: list(filter(None, cells)) for line, cells in rows.items()}
    above = [cells for line, cells in rows.items() if line < numbered[0]]
    hz_column, db_column, unit_hz = _columns(above, rows[numbered[0]], delimiter)
    pairs = {}
    for line, cells in rows.items():
        pair = [cells[column] if column < len(cells) else "" for column in (hz_column, db_column)]
        if all(map(NUMBER.fullmatch, pair)):
            pairs[line] = pair
        elif NUMBER.fullmatch(pair[0]) or (NUMBER.fullmatch(pair[1]) and numbered[0] <= line <= numbered[-1]):
            raise InputError(f"line {line} should hold a frequency and a level: {delimiter.join(cells)[:60]!r}")
        if _is_data(cells) and any(cells[len(rows[numbered[0]]) :]):
            raise InputError(f"line {line} has more columns than line {numbered[0]}")
    mark = _decimal_mark(pairs)
    points: dict[float, float] = {}
    for hz, db in pairs.values():
        points.setdefault(_number(hz, mark) * unit_hz, _number(db, mark))
    if min(points) < 0:
        raise InputError("a frequency is negative; the frequency comes first, then the level")
    if max(points) < LEAST_TOP_HZ:
        raise InputError(f"it ends at {max(points):g} Hz; if those are kHz, head the columns `kHz,dB`")
    return sorted(points.items())


def _clean_line(line: str) -> str:
    """Plain spaces and minus signs, and no comment unless it is the heading."""
    line = re.sub(r"[^\S\t]", " ", line).replace("−", "-").replace("–", "-")
    line = re.sub(r"(?<=\d;) ?G:", "", line)  # RTSys writes 5000;G:-181.39
    return line.lstrip("#% ") if FREQUENCY.search(line) and not re.search(r"\d\d", line) else line.split("#")[0]


def _is_data(cells: list[str]) -> bool:
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
    return numbers >= 2 and 2 * numbers >= sum(map(bool, cells))


def _columns(above: list[list[str]], first: list[str], delimiter: str) -> tuple[int, int, int]:
    """Which column holds frequencies, which levels, and the unit of frequency in Hz."""
    numeric = [column for column, cell in enumerate(first) if NUMBER.fullmatch(cell)]
    heading = next((cells for cells in reversed(above) if any(map(FREQUENCY.search, cells))), [])
    unit_hz = 1000 if re.search("khz", " ".join(heading), re.IGNORECASE) else 1
    named = dict(enumerate(heading)) if delimiter != " " or len(heading) == len(first) else {}
    hz_column = next((column for column in numeric if FREQUENCY.search(named.get(column, ""))), numeric[0])
    levels = [column for column in numeric if column != hz_column]
    if len(levels) > 1:
        levels = [column for column in levels if LEVEL.search(named.get(column, ""))]
    if len(levels) != 1:
        raise InputError(f"it has {len(numeric)} columns of numbers; keep frequency and dB, or head them `Hz` and `dB`")
    return hz_column, levels[0], unit_hz


def _decimal_mark(pairs: Rows) -> str:
    """The point or the comma, judged from the numbers that can be read in only one way."""
    marks, doubt = set(), None
    for line, pair in pairs.items():
        for column, cell in enumerate(pair):
            found = re.findall("[.,]", cell)
            if column == 0 and MAYBE_THOUSANDS.fullmatch(cell):  # no level reaches a thousand
                doubt = doubt or f"line {line}: {cell} could be thousands or a fraction; write it without a separator"
            elif found and found.count(found[-1]) == 1:
                marks.add(found[-1])
                if len(marks) > 1:
                    raise InputError(f"line {line}: decimal points and decimal commas are mixed")
    if doubt and not marks:
        raise InputError(doubt)
    return marks.pop() if marks else ""


def _number(cell: str, mark: str) -> float:
    return float(re.sub("[.,' ]", lambda found: "." if found[0] == mark else "", cell))
