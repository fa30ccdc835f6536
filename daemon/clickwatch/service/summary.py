"""The totals that a run reports when it ends."""

from collections import Counter
from dataclasses import dataclass, field

from clickwatch.values.output import Output
from clickwatch.values.time import SECOND_US


@dataclass
class Summary:
    """What this run has added."""

    heard_s: float = 0
    clicks: int = 0
    events: Counter[str] = field(default_factory=Counter)  # by topic
    types: Counter[str] = field(default_factory=Counter)  # closed bins by label
    encounters: int = 0

    def add(self, output: Output) -> None:
        self.heard_s += sum(heard.end_us - heard.start_us for heard in output.heard) / SECOND_US
        self.clicks += sum(len(heard.clicks) for heard in output.heard)
        self.events.update([event["topic"] for event in output.events])
        self.types.update(label for _, label in dict.fromkeys((node.start_us, node.label) for node in output.nodes))
        self.encounters += sum(event["topic"] == "encounter" and event["final"] for event in output.events)
