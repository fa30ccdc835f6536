"""The operator's log, with what the store knows of each moment. Entries may be made before that is known."""

from clickwatch.exports.bins import type_rows
from clickwatch.exports.selection import Selection
from clickwatch.values.events import Event
from clickwatch.values.time import BIN_US
from clickwatch.vessel.log import types_heard
from clickwatch.vessel.survey import POSITION_US


def logbook(selection: Selection) -> list[Event]:
    """`effort` and `sighting` events in time order, with `latitude` and `longitude`, and sightings' `types_heard`.

    Those are the current labels in the sighting's bin, or null when none of it was listened to.
    """
    fixed = selection.reader.settings().get("position", {})
    entries = list(selection.events("effort", "sighting"))
    heard = selection.reader.heard() if entries else []
    for entry in entries:
        time_us = entry["time_us"]
        near = selection.everything(time_us - POSITION_US, time_us + POSITION_US).events("position")
        place = min(near, key=lambda position: abs(position["time_us"] - time_us), default=fixed)
        entry |= {"latitude": place.get("latitude"), "longitude": place.get("longitude")}
        if entry["topic"] == "sighting":
            here = selection.everything(time_us, time_us + 1).widened(BIN_US)
            labels = types_heard(list(type_rows(here)), here.events("type."))
            entry["types_heard"] = labels if labels or any(here.overlaps(*span) for span in heard) else None
    return entries
