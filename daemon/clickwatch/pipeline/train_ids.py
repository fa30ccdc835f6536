"""Keeps a long train's id through a restart, which hears again only its last seconds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from clickwatch.values.trains import MEMORY_US, Train


class TrainIds:
    def __init__(self, memory: Iterable[Sequence[int]] = ()) -> None:
        self._id_by_end = {part[0]: part[1] for part in memory}
        self._renamed: dict[int, int] = {}
        self.memory: list[list[int]] = []  # the end and id of each recent part; replaced and never changed

    def keep(self, train: Train) -> Train:
        if train.end_us in self._id_by_end:
            self._renamed[train.id] = self._id_by_end[train.end_us]
        train_id = self._renamed.get(train.id, train.id)
        self.memory = [part for part in self.memory if part[0] > train.end_us - MEMORY_US] + [[train.end_us, train_id]]
        return replace(train, id=train_id)
