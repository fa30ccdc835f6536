"""Where numbered events go: subscribers and the `--jsonl` file, both in the store's order."""

from contextlib import ExitStack, suppress
from pathlib import Path

from clickwatch.settings.network import NetworkSettings
from clickwatch.store.database import StoreError
from clickwatch.store.jsonl import EventFile
from clickwatch.store.reader import StoreReader
from clickwatch.store.records import Packed
from clickwatch.values.errors import InputError

DAEMON_FAREWELL_S, REPLAY_FAREWELL_S = 0.7, 10  # A daemon must stop promptly, and will be back.


class Outlets:
    """When `live`, a file that cannot be written is a `problem`, and is completed from the store later."""

    def __init__(
        self,
        store: StoreReader,
        last_seq: int,
        network: NetworkSettings,
        publish: str | None,
        jsonl: str | Path | None,
        live: bool,
    ) -> None:
        self._store, self._live = store, live
        self.last_seq = last_seq
        self.problem: str | None = None
        self.publisher = self._file = None
        with ExitStack() as stack:
            if publish:
                from clickwatch.publish.publisher import Publisher  # A plain replay starts sooner without ZeroMQ.

                self.publisher = Publisher(publish, network, store, DAEMON_FAREWELL_S if live else REPLAY_FAREWELL_S)
                stack.callback(self.publisher.close)
            if jsonl:
                self._file = EventFile(Path(jsonl), store, last_seq, waits=not live)
                stack.callback(self._file.close)
                self._write_file([])
            self.close = stack.pop_all().close

    def send(self, events: list[Packed]) -> None:
        if events:
            with suppress(StoreError):  # subscribers fetch what they miss
                self._pass_on(until=events[0].seq - 1)
            self._send(events)

    def relay(self) -> None:
        """Pass on what other processes have added to the store."""
        with suppress(StoreError):  # The writer reports it.
            self._pass_on(until=self._store.last_seq())
        if self.problem:
            self._write_file([])

    def _pass_on(self, until: int) -> None:
        if until > self.last_seq:
            for page in self._store.pages(since=self.last_seq, until=until):
                self._send(page)

    def _send(self, events: list[Packed]) -> None:
        if self.publisher:
            self.publisher.send(events)
        if not self.problem:
            self._write_file(events)
        self.last_seq = max(self.last_seq, events[-1].seq)

    def _write_file(self, events: list[Packed]) -> None:
        if not self._file:
            return
        try:
            self._file.write(events, after_seq=self.last_seq)
            self.problem = None
        except (OSError, InputError) as error:
            self.problem = f"cannot write {self._file.path}: {getattr(error, 'strerror', error)}"
            if not self._live:
                raise InputError(self.problem) from None
