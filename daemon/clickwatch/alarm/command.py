"""Running a user's command with data on its standard input."""

import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from clickwatch.values.errors import InputError


class CommandFailed(Exception):
    """The message names the program but not its arguments, which may be secret."""


def require_program(words: Sequence[str]) -> None:
    if not words or not shutil.which(words[0]):
        raise InputError(f"cannot run {words[0] if words else ''!r}: there is no such program, or it is not executable")


def run_command(words: Sequence[str], data: bytes, timeout_s: float) -> None:
    """No shell is used. Standard output is dropped, as ours may be carrying events."""
    try:
        process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        raise CommandFailed(f"cannot run {words[0]}: {error.strerror}") from None
    with process:
        try:
            process.communicate(data, timeout_s)
        except subprocess.TimeoutExpired:
            raise CommandFailed(f"{words[0]} was stopped after {timeout_s:g} s") from None
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # with whatever a script has started
    if process.returncode:
        raise CommandFailed(f"{words[0]} exited with status {process.returncode}")
