"""Which types a bin's unknown clicks were compared with. Of any other, they leave the presence open."""

from bisect import bisect_right

from clickwatch.exports.selection import LATEST, Selection
from clickwatch.store.library_file import parse_library


class Searches:
    def __init__(self, selection: Selection) -> None:
        reader = selection.reader
        runs = reader.runs()
        libraries = {run.library for run in runs if run.library}
        labels = {content: {each.label for each in parse_library(content).templates} for content in libraries}
        self._run_seqs = [run.first_seq for run in runs]
        self._run_labels = [labels[run.library] if run.library else set() for run in runs]
        self._discovered = {event["label"]: event["seq"] for event in reader.events("discovery")}
        self._known = dict(self._discovered)  # the seq from which each label could be given
        for seq, names in zip(self._run_seqs, self._run_labels, strict=True):
            self._known = dict.fromkeys(names, seq) | self._known
        self._reclassified = 0
        for event in reader.events("relabel", until=selection.last_seq):
            self._known[event["label"]] = min(event["seq"], self._known.get(event["label"], LATEST))
            self._reclassified = event["seq"]

    def covered(self, seq: int, label: str) -> bool:
        """Whether the node whose `type.` event has this seq has been compared with the label."""
        run = bisect_right(self._run_seqs, seq)
        return (
            (run > 0 and label in self._run_labels[run - 1])
            or self._discovered.get(label, LATEST) < seq
            or max(seq, self._known.get(label, LATEST)) <= self._reclassified
        )
