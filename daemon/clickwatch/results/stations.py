"""Any number of stores, as one selection for each station."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from clickwatch.results.doubts import doubt_notes
from clickwatch.results.selection import Selection
from clickwatch.store.joined import JoinedReader, shared_time
from clickwatch.store.reader import StoreReader
from clickwatch.store.set_aside import present_store, station_stores
from clickwatch.values.clicks import Clicks
from clickwatch.values.errors import InputError

Stores = str | Path | Iterable[str | Path]


def open_stores(stores: Stores) -> list[StoreReader]:
    """With what was salvaged from the damaged stores that they replaced. A folder that is given twice is read once."""
    folders = [Path(store).expanduser() for store in ([stores] if isinstance(stores, str | Path) else stores)]
    if not folders:
        raise InputError("no store was given")
    folders = [each for folder in folders for each in station_stores(folder)]
    return [StoreReader(folder) for folder in {folder.resolve(): folder for folder in folders}.values()]


def select(
    readers: Sequence[StoreReader], start_us: int | None = None, end_us: int | None = None, types: Iterable[str] = ()
) -> list[Selection]:
    """Stores with one station name are one record, unless they heard different audio at the same time.

    That happens when several recorders keep the default name. Each is then a station, named after its folder.
    """
    by_name: dict[str, list[StoreReader]] = {}
    named = {reader.folder: reader.settings().get("station", reader.folder.name) for reader in readers}
    for reader in readers:  # a salvaged store may have lost its settings
        by_name.setdefault(named.get(present_store(reader.folder), named[reader.folder]), []).append(reader)
    selections, labels = [], list(types)
    for name, alike in by_name.items():
        if any(_different_recorders(*pair) for pair in combinations(alike, 2)):
            names = [reader.folder.resolve().name for reader in alike]
            for reader, folder in zip(alike, names, strict=True):
                selections.append(Selection(reader, start_us, end_us, labels))
                selections[-1].station = f"{name} ({folder if names.count(folder) == 1 else reader.folder})"
        else:
            selections.append(Selection(alike[0] if len(alike) == 1 else JoinedReader(alike), start_us, end_us, labels))
    return selections


def _different_recorders(one: StoreReader, other: StoreReader) -> bool:
    """A backup keeps its store's original id. Audio that was processed twice has the same files, or the same clicks."""
    shared = shared_time(one.heard(), other.heard())
    salvaged = present_store(one.folder) == present_store(other.folder)
    if not shared or salvaged or one.original_id == other.original_id:
        return False
    files = [{(file.start_us, file.fingerprint) for file in reader.files()} for reader in (one, other)]
    batches = [next(reader.clicks(*shared[0]), Clicks.empty()) for reader in (one, other)]
    same_clicks = np.isin(batches[0].time_us, batches[1].time_us)
    return not (files[0] & files[1] or (len(same_clicks) and same_clicks.mean() > 0.5))


def cautions(selections: Sequence[Selection], labels: Iterable[str] = ()) -> list[str]:
    """Why there may be less here than the user expects."""
    notes = ((each.station, note) for each in selections for note in (*each.cautions(labels), *doubt_notes(each)))
    return [f"{station}: {note}" if len(selections) > 1 else note for station, note in notes]
