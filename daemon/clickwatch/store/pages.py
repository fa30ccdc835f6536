"""Reading rows straight from the pages of a SQLite file that SQLite itself will not read.

SQLite reaches a row only through the file's header and the pages above it, so one bad page can hide a whole table.
Here each page is read on its own. The format is that of sqlite.org/fileformat2.html.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from clickwatch.store.database import BULK_PAGE_BYTES, LIVE_PAGE_BYTES

MAGIC = b"SQLite format 3\0"
TABLE_LEAF, INDEX_LEAF, INDEX_INTERIOR = 13, 10, 2
LOG_HEADER_BYTES, FRAME_HEADER_BYTES = 32, 24
INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}  # by serial type
CONSTANTS = {0: None, 8: 0, 9: 1}
SAMPLE_PAGES = 200  # read with each page size, when the header no longer tells it
USUAL_PAGE_BYTES = LIVE_PAGE_BYTES, BULK_PAGE_BYTES, 8192  # the last is of earlier releases' replays

Value = None | int | str | bytes
Row = tuple[int | None, list[Value]]  # the rowid, or None in an index or a table without one; and the columns


class _Malformed(Exception):
    """These bytes are not what they should be."""


class Pages:
    """The pages of a database, as its write-ahead log leaves them."""

    def __init__(self, database: BinaryIO, log: BinaryIO | None, page_bytes: int | None = None) -> None:
        self._database, self._log = database, log
        self.page_bytes = page_bytes or self._page_size()
        self.count = -(-os.fstat(database.fileno()).st_size // self.page_bytes)
        self._logged: dict[int, int] = {}  # where the log has each page's latest version
        if log:
            self._read_log(log)

    def rows(self, most_pages: int | None = None) -> Iterator[Row]:
        """Every row that is whole, of any table or index, in no order."""
        free = self._free_pages()
        for number in range(2, min(self.count, most_pages or self.count) + 1):  # the first holds only the schema
            page = self._page(number)
            if number in free or len(page) < self.page_bytes or page[0] not in (TABLE_LEAF, INDEX_LEAF, INDEX_INTERIOR):
                continue
            first = 12 if page[0] == INDEX_INTERIOR else 8
            for at in range(first, min(first + 2 * int.from_bytes(page[3:5]), len(page)), 2):
                with suppress(_Malformed, IndexError, UnicodeDecodeError):
                    yield self._cell(page, int.from_bytes(page[at : at + 2]))

    def _page_size(self) -> int:
        if (header := os.pread(self._database.fileno(), 18, 0)).startswith(MAGIC) and int.from_bytes(
            header[16:]
        ) >= 512:
            return int.from_bytes(header[16:])
        trials = (Pages(self._database, self._log, size) for size in USUAL_PAGE_BYTES)
        return max(trials, key=lambda pages: sum(1 for _ in pages.rows(SAMPLE_PAGES))).page_bytes

    def _read_log(self, log: BinaryIO) -> None:
        """A frame counts if it has the log's salt, and a commit follows it."""
        header, uncommitted = os.pread(log.fileno(), LOG_HEADER_BYTES, 0), {}
        if int.from_bytes(header[8:12]) != self.page_bytes:
            return
        step = FRAME_HEADER_BYTES + self.page_bytes
        for at in range(LOG_HEADER_BYTES, os.fstat(log.fileno()).st_size - step + 1, step):
            number, count, salt = struct.unpack(">II8s", os.pread(log.fileno(), 16, at))
            if salt == header[16:24]:
                uncommitted[number] = at + FRAME_HEADER_BYTES
                if count:
                    self._logged.update(uncommitted)
                    self.count, uncommitted = count, {}

    def _page(self, number: int) -> bytes:
        if self._log and number in self._logged:
            return os.pread(self._log.fileno(), self.page_bytes, self._logged[number])
        with suppress(OSError):  # a bad sector
            return os.pread(self._database.fileno(), self.page_bytes, (number - 1) * self.page_bytes)
        return b""

    def _free_pages(self) -> set[int]:
        """They still hold the rows that were deleted from them."""
        free, header = set[int](), self._page(1)
        trunk = int.from_bytes(header[32:36]) if header.startswith(MAGIC) else 0
        while trunk and trunk not in free and len(page := self._page(trunk)) == self.page_bytes:
            free.add(trunk)
            trunk, count, *leaves = struct.unpack(f">{len(page) // 4}I", page)
            if count <= len(leaves):
                free.update(leaves[:count])
        return free

    def _cell(self, page: bytes, at: int) -> Row:
        size, at = _varint(page, at + 4 * (page[0] == INDEX_INTERIOR))
        rowid = None
        if page[0] == TABLE_LEAF:
            rowid, at = _varint(page, at)
            rowid -= 2**64 * (rowid >= 2**63)
        usable = self.page_bytes
        most = usable - 35 if page[0] == TABLE_LEAF else (usable - 12) * 64 // 255 - 23
        if size <= most:
            return rowid, _columns(page[at : at + size])
        least = (usable - 12) * 32 // 255 - 23
        local = fitted if (fitted := least + (size - least) % (usable - 4)) <= most else least
        body, following, seen = bytearray(page[at : at + local]), page[at + local : at + local + 4], set[int]()
        while len(body) < size:
            number = int.from_bytes(following)
            if not 1 < number <= self.count or number in seen or not any(page := self._page(number)):
                raise _Malformed
            seen.add(number)
            following = page[:4]
            body += page[4 : 4 + size - len(body)]
        if any(following):
            raise _Malformed
        return rowid, _columns(bytes(body))


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    return value << 8 | data[at + 8], at + 9


def _columns(record: bytes) -> list[Value]:
    header_end, at = _varint(record, 0)
    start, columns = header_end, list[Value]()
    while at < header_end:
        kind, at = _varint(record, at)
        if kind in CONSTANTS:
            columns.append(CONSTANTS[kind])
            continue
        if kind < 12 and kind not in INTEGER_BYTES:  # a store has no floating-point column
            raise _Malformed
        end = start + INTEGER_BYTES.get(kind, (kind - 12) // 2)
        data, start = record[start:end], end
        columns.append(int.from_bytes(data, signed=True) if kind < 12 else data.decode() if kind % 2 else data)
    if start != len(record):
        raise _Malformed
    return columns
