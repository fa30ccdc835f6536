"""What a worker gives to a station after running the first half of the pipeline on some bins."""

from dataclasses import dataclass, field

from clickwatch.detect.bearing import BearingCheck
from clickwatch.pipeline.measurements import Measurement, Progress
from clickwatch.store.records import Clip, Excerpt
from clickwatch.values.output import Output


@dataclass
class Measured:
    bearings: BearingCheck
    measurements: list[Measurement] = field(default_factory=list)
    lead_in_trains: list[tuple[int, int]] = field(default_factory=list)  # the end and the worker's id of each
    progress: Progress = field(default_factory=Progress)
    detail: Output = field(default_factory=Output)  # what was heard, and no events
    clips: list[Clip] = field(default_factory=list)  # of detections
    excerpts: list[Excerpt] = field(default_factory=list)  # of clusters, which have no label yet
    problems: list[str] = field(default_factory=list)  # from reading the files
    notes: list[str] = field(default_factory=list)

    @property
    def drafts(self) -> list[str]:
        """The names of all the files that the worker wrote."""
        sounds: list[Clip | Excerpt] = [*self.clips, *self.excerpts]
        return [file.name for file in self.detail.click_files] + [each.draft for each in sounds if each.draft]
