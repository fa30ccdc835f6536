import json
import sys
import time
from collections.abc import Iterator

import click

from clickwatch.cli.options import DEFAULT_PUBLISH, settings_options
from clickwatch.values.errors import InputError
from clickwatch.values.events import Event
from clickwatch.values.time import format_time


@click.command("status")
@click.argument("endpoint", default=DEFAULT_PUBLISH)
@click.option("--json", "as_json", is_flag=True, help="Print the status event itself.")
@click.option("--timeout", type=click.FloatRange(0.1, 3600), default=5, show_default=True, help="Seconds to wait.")
@settings_options
def command(endpoint: str, as_json: bool, timeout: float, config: str | None, overrides: tuple[str, ...]) -> None:
    """Show the health of the daemon that publishes at ENDPOINT (tcp://127.0.0.1:5556 if none is given).

    The exit status is 0 only if it answers and is healthy.
    """
    from clickwatch.publish.client import Subscriber
    from clickwatch.settings.load import load_settings

    deadline = time.monotonic() + timeout
    with Subscriber(endpoint, "status", status=True, network=load_settings(config, overrides).network) as subscriber:
        while not isinstance(status := subscriber.receive(max(deadline - time.monotonic(), 0.1)), dict):
            if time.monotonic() > deadline:
                raise InputError(f"no status from {endpoint} in {timeout:g} s; is `clickwatch run` publishing there?")
    if as_json:
        click.echo(json.dumps(status))
    else:
        for name, text in _rows(status):
            click.echo(f"{name:<12}{''.join(c for c in text if c.isprintable())}")
    sys.exit(0 if status["healthy"] else 1)


def _rows(status: Event) -> Iterator[tuple[str, str]]:
    from clickwatch.audio.quality import Channel

    yield "station", status["station"]
    yield "health", "healthy" if status["healthy"] else "UNHEALTHY"
    for problem in status["problems"]:
        yield "problem", problem
    heard_until_us = status["heard_until_us"]
    yield "last heard", format_time(heard_until_us) if heard_until_us else "never"
    if status.get("channels"):
        yield "rate", f"{status['rate']} Hz"
        for number, channel in enumerate(status["channels"]):
            yield f"channel {number}", str(Channel(**channel))
    if status.get("noise_db") is not None:
        unit = status["level_reference"]
        yield "noise floor", f"{status['noise_db']} {unit}; clicks are heard from {status['threshold_db']} {unit}"
    if status.get("lag_s") is not None:
        yield "lag", f"{status['lag_s']:.2f} s"
    if "drops" in status:
        yield "drops", f"{status['drops']} ({status['dropped_s']:.1f} s), {status['bad_messages']} bad messages"
    if gps := status.get("gps"):
        yield "gps", _gps(gps)
    disk = status["disk"]
    yield "disk", f"store {disk['store_bytes'] / 1e6:,.1f} MB, {disk['free_bytes'] / 1e9:,.1f} GB free"
    yield "events", f"{status['last_seq']:,}"


def _gps(gps: Event) -> str:
    state = {True: "fix", False: "no fix", None: "from a log"}[gps.get("fix")]
    ahead_s = gps.get("clock_ahead_s")
    clock = None if ahead_s is None else f"this machine's clock is {ahead_s:+.1f} s from it"
    return "; ".join(filter(None, [state, gps.get("error"), f"{gps['bad_sentences']} bad sentences", clock]))
