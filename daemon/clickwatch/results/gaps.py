"""The time that was not heard, and how much of it was lost."""

from collections.abc import Iterator

from clickwatch.results.schedule import DUTY_CYCLE, PLANNED_CAUSES, lost_us
from clickwatch.results.selection import EARLIEST, LATEST, Overlaps, Row, Selection, span_fields
from clickwatch.values.spans import merged
from clickwatch.values.time import SEAM_US, SECOND_US


def gap_rows(selection: Selection) -> Iterator[Row]:
    """From the record of listening: a gap that was reported may since have been filled by replaying more files."""
    reported, heard = Overlaps(selection.spans("gap")), merged(selection.reader.heard(), SEAM_US)
    edges = [EARLIEST, *(edge for span in heard for edge in span), LATEST]
    lost = dict(zip(edges[2:-2:2], lost_us(heard).tolist(), strict=True))
    skipped_s = selection.settings.get("replay", {}).get("skip_start_s", 0)
    for start_us, end_us in zip(edges[::2], edges[1::2], strict=True):
        if not selection.overlaps(start_us, end_us):
            continue
        gaps = every = reported.over(start_us, end_us)
        if not gaps and (start_us == EARLIEST or end_us == LATEST):
            continue
        if start_us != EARLIEST:  # a clock that ran ahead and came back reported one gap that holds all the later ones
            gaps = [gap for gap in gaps if abs(gap["start_us"] - start_us) <= SECOND_US] or gaps
        cause = gaps[0]["cause"] if gaps else "no audio"
        row = span_fields(
            gaps[0]["start_us"] if start_us == EARLIEST else start_us,
            every[-1]["end_us"] if end_us == LATEST else end_us,
        )
        planned = start_us in lost and cause in PLANNED_CAUSES
        lost_s = lost[start_us] / SECOND_US if planned else row["duration_s"]
        if lost_s == 0 and row["duration_s"] > skipped_s + SEAM_US / SECOND_US:
            cause = DUTY_CYCLE
        yield row | {"topic": "gap", "cause": cause, "lost_s": lost_s}
