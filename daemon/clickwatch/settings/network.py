"""Who may reach the sockets."""

from pathlib import Path

from pydantic import Field, ValidationInfo, field_validator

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
    catch_up_port: int | None = Field(None, ge=1, le=65_535)
    """Port on which subscribers fetch what they missed. With none, any free one; set it for a firewall or tunnel."""

    @field_validator("secret_key", "allowed_keys", "server_key")
    @classmethod
    def _beside_the_config(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        return path and (info.context or {}).get("folder", Path()) / path.expanduser()
