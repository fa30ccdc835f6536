"""The events again, one a line."""

import heapq
from collections.abc import Iterator
from operator import itemgetter

from clickwatch.exports.job import Job
from clickwatch.results.clicks import labelled_trains
from clickwatch.results.selection import EARLIEST, LATEST, Selection
from clickwatch.store.jsonl import json_line
from clickwatch.values.events import Event


def export_jsonl(job: Job) -> None:
    path, count = job.file("events.jsonl"), 0
    with job.files.open(path) as file:
        for selection in job.selections:
            for event in _of_types(selection) if selection.types else _as_stored(selection):
                file.write(json_line(event))
                count += 1
    job.wrote(path, count, "event")


def _as_stored(selection: Selection) -> Iterator[Event]:
    start_us = None if selection.start_us == EARLIEST else selection.start_us
    end_us = None if selection.end_us == LATEST else selection.end_us
    return selection.reader.events(until=selection.last_seq, start_us=start_us, end_us=end_us)


def _of_types(selection: Selection) -> Iterator[Event]:
    """The types' own events with their current labels, and those that give the effort, by time."""
    bins = selection.widened()
    types = (event | selection.labels.of_event(event)._asdict() for event in bins.events("type.", final=True))
    wanted = (event for event in types if selection.wants(event["label"]))
    trains = ({**train, **labels} for train, labels in labelled_trains(selection))
    return heapq.merge(bins.events("bin", "gap"), wanted, trains, key=itemgetter("start_us"))
