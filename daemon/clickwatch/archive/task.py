"""A worker's task: the whole first half of the pipeline, for some bins.

Two tasks meet at the first tick of stream time from a set moment on. One stops with that tick. The next starts early
enough to have the same state by then, and drops all up to it. Their measurements together are those of a serial run.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass

from clickwatch.archive.detail import Detail
from clickwatch.archive.spans import Span, detect_span, without_edge_gaps
from clickwatch.detect.bearing import BearingCheck
from clickwatch.pipeline import measurements as m
from clickwatch.pipeline.analysis import measurer
from clickwatch.pipeline.measure import GATHER_US
from clickwatch.service.measured import Measured
from clickwatch.settings import Settings
from clickwatch.store.click_files import ClickFiles, Sound
from clickwatch.store.evidence import Evidence
from clickwatch.store.records import Clip, Excerpt
from clickwatch.types.library import Library
from clickwatch.values.audio import Block, Break
from clickwatch.values.clicks import Heard
from clickwatch.values.errors import InputError
from clickwatch.values.output import Checkpoint
from clickwatch.values.time import MINUTE_US
from clickwatch.values.trains import MEMORY_US, SETTLE_US
from clickwatch_replay.recordings.plan import Plan
from clickwatch_replay.recordings.stream import blocks


@dataclass(frozen=True)
class Task:
    settings: Settings
    library: Library | None
    files: ClickFiles
    plan: Plan  # holds `span` and its margins
    span: Span  # the audio that may be read; reading stops with the last tick
    start_us: int | None  # where it meets the task before; None for the first
    end_us: int | None  # where it meets the next; None for the last, which closes its bins
    continues: bool  # it follows on from earlier audio
    is_open_ended: bool  # no stored audio comes after it
    restored: tuple[Checkpoint, list[Heard]] | None = None  # what a first task needs in order to follow on

    def __call__(self) -> Measured | None:
        """None if its audio ended before the last tick."""
        for path in {piece.segment.audio.path for piece in self.plan.pieces}:
            if not path.exists():
                raise InputError(f"a worker cannot see {path}; every worker needs the files at the same paths")
        with ThreadPoolExecutor(1) as writer:
            return _Run(self, writer).measure()


class _Run:
    def __init__(self, task: Task, writer: Executor) -> None:
        self._task, self._measurer = task, measurer(task.settings, task.library)
        self._result = Measured(BearingCheck(task.settings.array), problems=task.plan.problems, notes=task.plan.notes)
        self._evidence = Evidence(task.settings.store.clip_s)
        self._detail = Detail(self._result.detail, task.files, task.settings.store.noise_clicks_per_minute, writer)
        self._writer, self._clips, self._excerpts = writer, list[Future[Clip]](), list[Future[Excerpt]]()

    def measure(self) -> Measured | None:
        task, result, has_begun = self._task, self._result, self._task.start_us is None
        if task.start_us is not None:  # the lead-in's bin is the last task's to tally and cluster
            self._measurer.bins.closed_until_us = task.start_us - SETTLE_US
        for _ in self._measurer.restore(*task.restored) if task.restored else ():
            pass
        for measurement in self._measurements():
            if isinstance(measurement, m.Detection):
                self._detail.detected.add(measurement.event["start_us"] // MINUTE_US)
            if has_begun:
                self._keep(measurement)
            elif isinstance(measurement, m.TrainSummary):
                result.lead_in_trains.append((int(measurement.times_us[-1]), measurement.id))
            if isinstance(measurement, m.Tick):
                progress = self._measurer.progress
                now_us = min(progress.heard_until_us, measurement.time_us)
                if not has_begun and measurement.time_us >= (task.start_us or 0):
                    has_begun = True
                    self._detail.begin(now_us)
                if task.end_us is not None and measurement.time_us >= task.end_us:
                    return self._conclude(progress._replace(heard_until_us=now_us))
                if has_begun:
                    self._detail.release(progress.closed_until_us - MEMORY_US)
        return self._conclude(self._measurer.progress) if task.end_us is None else None

    def _measurements(self) -> Iterator[m.Measurement]:
        task, measurer = self._task, self._measurer
        items = detect_span(self._audio(), task.settings, task.span)
        for item in without_edge_gaps(items, task.continues, task.is_open_ended):
            if isinstance(item, Break):
                yield from measurer.take(item)
            elif heard := measurer.hold(item):
                self._detail.add(heard)
                self._evidence.add_heard(heard)
                self._result.bearings.add(heard.clicks)
                if measurer.held_us >= GATHER_US or heard.end_us >= (task.end_us or task.span.end_us):
                    yield from measurer.catch_up()
        yield from measurer.finish() if task.end_us is None else measurer.catch_up()

    def _audio(self) -> Iterator[Block | Break]:
        for item in blocks(self._task.plan):
            if isinstance(item, Block):
                self._evidence.add_audio(item)
            yield item

    def _keep(self, measurement: m.Measurement) -> None:
        result, has_clips = self._result, self._task.settings.store.clip_s
        match measurement:
            case m.Detection(event) if event["final"] and has_clips:
                self._clips += self._drafted(filter(None, [self._evidence.of_detection(event)]))
            case m.Clusters(_, clusters, final=True) if has_clips:
                times_us = [each.node.click_times_us for each in clusters if len(each.node.click_times_us)]
                self._excerpts += self._drafted(self._evidence.of_clusters(times_us))
                self._evidence.forget(self._measurer.progress.closed_until_us)
        result.measurements.append(measurement)

    def _drafted(self, clips: Iterable[Sound]) -> list[Future[Sound]]:
        return [self._writer.submit(self._task.files.draft_samples, clip) for clip in clips]

    def _conclude(self, progress: m.Progress) -> Measured:
        self._detail.end(progress.closed_until_us - MEMORY_US, progress.heard_until_us)
        self._result.progress = progress
        self._result.clips = [clip.result() for clip in self._clips]
        self._result.excerpts = [excerpt.result() for excerpt in self._excerpts]
        return self._result
