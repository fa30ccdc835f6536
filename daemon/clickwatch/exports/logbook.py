"""The operator's log, with what the store knows of each moment. Entries may be made before that is known."""

from clickwatch.store.reader import StoreReader
from clickwatch.values.events import Event
from clickwatch.values.time import BIN_US, floor_to
from clickwatch.vessel.log import types_heard
from clickwatch.vessel.survey import POSITION_US


def logbook(store: StoreReader, start_us: int | None = None, end_us: int | None = None) -> list[Event]:
    """`effort` and `sighting` events in time order, with `latitude` and `longitude`, and sightings' `types_heard`.

    That is null when nothing was listened to in the sighting's bin.
    """
    fixed = store.settings().get("position", {})
    entries = list(store.events(("effort", "sighting"), start_us=start_us, end_us=end_us))
    heard = store.heard() if entries else []
    for entry in entries:
        time_us = entry["time_us"]
        near = store.events("position", start_us=time_us - POSITION_US, end_us=time_us + POSITION_US)
        place = min(near, key=lambda position: abs(position["time_us"] - time_us), default=fixed)
        entry |= {"latitude": place.get("latitude"), "longitude": place.get("longitude")}
        if entry["topic"] == "sighting":
            bin_us = floor_to(time_us, BIN_US)
            labels = types_heard(time_us, store.events("type.", start_us=bin_us, end_us=bin_us + BIN_US))
            listened = any(first < bin_us + BIN_US and last > bin_us for first, last in heard)
            entry["types_heard"] = labels if labels or listened else None
    return sorted(entries, key=lambda entry: entry["time_us"])
