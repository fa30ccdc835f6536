"""A daemon's watch over its store: one that is found damaged is set aside, and listening goes on in a new one."""

import logging
from collections.abc import Callable

from clickwatch.store.database import DamagedStore, StoreError
from clickwatch.store.integrity import IntegrityWatch
from clickwatch.store.set_aside import unsalvaged
from clickwatch.store.writer import StoreWriter

RETRY_S = 60  # a disk that is full, or that spoils every store, must not be given a new one each heartbeat

log = logging.getLogger(__name__)


class StoreHealth:
    def __init__(self, store: StoreWriter, monotonic: Callable[[], float]) -> None:
        self._store, self._monotonic = store, monotonic
        self._watch = IntegrityWatch(store.folder)
        self._retry_at = monotonic()

    def replace_if_damaged(self, damage: DamagedStore | None) -> bool:
        """`damage` is what writing has come upon. True if there is now a new store."""
        if not (damage := damage or self._watch.damage) or self._monotonic() < self._retry_at:
            return False
        self._retry_at = self._monotonic() + RETRY_S
        self._watch.close()
        try:
            self._store.set_aside(damage)
        except StoreError as error:
            log.error("the store is damaged, and a new one cannot be made: %s", error)
            return False
        self._watch = IntegrityWatch(self._store.folder)
        return True

    def problems(self) -> list[str]:
        if self._watch.damage:
            return [str(self._watch.damage)]
        try:
            damaged = unsalvaged(self._store.folder)
        except OSError:
            return []
        advice = f"run `clickwatch salvage {self._store.folder}`"
        return [f"a damaged store was set aside as {folder}; {advice}" for folder in damaged[-1:]]

    def close(self) -> None:
        self._watch.close()
