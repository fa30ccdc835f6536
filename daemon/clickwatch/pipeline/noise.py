"""Which trains are no animal's. A library is all the outside knowledge that this takes."""

from typing import NamedTuple

from clickwatch.groups.presence import Presence
from clickwatch.groups.reasons import CLOCK, KNOWN, NO_SIGN, reasons
from clickwatch.settings import Settings
from clickwatch.trains.stream import IsNoise
from clickwatch.types.classify import Classifier
from clickwatch.types.library import Library
from clickwatch.types.summary import sketch_train
from clickwatch.values.events import NOISE
from clickwatch.values.nodes import Node
from clickwatch.values.trains import Train
from clickwatch.vessel.ship import is_ship


class NoiseVerdict(NamedTuple):
    noise: str | None  # why a train is noise, if it is
    machine: bool = False
    sketch: Node | None = None  # what a library needs to name an animal's train


class NoiseFilter:
    def __init__(self, settings: Settings, library: Library | None) -> None:
        self._settings = settings
        self._needs_detection = settings.trains.method == "tracker"  # the published method counts whatever it groups
        has_noise_types = library and any(template.noise for template in library.templates)
        self._classifier = Classifier(library, settings.types) if library and has_noise_types else None

    @property
    def for_counts(self) -> IsNoise | None:
        """The test for known false sources. It takes time, so there is one only with a noise type or an array."""
        if self._classifier:
            return lambda train: self._is_ship(train) or self._is_noise_type(self._sketch(train))
        return self._is_ship if self._settings.array.spacing_m else None

    def judge(self, train: Train, presence: Presence) -> NoiseVerdict:
        if self._is_ship(train):
            return NoiseVerdict(KNOWN, machine=True)
        if train.machine:
            return NoiseVerdict(CLOCK, machine=True)
        if self._needs_detection:
            if machine := presence.machine(train.clicks.time_us):
                return NoiseVerdict(machine, machine=True)
            if train.group not in presence.groups(train.start_us, train.end_us + 1):
                return NoiseVerdict(NO_SIGN if train.group else reasons(train.clicks.table, set()).most_common(1)[0][0])
        sketch = self._sketch(train)
        return NoiseVerdict(KNOWN) if self._is_noise_type(sketch) else NoiseVerdict(None, sketch=sketch)

    def _is_ship(self, train: Train) -> bool:
        return is_ship(train.clicks, self._settings.array, self._settings.position)

    def _sketch(self, train: Train) -> Node | None:
        return sketch_train(train, self._settings.types)

    def _is_noise_type(self, sketch: Node | None) -> bool:
        return bool(sketch and self._classifier and self._classifier.name([sketch])[0].label == NOISE)
