"""`clickwatch log`."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from clickwatch.cli.options import DEFAULT_STORE
from clickwatch.values.events import Event
from clickwatch.values.time import format_time
from clickwatch.vessel import log

if TYPE_CHECKING:
    from clickwatch.results.selection import Selection

STATE, ACTION = (click.Choice(names, case_sensitive=False) for names in (("on", "off"), log.ACTIONS))

store_option = click.option(
    "--store", type=click.Path(path_type=Path), default=DEFAULT_STORE, show_default=True, help="The station's store."
)
by_option = click.option("--by", metavar="NAME", help="Who enters this, if not the user who is logged in.")
at_option = click.option("--at", metavar="TIME", help="When, such as 2024-06-01T12:00:00Z, if not now. UTC by default.")
note_option = click.option("--note", help="Free text.")
size_option = click.option("--group-size", type=int, help="How many animals were seen.")
number_argument = click.argument("number", type=int)


def entry_options(function: Callable) -> Callable:
    return note_option(at_option(by_option(store_option(function))))


@click.group("log")
def command() -> None:
    """Keep the operator's log: effort, sightings and operations. A daemon running on the store publishes them."""


@command.command()
@click.argument("state", type=STATE)
@click.option("--until", metavar="TIME", help="With `off` and --at: the end of a stretch that was forgotten.")
@entry_options
def effort(state: str, until: str | None, note: str | None, at: str | None, by: str | None, store: Path) -> None:
    """Go on or off effort. Listening goes on either way."""
    if until is None:
        _add(store, by, [log.effort_event(_when(at), state == "on", note)])
    elif state == "off" and at:
        _add(store, by, log.off_effort_events(_entries(store), _when(at), _when(until), note))
    else:
        raise click.UsageError("--until ends a stretch off effort: `effort off --at START --until END`")


@command.command()
@click.argument("species")
@size_option
@entry_options
def sighting(
    species: str, group_size: int | None, note: str | None, at: str | None, by: str | None, store: Path
) -> None:
    """Note a sighting, and see which types were heard then."""
    _add(store, by, [log.sighting_event(_when(at), species, group_size, note)])


@command.command()
@click.argument("action", type=ACTION)
@entry_options
def operation(action: str, note: str | None, at: str | None, by: str | None, store: Path) -> None:
    """Note what was done with the sound source."""
    _add(store, by, [log.operation_event(_when(at), action, note)])


@command.command()
@number_argument
@click.option("--at", metavar="TIME", help="When it really was.")
@click.option("--state", type=STATE, help="Of an effort mark.")
@click.option("--species", help="Of a sighting.")
@size_option
@click.option("--action", type=ACTION, help="Of an operation.")
@note_option
@by_option
@store_option
def correct(number: int, at: str | None, state: str | None, by: str | None, store: Path, **fields: Any) -> None:
    """Correct the entry that `show` gives this NUMBER. With no change, restore one that was withdrawn."""
    fields |= {"time_us": _when(at) if at else None, "on": state and state == "on"}
    changes = {name: value for name, value in fields.items() if value is not None}
    _add(store, by, [log.amendment_event(_entries(store, withdrawn=True), number, _when(None), changes)], number)


@command.command()
@number_argument
@by_option
@store_option
def withdraw(number: int, by: str | None, store: Path) -> None:
    """Withdraw the entry that `show` gives this NUMBER. It stays in the store, but counts nowhere."""
    entries = _entries(store, withdrawn=True)
    _add(store, by, [log.amendment_event(entries, number, _when(None), {}, withdrawn=True)], number)


@command.command()
@click.option("--withdrawn", is_flag=True, help="Also the entries that were withdrawn.")
@store_option
def show(withdrawn: bool, store: Path) -> None:
    """Print the log, with each sighting beside the types heard in its five-minute bin."""
    from clickwatch.results.survey import logbook

    click.echo("\n".join(map(_line, logbook(_whole(store), withdrawn))) or "The log is empty.")


def _when(at: str | None) -> int:
    return log.entry_time(at, time.time_ns() // 1000)


def _whole(store: Path) -> "Selection":
    from clickwatch.results.selection import Selection
    from clickwatch.store.reader import StoreReader

    return Selection(StoreReader(store))


def _entries(store: Path, withdrawn: bool = False) -> Sequence[Event]:
    from clickwatch.results.survey import log_entries

    return log_entries(_whole(store), withdrawn)


def _add(store: Path, author: str | None, events: Sequence[Event], amended: int | None = None) -> None:
    """Prints the entries that were added, or the one that was amended."""
    from clickwatch.results.survey import logbook
    from clickwatch.store.signed import append_signed

    numbers = {amended, *(event["seq"] for event in append_signed(store, events, author))}
    whole = _whole(store)
    for entry in _entries(store, withdrawn=True):
        if entry["seq"] in numbers:
            at_that_time = logbook(whole.between(entry["time_us"], entry["time_us"] + 1), withdrawn=True)
            click.echo(_line(next(each for each in at_that_time if each["seq"] == entry["seq"])))


def _line(entry: Event) -> str:
    if entry["topic"] == "effort":
        parts = ["on effort" if entry["on"] else "off effort"]
    elif entry["topic"] == "operation":
        parts = [entry["action"]]
    else:
        labels = entry["types_heard"]
        heard = "not listening" if labels is None else "heard " + (", ".join(labels) or "no type")
        parts = [entry["species"] + (f" ({entry['group_size']})" if entry["group_size"] else ""), heard]
    if entry["latitude"] is not None:
        parts.append(f"at {entry['latitude']:.4f}, {entry['longitude']:.4f}")
    origin = f"entry {entry['seq']}" + (f" by {entry['author']}" if entry["author"] else "")
    if entry["amended_us"]:
        change = "WITHDRAWN" if entry["withdrawn"] else "corrected"
        origin += f", {change} by {entry['amended_by']} at {format_time(entry['amended_us'])}"
    return f"{format_time(entry['time_us'])}  {'; '.join(filter(None, [*parts, entry['note']]))}  [{origin}]"
