"""A worker's clicks, on their way to the store."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future

from clickwatch.store.click_files import ClickFiles
from clickwatch.store.heard import sampled
from clickwatch.values.clicks import Clicks, Heard, join_records, unbroken_runs
from clickwatch.values.output import Output
from clickwatch.values.time import MINUTE_US, floor_to


class Detail:
    """Holds what was heard until restoring no longer needs it, and then writes or thins each minute's clicks.

    That is left to the `writer` thread, so that measuring goes on while the disk syncs.
    """

    def __init__(self, output: Output, files: ClickFiles, noise_per_minute: int | None, writer: Executor) -> None:
        self._output, self._files, self._noise_per_minute, self._writer = output, files, noise_per_minute, writer
        self.detected: set[int] = set()  # minutes
        self._held: list[Heard] = []
        self._begun_us = 0
        self._writing: Future | None = None

    def add(self, heard: Heard) -> None:
        self._held.append(heard)

    def begin(self, now_us: int) -> None:
        self._take_before(now_us)
        self._begun_us = now_us

    def release(self, needed_us: int) -> None:
        """The whole minutes before that time."""
        if minutes := self._take_minutes(floor_to(needed_us, MINUTE_US)):
            self._wait()
            self._writing = self._writer.submit(self._give_out, minutes, needed_us)

    def end(self, needed_us: int, now_us: int) -> None:
        self._wait()
        self._give_out(self._take_minutes(now_us), min(needed_us, now_us))

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _give_out(self, minutes: dict[int, list[Heard]], needed_us: int) -> None:
        for start_us, heard in minutes.items():
            self._output.click_count += sum(len(each.clicks) for each in heard)
            most = None if start_us // MINUTE_US in self.detected else self._noise_per_minute
            # The store samples a minute that two tasks share, or that restoring needs.
            if most is not None and self._begun_us <= start_us <= needed_us - MINUTE_US:
                samples = sampled([each.clicks for each in heard], most)
                heard = [Heard(each.frames, sample) for each, sample in zip(heard, samples, strict=True)]
            for run in unbroken_runs(heard):
                self._add_run(run, keeps_all=most is None, is_needed=run[-1].end_us > needed_us)

    def _add_run(self, run: Sequence[Heard], keeps_all: bool, is_needed: bool) -> None:
        parts, frames = [each.clicks for each in run], join_records([each.frames for each in run])
        if not is_needed:  # one frame says when it was heard
            frames = frames[:1].copy()
            frames["end_us"] = run[-1].end_us
        if keeps_all and (file := self._files.draft(parts)):
            self._output.click_files.append(file)
            parts = []
        self._output.heard.append(Heard(frames, Clicks.join(parts)))

    def _take_minutes(self, end_us: int) -> dict[int, list[Heard]]:
        """By the start of each."""
        minutes = {}
        while self._held and self._held[0].start_us < end_us:
            start_us = floor_to(self._held[0].start_us, MINUTE_US)
            minutes[start_us] = self._take_before(min(start_us + MINUTE_US, end_us))
        return minutes

    def _take_before(self, end_us: int) -> list[Heard]:
        taken = [each for each in self._held if each.start_us < end_us]
        self._held = self._held[len(taken) :]
        if taken and (last := taken[-1]).end_us > end_us:
            taken[-1] = last.trimmed(last.start_us, end_us)
            self._held.insert(0, last.trimmed(end_us, last.end_us))
        return taken
