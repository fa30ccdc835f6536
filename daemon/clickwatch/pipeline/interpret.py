"""The second half: all that depends on earlier bins, and so must run once and in order. It sees only measurements."""

from collections import deque
from collections.abc import Iterable, Iterator
from statistics import median

from clickwatch.bins.audibility import Audibility
from clickwatch.bins.encounters import Encounters
from clickwatch.pipeline import measurements as m
from clickwatch.types.classify import Verdict
from clickwatch.types.namer import Namer
from clickwatch.values.events import NOISE, Event
from clickwatch.values.events.sounds import TrainEvent
from clickwatch.values.events.station import GapEvent
from clickwatch.values.output import Checkpoint, Output
from clickwatch.values.packed_event import PackedEvent
from clickwatch.values.trains import MEMORY_US
from clickwatch.vessel.survey import Survey


class Interpreter:
    def __init__(self, namer: Namer, survey: Survey, encounters: Encounters, audibility: Audibility) -> None:
        self.namer, self.survey, self.encounters, self.audibility = namer, survey, encounters, audibility
        self.gap: Event | None = None  # the open one; its start is None until a station that never heard has a time
        self._recent_ids: deque[tuple[int, int]] = deque()  # the end and id of each recent train
        self._id_by_end: dict[int, int] = {}  # of the trains before a restart
        self._earlier_ids: dict[int, int] = {}  # by the id that a train has had since

    @property
    def train_ids(self) -> list[list[int]]:
        return list(map(list, self._recent_ids))

    def restore(self, checkpoint: Checkpoint, repeated: Iterable[m.Measurement]) -> None:
        """`repeated` leads up to the checkpoint, so its events are not given again."""
        self._id_by_end = dict(map(tuple, checkpoint.train_ids))
        self.take(repeated, Output())
        self.gap = checkpoint.gap
        self.encounters.restore(checkpoint.encounters)
        self.survey.recall(checkpoint.tracks)
        self.audibility.recall(checkpoint.usual_levels)

    def link_trains(self, lead_in_trains: Iterable[tuple[int, int]]) -> None:
        """A worker gives its own ids to the trains of its lead-in. Each is known again by where a part of it ends."""
        if lead_in_trains := list(lead_in_trains):
            known = dict(self._recent_ids)
            self._earlier_ids = {own_id: known[end_us] for end_us, own_id in lead_in_trains if end_us in known}

    def take(self, measurements: Iterable[m.Measurement], output: Output) -> None:
        """Add what follows from them to `output`."""
        for run in _up_to_closed_bins(measurements):
            sketches = [each.sketch for each in run if isinstance(each, m.TrainSummary) and each.sketch]
            verdicts = iter(self.namer.name_trains(sketches))
            for measurement in run:
                if type(measurement) is PackedEvent:  # most are
                    output.events.append(measurement)
                else:
                    self._take(measurement, verdicts, output)

    def _take(self, measurement: m.Measurement, verdicts: Iterator[Verdict | None], output: Output) -> None:
        match measurement:
            case m.Tick(time_us, listening):
                if self.gap and self.gap["start_us"] is None:
                    output.events += self._open_gap(time_us, self.gap["cause"])
                output.events += self._pass_time(time_us, listening)
            case m.Count(event):
                self.encounters.add_count(event)
                output.events.append(event)
            case m.Detection(event):
                output.events += [event, *self.encounters.add_detection(event, self.survey.place(event["start_us"]))]
            case m.TrainSummary():
                output.events.append(self._train(measurement, next(verdicts) if measurement.sketch else None))
            case m.BinSummary(event, middle_us, frames):
                output.events += self.audibility.of_bin({**event, **self.survey.place(middle_us)}, frames)
            case m.Clusters(start_us, clusters, final=True):
                output.add(self.namer.final(start_us, clusters))
            case m.Clusters(start_us, clusters):
                output.events += self.namer.provisional(start_us, clusters)
            case m.AudioStopped(time_us, cause) if not self.gap:
                self.gap = {"start_us": None, "cause": cause}
                output.events += self._open_gap(time_us, cause) if time_us else []
            case m.AudioResumed(time_us):
                output.events += self._pass_time(time_us, listening=False) + self._close_gap(time_us)

    def finish(self, heard_until_us: int) -> list[Event]:
        events: list[Event] = [*self.survey.flush(), *self.encounters.finish()]
        if self.gap and (self.gap["start_us"] or heard_until_us) < heard_until_us:
            events += self._close_gap(heard_until_us)  # the input was dead when the audio ended
        return events

    def _pass_time(self, now_us: int, listening: bool) -> list[Event]:
        return [*self.survey.step(now_us), *self.encounters.pass_time(now_us, listening)]

    def _train(self, train: m.TrainSummary, verdict: Verdict | None) -> TrainEvent:
        label, type_id = (verdict.label, verdict.type_id) if verdict else (NOISE if train.noise else None, None)
        tracked, times_us = train.bearings and not train.noise, train.times_us.tolist()
        return TrainEvent(
            topic="train",
            id=self._train_id(train.id, times_us[-1]),
            start_us=times_us[0],
            end_us=times_us[-1],
            click_times_us=times_us,
            echo_times_us=train.echo_times_us.tolist(),
            ici_s=round(train.ici_s, 5),
            level_db=round(train.level_db, 2),
            label=label,
            type_id=type_id,
            group=train.group,
            reason=train.noise,
            buzzes=train.buzzes,
            bearing_deg=round(median(bearing for _, bearing in train.bearings), 2) if train.bearings else None,
            track_id=self.survey.link(times_us, train.bearings, label) if tracked else None,
            **self.survey.place(times_us[0]),
        )

    def _train_id(self, own_id: int, end_us: int) -> int:
        """A restart hears only the last seconds of a long train, and knows it again by where one of its parts ends."""
        if end_us in self._id_by_end:
            self._earlier_ids[own_id] = self._id_by_end[end_us]
        train_id = self._earlier_ids.get(own_id, own_id)
        self._recent_ids.append((end_us, train_id))
        while self._recent_ids[0][0] <= end_us - MEMORY_US:
            self._recent_ids.popleft()
        return train_id

    def _open_gap(self, start_us: int, cause: str) -> list[Event]:
        self.gap = GapEvent(topic="gap", start_us=start_us, end_us=None, final=False, cause=cause)
        return [dict(self.gap)]

    def _close_gap(self, end_us: int) -> list[Event]:
        gap, self.gap = self.gap, None
        if not gap or (start_us := gap["start_us"]) is None:
            return []
        return [GapEvent(topic="gap", start_us=start_us, end_us=max(end_us, start_us), final=True, cause=gap["cause"])]


def _up_to_closed_bins(measurements: Iterable[m.Measurement]) -> Iterator[list[m.Measurement]]:
    """Types are discovered only when a bin closes, so the trains until then can be named together."""
    run = []
    for measurement in measurements:
        run.append(measurement)
        if isinstance(measurement, m.Clusters) and measurement.final:
            yield run
            run = []
    yield run
