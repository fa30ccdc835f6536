import sys
from typing import TYPE_CHECKING

import click

from clickwatch.cli.options import settings_options

if TYPE_CHECKING:
    from clickwatch.publish.client import Subscriber

SILENT_S = 5


@click.command("tail")
@click.argument("endpoint")
@click.option("--topic", "topics", multiple=True, metavar="PREFIX", help="Only topics that begin so; repeatable.")
@click.option("--since", type=click.IntRange(0, 2**62), metavar="SEQ", help="Start after this event; 0 gives all.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
@settings_options
def command(
    endpoint: str,
    topics: tuple[str, ...],
    since: int | None,
    as_json: bool,
    config: str | None,
    overrides: tuple[str, ...],
) -> None:
    """Print the events published at ENDPOINT, fetching any that were missed.

    Ranges that are no longer stored, a change of health and a daemon that falls silent are reported on standard error.
    `--topic status` prints the heartbeat itself.
    """
    from clickwatch.publish.client import Subscriber
    from clickwatch.settings.load import load_settings

    network = load_settings(config, overrides).network
    with_status = any(topic and "status".startswith(topic) for topic in topics)
    with Subscriber(endpoint, topics or "", since, status=True, network=network) as subscriber:
        try:
            _follow(subscriber, endpoint, as_json, with_status)
        except KeyboardInterrupt:
            return


def _follow(subscriber: "Subscriber", endpoint: str, as_json: bool, with_status: bool) -> None:
    from clickwatch.publish.client import NewStore
    from clickwatch.publish.describe import describe
    from clickwatch.store.jsonl import json_line
    from clickwatch.store.records import Gone

    since = subscriber.seq
    silent, healthy = False, as_json or None  # A person is shown the first status, so that a quiet sea shows something.
    while True:
        item = subscriber.receive(SILENT_S)
        if silent != (item is None):
            silent = item is None
            _note(f"no answer from {endpoint} (not running, or needs keys); waiting" if silent else "connected")
        if since and isinstance(item, dict) and item["topic"] == "status":
            if since > item["last_seq"]:
                _note(f"the store ends at seq {item['last_seq']}, before {since}: is it another store?")
            since = None
        if isinstance(item, Gone):
            _note(f"gone: {item.topic or 'all'} events from seq {item.first_seq} to {item.last_seq} are not stored")
        elif isinstance(item, NewStore):
            _note(f"another store now answers at {endpoint}; starting from its first event")
        elif item and (item["topic"] != "status" or with_status):
            sys.stdout.write(json_line(item).decode() if as_json else describe(item) + "\n")
            sys.stdout.flush()
        elif item and item["healthy"] != healthy:
            healthy = item["healthy"]
            _note(describe(item))


def _note(text: str) -> None:
    click.echo(text, err=True)
