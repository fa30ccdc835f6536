"""The alarm's steps beside what the ship did."""

from operator import itemgetter

from clickwatch.results.selection import Row, Selection
from clickwatch.results.survey import log_entries


def alarm_record(selection: Selection) -> list[Row]:
    """The `alarm` and `operation` events in the range, by time.

    Each operation has `standing`: the step that raised each alarm which stood at the time. An acknowledged step has
    the `author` who acknowledged it, if known.
    """
    so_far = selection.between(end_us=selection.end_us)
    operations = [entry for entry in log_entries(selection) if entry["topic"] == "operation"]
    acknowledgements = reversed(list(selection.between().events("acknowledgement")))
    authors = {event["raised_us"]: event.get("author") for event in acknowledgements}
    standing: dict[tuple[str, str], Row] = {}
    rows: list[Row] = []
    for event in sorted([*map(dict, so_far.events("alarm")), *operations], key=itemgetter("time_us")):
        if event["topic"] == "operation":
            event["standing"] = list(standing.values())
        elif event["state"] == "raised":
            standing[event["kind"], event["subject"]] = event
        elif event["state"] == "acknowledged":
            event["author"] = authors.get(standing.get((event["kind"], event["subject"]), {}).get("time_us"))
        else:
            standing.pop((event["kind"], event["subject"]), None)
        if event["time_us"] >= selection.start_us:
            rows.append(event)
    return rows
