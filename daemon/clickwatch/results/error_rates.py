"""Every check, and how often the automatic results were wrong in the random samples."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from operator import itemgetter

from clickwatch.results.checks import CLUSTER, CONFIRMED, DETECTION, QUIET, REJECTED, RELABELLED, Check, verdict
from clickwatch.results.selection import Row, Selection
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.time import BIN_US, MINUTE_US

CONFIDENCE = 0.95
SUBJECT = ("kind", "group", "label", "start_us", "end_us")  # what a rate is of
ORDER = (DETECTION, QUIET, CLUSTER)


def check_rows(selection: Selection) -> list[Row]:
    """The checks that stand, in the time order of their items."""
    rows = (
        row | check._asdict() | {"verdict": check.verdict, "sampled": bool(check.samples)}
        for row, check in _checks(selection)
        if not selection.types or (row["kind"] == CLUSTER and any(map(selection.wants, check[:2])))
    )
    return sorted(rows, key=itemgetter("start_us"))


def _checks(selection: Selection) -> Iterator[tuple[Row, Check]]:
    checks = selection.labels.checks
    for (start_us, group), check in list(checks.minutes.items()):
        if selection.overlaps(start_us, start_us + MINUTE_US):
            kind = QUIET if check.automatic == NOISE else DETECTION
            yield {"kind": kind, "start_us": start_us, "group": group, "node": None}, check
    for (start_us, node), check in list(checks.clusters.items()):
        if selection.overlaps(start_us, start_us + BIN_US):
            yield {"kind": CLUSTER, "start_us": start_us, "group": None, "node": node}, check


def rate_rows(selection: Selection) -> list[Row]:
    """A row for each group's detections, each group's quiet minutes and each type's clusters, in each sampled period.

    Samples of different periods are never pooled, as that would weight a period by how hard it was sampled. A rate is
    of the labels as they were when drawn; `since_relabelled` counts those that a library has changed since.
    """
    tallies: defaultdict[tuple, Counter[str]] = defaultdict(Counter)
    for row, check in _checks(selection):
        for span, automatic in check.samples.items():
            label = automatic if row["kind"] == CLUSTER else None
            if selection.wants(label):
                tally = tallies[row["kind"], row["group"], label, *span]
                tally.update(("checked", verdict(automatic, check.found)))
                if label and selection.labels.of(row["start_us"], row["node"], label).automatic != label:
                    tally["since_relabelled"] += 1
    rows = [dict(zip(SUBJECT, key, strict=True)) | _rate(tally, key[2]) for key, tally in tallies.items()]
    return sorted(rows, key=lambda row: (ORDER.index(row["kind"]), row["group"] or row["label"], row["start_us"] or 0))


def _rate(tally: Counter[str], label: str | None) -> Row:
    checked = tally["checked"]
    wrong = tally[REJECTED] if label == UNKNOWN else checked - tally[CONFIRMED]  # `unknown` claims only an animal
    low, high = exact_interval(wrong, checked)
    counts = {name: tally[name] for name in ("checked", REJECTED, RELABELLED, "since_relabelled")}
    return counts | {"wrong": wrong, "rate": wrong / checked, "rate_low": low, "rate_high": high}


def exact_interval(wrong: int, checked: int) -> tuple[float, float]:
    """Clopper and Pearson's, which keeps its confidence when errors are few or none."""
    from scipy.special import betaincinv

    tail = (1 - CONFIDENCE) / 2
    low = betaincinv(wrong, checked - wrong + 1, tail) if wrong else 0
    high = betaincinv(wrong + 1, checked - wrong, 1 - tail) if wrong < checked else 1
    return float(low), float(high)
