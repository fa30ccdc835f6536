"""`clickwatch log`."""

import time
from pathlib import Path

import click

from clickwatch.cli.options import DEFAULT_STORE
from clickwatch.values.events import Event
from clickwatch.values.time import format_time
from clickwatch.vessel.log import effort_event, entry_time, sighting_event

store_option = click.option(
    "--store", type=click.Path(path_type=Path), default=DEFAULT_STORE, show_default=True, help="The station's store."
)
at_option = click.option("--at", metavar="TIME", help="When, such as 2024-06-01T12:00:00Z, if not now. UTC by default.")
note_option = click.option("--note", help="Free text.")


@click.group("log")
def command() -> None:
    """Mark effort and note sightings. A daemon running on the store publishes them."""


@command.command()
@click.argument("state", type=click.Choice(["on", "off"], case_sensitive=False))
@note_option
@at_option
@store_option
def effort(state: str, note: str | None, at: str | None, store: Path) -> None:
    """Go on or off effort. Listening goes on either way."""
    _add(store, effort_event(_when(at), state == "on", note))


@command.command()
@click.argument("species")
@click.option("--group-size", type=int, help="How many animals were seen.")
@note_option
@at_option
@store_option
def sighting(species: str, group_size: int | None, note: str | None, at: str | None, store: Path) -> None:
    """Note a sighting, and see which types were heard then."""
    _add(store, sighting_event(_when(at), species, group_size, note))


@command.command()
@store_option
def show(store: Path) -> None:
    """Print the log, with each sighting beside the types heard in its five-minute bin."""
    click.echo("\n".join(_lines(store)) or "The log is empty.")


def _when(at: str | None) -> int:
    return entry_time(at, time.time_ns() // 1000)


def _add(store: Path, event: Event) -> None:
    from clickwatch.store.writer import append_events

    append_events(store, [event])
    click.echo(_lines(store, event["time_us"], event["time_us"] + 1)[-1])


def _lines(store: Path, *span_us: int) -> list[str]:
    from clickwatch.results.selection import Selection
    from clickwatch.results.survey import logbook
    from clickwatch.store.reader import StoreReader

    return [_line(entry) for entry in logbook(Selection(StoreReader(store)).between(*span_us))]


def _line(entry: Event) -> str:
    if entry["topic"] == "effort":
        parts = ["on effort" if entry["on"] else "off effort"]
    else:
        labels = entry["types_heard"]
        heard = "not listening" if labels is None else "heard " + (", ".join(labels) or "no type")
        parts = [entry["species"] + (f" ({entry['group_size']})" if entry["group_size"] else ""), heard]
    if entry["latitude"] is not None:
        parts.append(f"at {entry['latitude']:.4f}, {entry['longitude']:.4f}")
    return f"{format_time(entry['time_us'])}  " + "; ".join(filter(None, [*parts, entry["note"]]))
