"""Events as lines for a person."""

from typing import Any

from clickwatch.values.events import Event, time_of_event
from clickwatch.values.time import SECOND_US, format_time

COMMON = ("topic", "seq", "topic_seq", "station", "version", "start_us", "time_us")


def describe(event: Event) -> str:
    topic = event["topic"]
    time_us = time_of_event(event)
    text = DESCRIBERS.get(topic.partition(".")[0], _fields)(event)
    if event.get("stored") is False:
        text += " (NOT STORED)"
    line = f"{format_time(time_us) if time_us else '':20} {event['seq'] or '':>7} {topic:<14} {text}"
    # Labels and notes are users' text, which must not drive the terminal.
    return line if line.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _length(event: Event) -> str:
    seconds = (event["end_us"] - event["start_us"]) / SECOND_US
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def _animals(count: int, event: Event) -> str:
    return ("at least " if event.get("at_least") else "") + _count(count, "animal")


def _clicks(event: Event) -> str:
    level_db, peak_hz = max(zip(event["level_db"], event["peak_hz"], strict=True))
    return f"{_count(len(event['time_us']), 'click')}, loudest {level_db:.0f} dB at {peak_hz / 1000:.0f} kHz"


def _detection(event: Event) -> str:
    if event["retracted"]:
        return f"{event['group']} withdrawn"
    clicks = f"{_count(event['click_count'], 'click')} in {_length(event)}"
    return f"{event['group']}, {clicks}, {'final' if event['final'] else 'provisional'}"


def _train(event: Event) -> str:
    text = f"{_count(len(event['click_times_us']), 'click')} in {_length(event)}, {event['ici_s'] * 1000:.0f} ms apart"
    bearing = "" if event["bearing_deg"] is None else f", bearing {event['bearing_deg']:.0f}°"
    return ", ".join(filter(None, (text + bearing, event.get("group"), event["label"], event.get("reason"))))


def _track(event: Event) -> str:
    course = f"{event['bearings_deg'][0]:.0f}° to {event['bearings_deg'][-1]:.0f}° in {_length(event)}"
    if event["distance_m"] is None:
        where = f"no distance ({event['no_distance']})"
    else:
        where = f"{event['distance_m']:.0f} ± {event['distance_sd_m']:.0f} m off the line"
    return f"{event['label'] or 'unnamed'}, {course}, {where}, {'final' if event['final'] else 'open'}"


def _position(event: Event) -> str:
    return "no fix" if event["latitude"] is None else f"{event['latitude']:.5f}, {event['longitude']:.5f}"


def _bin(event: Event) -> str:
    text = f"{_count(event['click_count'], 'click')} in {event['effort_s']:.0f} s of listening"
    masked = f", {event['masked_s']:.0f} s masked" if event["masked_s"] else ""
    return f"{text}{masked}, noise {event['noise_db']:.0f} {event['level_reference']}"


def _type(event: Event) -> str:
    if event.get("retracted"):
        return f"{event['label']} withdrawn"
    parts = [event["label"] + (f" ({event['species']})" if event.get("species") else "")]
    parts.append(_count(event["click_count"], "click"))
    if event["modal_ici_s"] is not None:
        parts.append(f"{event['modal_ici_s'] * 1000:.0f} ms apart")
    if event["certainty"] is not None:
        parts.append(f"certainty {event['certainty']:.2f}")
    if event["reason"]:
        parts.append(event["reason"])
    return ", ".join([*parts, "final" if event["final"] else "provisional"])


def _discovery(event: Event) -> str:
    return f"new type {event['label']}, peak {event['peak_hz'] / 1000:.0f} kHz, heard in {_count(event['bins'], 'bin')}"


def _encounter(event: Event) -> str:
    group = f"{event['group']} " if "group" in event else ""
    if not event["final"] or event.get("retracted"):
        return group + ("withdrawn" if event["final"] else "began")
    ending = "cut short" if event["truncated"] else "ended"
    return f"{group}{ending} after {_length(event)}, {_animals(event['max_animals'], event)} at once"


def _gap(event: Event) -> str:
    return f"{'did not listen for ' + _length(event) if event['final'] else 'NOT LISTENING'}: {event['cause']}"


def _alarm(event: Event) -> str:
    subject = f"cannot hear ({event['cause']})" if event["kind"] == "input" else event["subject"]
    state = "RAISED" if event["state"] == "raised" else event["state"]
    return f"{state}: {subject}" + ("; all clear" if event["all_clear"] else "")


def _status(event: Event) -> str:
    health = "healthy" if event["healthy"] else "UNHEALTHY: " + "; ".join(event["problems"])
    return ", ".join(filter(None, (event["station"], event.get("state"), health)))


def _fields(event: Event) -> str:
    return ", ".join(
        f"{key} {_short(value)}" for key, value in event.items() if key not in COMMON and value is not None
    )


def _short(value: Any) -> str:
    return f"[{len(value)} values]" if isinstance(value, list | dict) and len(value) > 5 else str(value)


DESCRIBERS = {
    "alarm": _alarm,
    "clicks": _clicks,
    "detection": _detection,
    "train": _train,
    "animals": lambda event: f"{_animals(event['count'], event)} clicking",
    "bin": _bin,
    "type": _type,
    "encounter": _encounter,
    "discovery": _discovery,
    "gap": _gap,
    "track": _track,
    "position": _position,
    "status": _status,
}
