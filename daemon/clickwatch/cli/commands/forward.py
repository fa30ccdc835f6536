import os
import signal
from contextlib import closing, suppress
from pathlib import Path

import click

from clickwatch.cli.options import settings_options
from clickwatch.values.errors import InputError

PREFIX = "CLICKWATCH_FORWARD_"  # secrets come from the environment, as every user of a machine can read an option
A_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("forward")
@click.argument("endpoint")
@click.option(
    "--to",
    required=True,
    envvar=f"{PREFIX}TO",
    show_envvar=True,
    metavar="URL",
    help="https://, http://, mqtts:// or mqtt://; with --digest also file:FOLDER or exec:COMMAND.",
)
@click.option("--topic", "topics", multiple=True, metavar="PREFIX", help="Only topics that begin so; repeatable.")
@click.option("--digest", is_flag=True, help="Send each hour and each alarm in at most 340 bytes, in place of events.")
@click.option("--state", required=True, type=click.Path(path_type=Path), help="File that keeps the place.")
@click.option("--from-now", is_flag=True, help="With a new --state, leave out what is already stored.")
@click.option("--ca-file", type=A_FILE, help="Trust this authority, in place of the system's.")
@click.option("--certificate", type=A_FILE, help="PEM file with this station's certificate and key.")
@settings_options
def command(
    endpoint: str,
    to: str,
    topics: tuple[str, ...],
    digest: bool,
    state: Path,
    from_now: bool,
    ca_file: Path | None,
    certificate: Path | None,
    config: str | None,
    overrides: tuple[str, ...],
) -> None:
    """Send the events published at ENDPOINT to a server, at least once and in order.

    Credentials are taken from $CLICKWATCH_FORWARD_TOKEN, or $CLICKWATCH_FORWARD_USER and $CLICKWATCH_FORWARD_PASSWORD.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    import sqlite3

    from clickwatch.forward.address import open_destination
    from clickwatch.forward.destination import Credentials
    from clickwatch.forward.loop import Collector, forward
    from clickwatch.forward.outbox import Outbox
    from clickwatch.service.process import start_log
    from clickwatch.settings.load import load_settings

    _check_topics(topics, digest)
    start_log()
    network = load_settings(config, overrides).network
    credentials = Credentials(_secret("USER"), _secret("PASSWORD"), _secret("TOKEN"), ca_file, certificate)
    destination = open_destination(to, credentials, digest, network.insecure)
    state = state.expanduser() / "forward.state" if state.expanduser().is_dir() else state.expanduser()
    try:
        with suppress(KeyboardInterrupt), closing(Outbox(state)) as outbox:
            collector = Collector(endpoint, None if digest else topics, outbox, from_now, network)
            click.echo(f"Forwarding to {destination.name} (Ctrl-C stops)", err=True)
            forward(collector, outbox, destination)
    except sqlite3.DatabaseError as error:
        cause = "another `forward` is using it" if error.sqlite_errorname == "SQLITE_BUSY" else error
        raise InputError(f"cannot keep the place in {state}: {cause}") from None


def _secret(name: str) -> str | None:
    value = os.environ.get(PREFIX + name, "").rstrip("\r\n")
    if not value.isprintable() or (name == "TOKEN" and not value.isascii()):
        raise InputError(f"{PREFIX}{name} holds a character that cannot be sent")
    return value or None


def _check_topics(topics: tuple[str, ...], digest: bool) -> None:
    """A mistyped topic would be a silent link."""
    from clickwatch.values.events import TOPICS

    if digest and topics:
        raise InputError("give --digest or --topic, not both")
    for prefix in topics:
        if not any(name.startswith(prefix) or (name.endswith(".") and prefix.startswith(name)) for name in TOPICS):
            raise InputError(f"no topic begins with {prefix!r}; there are {', '.join(sorted(TOPICS))}")
