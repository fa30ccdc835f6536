"""Who may reach the sockets."""

from pathlib import Path

from pydantic import ValidationInfo, field_validator

from clickwatch.settings.section import Section


class NetworkSettings(Section):
    """An address beyond this machine needs keys from `clickwatch keys`, or `insecure`."""

    secret_key: Path | None = None
    """This machine's `.key_secret` file."""
    allowed_keys: Path | None = None
    """When listening: a folder with the `.key` file of each client that may connect."""
    server_key: Path | None = None
    """When connecting: the `.key` file of the daemon."""
    insecure: bool = False
    """Listen beyond this machine with no keys, so that anyone who can reach the port may read and send."""
    catch_up: str | None = None
    """Where subscribers fetch what they missed. With none, a free port beside the one given to `--publish`."""

    @field_validator("secret_key", "allowed_keys", "server_key")
    @classmethod
    def _beside_the_config(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        return path and (info.context or {}).get("folder", Path()) / path.expanduser()
