import os
import signal
import threading
from contextlib import suppress
from pathlib import Path

import click

from clickwatch.cli.options import DEFAULT_PUBLISH, DEFAULT_STORE, settings_options

TOKEN_VARIABLE = "CLICKWATCH_DASHBOARD_TOKEN"  # not an option, which every user of the machine could read


@click.command("dashboard")
@click.argument("endpoints", nargs=-1, metavar="[ENDPOINT]...")
@click.option(
    "--store",
    "stores",
    multiple=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="A store, for history and review; repeatable.",
)
@click.option("--port", type=click.IntRange(0, 65_535), default=8050, show_default=True, help="0 takes any free one.")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help=f"Address to serve on. Beyond loopback, reading needs the token too: a new one, or ${TOKEN_VARIABLE}.",
)
@settings_options
def command(
    endpoints: tuple[str, ...],
    stores: tuple[Path, ...],
    port: int,
    host: str,
    config: str | None,
    overrides: tuple[str, ...],
) -> None:
    """Serve a page that shows each ENDPOINT live, and each store's history.

    With neither, it shows what `clickwatch run` makes by default: tcp://127.0.0.1:5556 and ./clickwatch-store.
    """
    from clickwatch.settings.load import load_settings
    from clickwatch.web.server import serving

    if not endpoints and not stores:
        endpoints, stores = (DEFAULT_PUBLISH,), (DEFAULT_STORE,)
    network, token = load_settings(config, overrides).network, os.environ.get(TOKEN_VARIABLE)
    token_file = Path(click.get_app_dir("clickwatch"), "dashboard-token")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        serving(endpoints, stores, host=host, port=port, token=token, token_file=token_file, network=network) as url,
    ):
        click.echo(f"Open {url} (Ctrl-C stops)")
        threading.Event().wait()
