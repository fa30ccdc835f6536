"""A satellite modem gets digests through its spool folder or its command.

With `file:FOLDER`, each is a file that appears whole. With `exec:COMMAND`, each comes on standard input, and is
acknowledged by exit status 0 within ten minutes.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from clickwatch.alarm.command import CommandFailed, require_program, run_command
from clickwatch.forward.destination import Destination, Payload, Refused, Unreachable
from clickwatch.forward.digest import unwrapped
from clickwatch.store.whole_files import WholeFiles
from clickwatch.values.errors import InputError

COMMAND_S = 600  # a modem may have to wait for a satellite


class Spool(Destination):
    """A file appears whole, and names sort in the order of making."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.name = folder, str(folder)
        folder.mkdir(parents=True, exist_ok=True)

    def send(self, messages: Sequence[Payload]) -> None:
        for event in map(_digest_event, messages):
            try:
                path = self._folder / f"{event['series']:04x}-{event['number']:06}.sbd"
                with WholeFiles() as files, files.open(path) as file:
                    file.write(unwrapped(event))
            except InputError as error:
                raise Unreachable(str(error)) from None


class Command(Destination):
    """Exit status 0 acknowledges the digest on its standard input."""

    def __init__(self, words: Sequence[str]) -> None:
        require_program(words)
        self._words, self.name = words, words[0]

    def send(self, messages: Sequence[Payload]) -> None:
        for event in map(_digest_event, messages):
            try:
                run_command(self._words, unwrapped(event), COMMAND_S)
            except CommandFailed as error:
                raise Unreachable(str(error)) from None


def _digest_event(message: Payload) -> dict:
    if message.topic != "digest":  # left in the outbox by a run without --digest
        raise Refused("a modem takes only digests")
    return json.loads(message.body)
