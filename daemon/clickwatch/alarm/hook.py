"""Running `alarm.command` at each step, in order, without ever holding up the audio."""

import logging
import queue
import threading
from collections.abc import Sequence

from clickwatch.alarm.command import CommandFailed, require_program, run_command
from clickwatch.store.jsonl import json_line
from clickwatch.values.events import Event

log = logging.getLogger(__name__)

COMMAND_S = 30
FAREWELL_S = 2  # for the last steps, when the daemon stops
MOST_WAITING = 100


class Hook:
    def __init__(self, words: Sequence[str]) -> None:
        require_program(words)
        self._words = words
        self.problem: str | None = None
        self._waiting: queue.Queue[Event | None] = queue.Queue()
        self._thread = threading.Thread(target=self._run, name="alarm command", daemon=True)
        self._thread.start()

    def add(self, step: Event) -> None:
        if self._waiting.qsize() >= MOST_WAITING:  # the latest steps matter most
            log.warning("alarm.command cannot keep up, and misses %s", self._waiting.get())
        self._waiting.put(step)

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join(FAREWELL_S)

    def _run(self) -> None:
        while step := self._waiting.get():
            try:
                run_command(self._words, json_line(step), COMMAND_S)
                self.problem = None
            except CommandFailed as error:
                self.problem = f"alarm.command failed: {error}"
                log.error("%s", self.problem)
