"""The dashboard's token."""

import os
import re
import secrets
from pathlib import Path

from clickwatch.values.errors import InputError


def new_token() -> str:
    return secrets.token_urlsafe(18)


def checked_token(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{16,200}", text):
        raise InputError("the token must be 16 to 200 letters, digits, '-' and '_'")
    return text


def kept_token(path: Path) -> str:
    """The same at each start, so that the owner's browser stays signed in. Only the owner can read the file."""
    try:
        return checked_token(path.read_text("ascii").strip())
    except (OSError, UnicodeError, InputError):
        token = new_token()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(token)
    except OSError:
        pass  # A service may have no home. Its token then lasts until it stops.
    return token
