"""The stations on the page: each a live feed, a store, or both."""

import logging
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from clickwatch.publish.sockets import LOOPBACK
from clickwatch.results.summary import Summary, SummaryCache
from clickwatch.settings.network import NetworkSettings
from clickwatch.store.database import FILE_NAME
from clickwatch.store.reader import StoreReader
from clickwatch.values.errors import InputError
from clickwatch.web.colours import TypeColours
from clickwatch.web.feed import Feed

log = logging.getLogger(__name__)

LOOK_S = 1  # between looks at a store


class Stations:
    """Follows them all on background threads while it is entered."""

    def __init__(self, endpoints: Sequence[str], stores: Sequence[str | Path], network: NetworkSettings | None) -> None:
        self._stopping = threading.Event()
        self.caches = [SummaryCache(folder) for folder in stores]
        self.feeds = [Feed(endpoint, network, self._stopping) for endpoint in dict.fromkeys(endpoints)]
        for folder in map(Path, stores):
            if endpoints and not (folder / FILE_NAME).exists():  # its daemon may be about to make it
                log.warning("%s is not a store yet; its history will appear when it is", folder)
            else:
                StoreReader(folder)  # so that a mistake stops the command
        self._colours = TypeColours()
        self._summaries: dict[int, Summary] = {}
        self._threads = [threading.Thread(target=feed.run, daemon=True) for feed in self.feeds]
        self._threads += [threading.Thread(target=self._watch, args=[at], daemon=True) for at in range(len(stores))]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _watch(self, store: int) -> None:
        while True:
            try:
                self._summaries[store] = self.caches[store].summary()
            except InputError:
                self._summaries.pop(store, None)  # The page then asks the store again, and is told what is wrong.
            if self._stopping.wait(LOOK_S):
                return

    @property
    def changes(self) -> int:
        return sum(feed.changes for feed in self.feeds)

    def view(self, sent: dict[str, int]) -> list[dict[str, Any]]:
        stations = [self._station(feed, store, sent) for feed, store in self._pairs()]
        names = [station["name"] for station in stations]
        for station in stations:
            if names.count(station["name"]) > 1:  # as two with default settings are
                place = station["live"]["endpoint"] if station["live"] else self.caches[station["store"]].folder
                station["name"] += f" ({str(place).removeprefix('tcp://').removeprefix(LOOPBACK)})"
        return stations

    def _pairs(self) -> list[tuple[Feed | None, int | None]]:
        """A heartbeat names its store. Until one has come, endpoints and stores given in equal number go in order."""
        ids = [cache.store_id for cache in self.caches]
        named = [feed.status and feed.status["store_id"] for feed in self.feeds]
        stores = [ids.index(store_id) if store_id and store_id in ids else None for store_id in named]
        if len(ids) == len(named):
            stores = [at if not named[at] and at not in stores else store for at, store in enumerate(stores)]
        alone = [(None, store) for store, store_id in enumerate(ids) if store_id and store not in stores]
        return [*zip(self.feeds, stores, strict=True), *alone]

    def _station(self, feed: Feed | None, store: int | None, sent: dict[str, int]) -> dict[str, Any]:
        summary = None if store is None else self._summaries.get(store)
        types = {label: summary.whole.naming(label) for label in summary.types} if summary else {}
        for naming in feed.namings() if feed else ():
            types.setdefault(str(naming["label"]), naming)
        if feed and feed.status:
            name = feed.status["station"]
        elif store is not None:
            name = summary.whole.station if summary else self.caches[store].folder.name
        else:
            name = feed and feed.endpoint
        return {
            "name": name,
            "store": store,
            "revision": summary and summary.revision,
            "types": list(types.values()),
            "colours": self._colours.of({*types, *(feed.status.get("labels", ()) if feed and feed.status else ())}),
            "live": feed and feed.view(sent),
        }
