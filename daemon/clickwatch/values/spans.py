"""Lists of spans of time. Each span includes its start and leaves out its end."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

Span = tuple[int, int]


def merged(spans: Iterable[Span], seam_us: int = 0) -> list[Span]:
    """In order, with those joined that overlap or are no more than a seam apart."""
    whole: list[Span] = []
    for start_us, end_us in sorted(spans):
        if whole and start_us <= whole[-1][1] + seam_us:
            start_us, end_us = whole[-1][0], max(end_us, whole.pop()[1])
        whole.append((start_us, end_us))
    return whole


def overlaps(spans: Sequence[Span], others: Sequence[Span]) -> Iterator[Span]:
    """The time that is in both lists. Each is in order."""
    for start_us, end_us in spans:
        at = bisect_right(others, start_us, key=itemgetter(1))
        while at < len(others) and others[at][0] < end_us:
            yield max(start_us, others[at][0]), min(end_us, others[at][1])
            at += 1


def holds(spans: Sequence[Span], time_us: int) -> bool:
    at = bisect_right(spans, time_us, key=itemgetter(1))
    return at < len(spans) and spans[at][0] <= time_us
