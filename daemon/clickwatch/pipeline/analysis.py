"""From what the detector heard to events: both halves built from the settings, and run one after the other."""

from collections.abc import Iterable

import numpy as np

from clickwatch.bins.audibility import Audibility
from clickwatch.bins.encounters import Encounters
from clickwatch.bins.tally import OpenBins
from clickwatch.groups.presence import Presence
from clickwatch.pipeline.interpret import Interpreter
from clickwatch.pipeline.measure import Measurer
from clickwatch.pipeline.measurements import Measurement, Progress
from clickwatch.pipeline.noise import NoiseFilter
from clickwatch.settings import Settings
from clickwatch.trains import separator
from clickwatch.types.clusterer import Clusterer
from clickwatch.types.library import Library
from clickwatch.types.namer import Namer
from clickwatch.values.audio import Break
from clickwatch.values.clicks import Heard
from clickwatch.values.output import Checkpoint, Output
from clickwatch.vessel.survey import Survey


def measurer(settings: Settings, library: Library | None = None) -> Measurer:
    noise, bins = NoiseFilter(settings, library), OpenBins(settings.bins, settings.calibration)
    presence = Presence(noise.for_counts)
    trains = separator(settings.trains, noise.for_counts, presence.groups)
    return Measurer(noise, presence, trains, bins, Clusterer(settings.types))


def interpreter(settings: Settings, library: Library | None = None, memory: bytes | None = None) -> Interpreter:
    namer, survey = Namer(settings.types, library, memory), Survey(settings.array, settings.position)
    return Interpreter(namer, survey, Encounters(settings.bins.encounter_gap_s), Audibility(settings))


class Analysis:
    """What is heard waits until a result is asked for."""

    def __init__(self, settings: Settings, library: Library | None = None, memory: bytes | None = None) -> None:
        self._settings, self._output = settings, Output()
        self._measurer, self._interpreter = measurer(settings, library), interpreter(settings, library, memory)

    @property
    def checkpoint(self) -> Checkpoint:
        self._catch_up()
        first, second = self._measurer.progress, self._interpreter
        return Checkpoint(
            first.heard_until_us,
            first.closed_until_us,
            first.stopped,
            second.gap,
            list(second.encounters.current.values()),
            second.survey.memory,
            second.train_ids,
            second.audibility.memory,
            first.detected_until_us,
        )

    @property
    def audibility(self) -> Audibility:
        self._catch_up()
        return self._interpreter.audibility

    def restore(self, checkpoint: Checkpoint, heard: Iterable[Heard]) -> None:
        self._interpreter.restore(checkpoint, self._measurer.restore(checkpoint, heard))

    def use(self, library: Library) -> None:
        self._catch_up()
        self._measurer.use(NoiseFilter(self._settings, library))
        self._interpreter.namer.use(library)

    def locate(self, fixes: np.ndarray) -> None:
        self._interpreter.survey.locate(fixes)

    def take(self, item: Heard | Break) -> Heard | None:
        """Returns the part that had not been heard before."""
        if isinstance(item, Break):
            self._interpret(self._measurer.take(item))
            return None
        if unheard := self._measurer.hold(item):
            self._output.heard.append(unheard)
            self._output.click_count += len(unheard.clicks)
        return unheard

    def take_measured(
        self, measurements: Iterable[Measurement], lead_in_trains: Iterable[tuple[int, int]], progress: Progress
    ) -> None:
        """From another process's measurer, which stands in for this one until it has closed its last bin."""
        self._catch_up()
        self._interpreter.link_trains(lead_in_trains)
        self._interpret(measurements)
        closed_until_us = max(progress.closed_until_us, self._measurer.progress.closed_until_us)
        self._measurer = measurer(self._settings)
        self._measurer.progress = progress._replace(closed_until_us=closed_until_us)

    def wait(self, now_us: int) -> None:
        self._interpret(self._measurer.wait(now_us))

    def finish(self) -> None:
        self._interpret(self._measurer.finish())
        self._output.events += self._interpreter.finish(self._measurer.heard_until_us)

    def drain(self) -> Output:
        self._catch_up()
        output, self._output = self._output, Output()
        output.checkpoint = self.checkpoint
        return output

    def _catch_up(self) -> None:
        self._interpret(self._measurer.catch_up())

    def _interpret(self, measurements: Iterable[Measurement]) -> None:
        self._interpreter.take(measurements, self._output)
