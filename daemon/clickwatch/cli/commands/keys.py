import os
from pathlib import Path

import click

from clickwatch.values.errors import InputError


@click.command("keys")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--client", "clients", multiple=True, metavar="NAME", help="Make keys for this client; repeatable.")
def command(folder: Path, clients: tuple[str, ...]) -> None:
    """Make the keys that let other machines connect.

    FOLDER gets the station's keys, and an allow-list with each client (one named `client` if none is given).
    Run it again to add a client. Keys that exist are kept.
    """
    for name in clients:
        if not name.replace("-", "").replace("_", "").isalnum():
            raise InputError(f"--client {name!r}: use only letters, digits, - and _")
    folder = folder.absolute()
    allowed = folder / "allowed"
    is_new = not (folder / "station.key_secret").exists()
    station = _pair(folder, "station")
    allowed.mkdir(exist_ok=True)
    click.echo("On the station, add to the config:\n")
    click.echo(f"network:\n  secret_key: {station}_secret\n  allowed_keys: {allowed}")
    for name in clients or (("client",) if is_new else ()):
        home = folder / "clients" / name
        (allowed / f"{name}.key").write_bytes(_pair(home, "client").read_bytes())
        (home / "station.key").write_bytes(station.read_bytes())
        (home / "network.yaml").write_text("network:\n  secret_key: client.key_secret\n  server_key: station.key\n")
        click.echo(f"\nMove {home} to the client's machine, and there use --config {name}/network.yaml")
    click.echo(f"\nTo shut a client out, delete its file in {allowed} and restart the daemon.")


def _pair(folder: Path, name: str) -> Path:
    """The public key's file. Its secret is never readable by others, even for a moment."""
    from zmq.auth import create_certificates

    folder.mkdir(parents=True, exist_ok=True)
    public = folder / f"{name}.key"
    if not (folder / f"{name}.key_secret").exists():
        umask = os.umask(0o077)
        try:
            create_certificates(folder, name)
        finally:
            os.umask(umask)
        public.chmod(0o644)
    return public
