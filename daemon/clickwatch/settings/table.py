"""The one reader of the tables that users type or save from a spreadsheet."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from clickwatch.values.errors import InputError

SAMPLE_LINES = 200
# Short lines and narrow cells cost far more time and memory than their bytes do.
LEAST_BYTES_PER_LINE, LONGEST_LINE = 40, 100_000

Rows = Iterator[tuple[int, list[str]]]  # the line number and stripped cells of each row that is not blank


@contextmanager
def open_table(
    path: Path,
    max_bytes: int,
    delimiters: str,
    is_expected: Callable[[list[str]], bool],
    clean_line: Callable[[str], str] = str,
    errors: str = "strict",
    multiline: bool = True,  # whether a quoted cell may run over several lines
) -> Iterator[tuple[Rows, str]]:
    """Gives a UTF-8 table's rows and its delimiter. An InputError raised while it is open is given the file's name.

    The delimiter is the one that yields the most expected rows. `csv.Sniffer` is misled by titles and decimal commas.
    """

    def rows(lines: list[str], delimiter: str) -> Rows:
        lines = [" ".join(line.split()) for line in lines] if delimiter == " " else lines
        for before, text in enumerate([lines] if multiline else ([line] for line in lines)):
            reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield before + reader.line_num, cells

    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise InputError(f"it is over {max_bytes >> 20} MiB")
        if max(data.count(b"\n"), data.count(b"\r")) > (most_lines := max_bytes // LEAST_BYTES_PER_LINE):
            raise InputError(f"it has over {most_lines:,} lines")
        lines = list(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors))
        if max(map(len, lines), default=0) > LONGEST_LINE:
            raise InputError(f"it has a line of over {LONGEST_LINE:,} characters")
        lines = list(map(clean_line, lines))
        sample = lines[:SAMPLE_LINES]
        delimiter = max(delimiters, key=lambda mark: sum(is_expected(cells) for _, cells in rows(sample, mark)))
        yield rows(lines, delimiter), delimiter
    except UnicodeDecodeError:
        raise InputError(f"{path}: save it as CSV in UTF-8") from None
    except (InputError, OSError, csv.Error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None
