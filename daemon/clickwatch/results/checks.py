"""What people found when they checked a cluster, a detection or a quiet minute."""

from typing import NamedTuple

from clickwatch.values.clicks import GROUPS
from clickwatch.values.events import NOISE, Event
from clickwatch.values.time import BIN_US, MINUTE_US

CLUSTER, DETECTION, QUIET = "cluster", "detection", "quiet"  # the kinds of item
CONFIRMED, REJECTED, RELABELLED, MISSED = "confirmed", "rejected", "relabelled", "missed"

Span = tuple[int | None, int | None]  # a start and an end; None leaves that side open


class Check(NamedTuple):
    automatic: str  # the label or group that was shown; `noise` for a quiet minute
    found: str  # what it really is
    author: str | None
    entered_us: int | None
    samples: dict[Span, str]  # for each period whose random sample it is in, what `automatic` was when it was drawn
    implied: bool = False  # nobody looked at it; see the `correction` event

    @property
    def verdict(self) -> str:
        return verdict(self.automatic, self.found)


def verdict(automatic: str, found: str) -> str:
    if found == automatic:
        return CONFIRMED
    return REJECTED if found == NOISE else MISSED if automatic == NOISE else RELABELLED


class Checks:
    """The standing check of each item. An item stays in a sample until its check is taken back."""

    def __init__(self) -> None:
        self.clusters: dict[tuple[int, int | None], Check] = {}  # by the start of the `bin` event, and the node
        self.minutes: dict[tuple[int, str], Check] = {}  # by the minute's start, and the group

    def take(self, event: Event) -> None:
        match event:
            case {"topic": "correction", "label": str(label)}:
                stands = event.get("confirmed") or event["corrected"] != label
                key = event["start_us"], event.get("node")
                _record(self.clusters, key, label, event["corrected"] if stands else None, event)
            case {"topic": "check", "group": group}:
                automatic = group if event["detected"] else NOISE
                _record(self.minutes, (event["start_us"], group), automatic, event["found"], event)

    def in_bin(self, bin_us: int) -> dict[tuple[int, str], Check]:
        """Those of the bin's minutes."""
        keys = ((minute_us, group) for minute_us in range(bin_us, bin_us + BIN_US, MINUTE_US) for group in GROUPS)
        return {key: check for key in keys if (check := self.minutes.get(key))}

    def of_cluster(self, part_us: int, node: int | None, automatic: str | None) -> Check | None:
        of_label = self.clusters.get((part_us, None))  # a correction of all the bin's clusters that have a label
        return self.clusters.get((part_us, node)) or (
            of_label if of_label and of_label.automatic == automatic else None
        )


def _record(checks: dict, key: tuple, automatic: str, found: str | None, event: Event) -> None:
    if found is None:
        checks.pop(key, None)
        return
    samples = dict(checks[key].samples) if key in checks else {}
    if sample := event.get("sample"):
        samples[sample["start_us"], sample["end_us"]] = automatic
    signature = event.get("author"), event.get("entered_us")
    checks[key] = Check(automatic, found, *signature, samples, bool(event.get("implied")))
