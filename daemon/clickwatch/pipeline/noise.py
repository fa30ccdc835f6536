"""Which trains are no animal's. A library is all the outside knowledge that this takes."""

from clickwatch.settings import Settings
from clickwatch.trains.stream import IsNoise
from clickwatch.types.classify import Classifier
from clickwatch.types.library import Library
from clickwatch.types.summary import sketch_train
from clickwatch.values.events import NOISE
from clickwatch.values.nodes import Node
from clickwatch.values.trains import Train
from clickwatch.vessel.ship import is_ship


class NoiseFilter:
    def __init__(self, settings: Settings, library: Library | None) -> None:
        self._settings = settings
        has_noise_types = library and any(template.noise for template in library.templates)
        self._classifier = Classifier(library, settings.types) if library and has_noise_types else None

    @property
    def for_counts(self) -> IsNoise | None:
        """The separator's test. It takes time, so there is one only with a noise type or an array."""
        if self._classifier:
            return lambda train: self.is_machine(train) or self.by_spectrum(train)[0]
        return self.is_machine if self._settings.array.spacing_m else None

    def is_machine(self, train: Train) -> bool:
        return train.machine or is_ship(train.clicks, self._settings.array, self._settings.position)

    def by_spectrum(self, train: Train) -> tuple[bool, Node | None]:
        """Whether it is cavitation or a type marked as noise, and the summary by which that was judged."""
        sketch, noise = sketch_train(train, self._settings.types)
        if sketch and self._classifier and not noise:
            noise = self._classifier.name([sketch])[0].label == NOISE
        return noise, sketch
