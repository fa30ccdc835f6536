"""On shore: digests as the rows of a table, with a row for each that has not arrived."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from clickwatch.forward.digest import FIRST_BYTE, STEPS_PER_DEGREE, Activity, AlarmStep, Digest, Hour, unpack, unwrapped
from clickwatch.values.clicks import GROUPS
from clickwatch.values.time import SECOND_US, to_datetime

COLUMNS = (
    *("station", "series", "number", "time", "kind", "group", "label", "minutes", "max_animals", "at_least"),
    *("audible_minutes", "effort_s", "masked_s", "noise_db", "latitude", "longitude", "free_mb", "note"),
)
Row = dict[str, Any]


def read_digests(data: bytes) -> Iterator[Digest]:
    """From a modem's bytes, or from lines of hexadecimal or of the JSON that HTTP and MQTT carry. Raises ValueError."""
    if data.startswith(FIRST_BYTE):
        yield from unpack(data)
        return
    for number, line in enumerate(data.decode("utf-8-sig", "replace").splitlines(), 1):
        try:
            yield from unpack(_line_bytes(line.strip()))
        except (ValueError, TypeError, KeyError, RecursionError):
            raise ValueError(f"line {number} is damaged, or is not a digest") from None


def _line_bytes(line: str) -> bytes:
    if not line.startswith(("{", "[")):
        return bytes.fromhex(line)
    events = json.loads(line if line.startswith("[") else f"[{line}]")
    return b"".join(unwrapped(event) for event in events if event["topic"] == "digest")


def rows(digests: Iterable[Digest]) -> Iterator[Row]:
    """In order of making, and each once however often it arrived."""
    unique = {(digest.series, digest.number, digest.time_s): digest for digest in digests}
    for series, keys in groupby(sorted(unique), lambda key: key[0]):
        run = [unique[key] for key in keys]
        names = {"station": run[-1].station, "series": f"{series:04x}"}
        for before, digest in zip([0, *(each.number for each in run)], run, strict=False):
            if digest.number > before + 1:
                first, last = before + 1, digest.number - 1
                note = f"number {first}" if first == last else f"numbers {first} to {last}"
                yield names | {"number": first, "kind": "missing", "note": note}
            content = digest.content
            parts = _hour_rows(content) if isinstance(content, Hour) else [_alarm_row(content)]
            yield from (names | _when_and_where(digest) | part for part in parts)


def _when_and_where(digest: Digest) -> Row:
    place = zip(("latitude", "longitude"), digest.position or (), strict=False)
    time = f"{to_datetime(digest.time_s * SECOND_US):%Y-%m-%dT%H:%M:%SZ}"
    return {"number": digest.number, "time": time, **{name: steps / STEPS_PER_DEGREE for name, steps in place}}


def _hour_rows(hour: Hour) -> list[Row]:
    left_out = hour.types_left_out and f"{hour.types_left_out} more types did not fit"
    shared = {name: getattr(hour, name) for name in ("effort_s", "masked_s", "noise_db", "free_mb")}
    shared |= {"kind": "hour", "note": "; ".join(filter(None, (hour.problem, left_out or None)))}
    groups = [
        # A group that could not have been heard has no figures, so that it does not read as absent.
        {"group": group, "audible_minutes": audible} | (_figures(presence) if audible or presence.minutes else {})
        for group, audible, presence in zip(GROUPS, hour.audible_minutes, hour.groups, strict=False)
    ]
    types = [{"label": label} | _figures(presence) for label, presence in hour.types.items()]
    return [shared | row for row in (*groups, *types)]


def _figures(presence: Activity) -> Row:
    return {"minutes": presence.minutes, "max_animals": abs(presence.max_animals), "at_least": presence.max_animals < 0}


def _alarm_row(step: AlarmStep) -> Row:
    subject = {"group": {"group": step.subject}, "type": {"label": step.subject}}.get(step.kind, {})
    note = f"input: {step.cause}" if step.kind == "input" else None
    return {
        "kind": f"alarm {step.state}",
        "note": "; ".join(filter(None, (note, "all clear" if step.all_clear else None))),
        **subject,
    }
