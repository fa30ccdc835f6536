"""What a person reviews: the gallery of types, the log, and one bin with its evidence."""

import io
from typing import Any

import numpy as np
import soundfile

from clickwatch.exports.logbook import logbook
from clickwatch.exports.selection import Selection
from clickwatch.overview.portraits import Portrait, portraits
from clickwatch.overview.results import Results
from clickwatch.types.band import Band
from clickwatch.types.intervals import histogram
from clickwatch.types.library import spectra_of
from clickwatch.values.clicks import HZ_PER_BIN
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE, UNKNOWN, Event
from clickwatch.values.time import BIN_US, SECOND_US, floor_to
from clickwatch.web.history import plain
from clickwatch.web.now import TRACE_FIELDS, for_trace

GALLERY_NODES, EXAMPLES, LISTED = 60, 4, 200
SLOWED = 10  # brings 20-90 kHz down to where ears work
RUMBLE_HZ = 2_000  # under every detector's band


def gallery(results: Results) -> list[dict[str, Any]]:
    return [
        {
            **results.naming(portrait.label),
            "bins": len(portrait.bins_us),
            "click_count": portrait.click_count,
            "corrected": portrait.corrected,
            "modal_ici_s": portrait.modal_ici_s,
            "ici_counts": histogram(SECOND_US * np.array(portrait.modal_icis_s)),
            "examples_us": portrait.bins_us[::-1][:EXAMPLES].tolist(),
            **_spectrum(portrait),
        }
        for portrait in portraits(results, GALLERY_NODES)
    ]


def _spectrum(portrait: Portrait) -> dict[str, Any]:
    if not portrait.nodes:
        return {}
    band = Band.shared(portrait.nodes)
    spectra = spectra_of(portrait.nodes, band)
    return {
        "spectrum_low_hz": band.columns.start * HZ_PER_BIN,
        "spectrum_step_hz": HZ_PER_BIN,
        "spectrum_db": plain(spectra.mean(axis=0), 1),
        "quartiles_db": [plain(row, 1) for row in np.percentile(spectra, (75, 25), axis=0)],
    }


def log(results: Results) -> dict[str, Any]:
    changes = [(each.start_us, each.label.automatic, each.label.corrected) for each in results.findings]
    changes += [(start_us, None, label) for start_us, label in results.added.items()]
    corrections = sorted({change for change in changes if change[2]}, key=lambda change: -change[0])
    entries = logbook(Selection(results.reader))[::-1]
    return {
        "on_effort": next((entry["on"] for entry in entries if entry["topic"] == "effort"), None),
        "entries": entries[:LISTED],
        "corrections": corrections[:LISTED],
    }


def five_minutes(results: Results, start_us: int) -> dict[str, Any]:
    """All about one slot of the grid. It has no part if nothing was heard, and two if a restart cut it."""
    start_us = floor_to(start_us, BIN_US)
    reader, end_us = results.reader, start_us + BIN_US
    events = list(reader.events(("bin", "type.", "clicks", "train", "sighting"), start_us=start_us, end_us=end_us))
    gaps = [gap for gap in results.gaps if gap["final"] and gap["start_us"] < end_us and gap["end_us"] > start_us]
    finals = [each for each in events if each["topic"].startswith("type.") and each["final"]]
    starts = results.slots["start_us"]
    return {
        "start_us": start_us,
        "before_us": next(iter(starts[starts < start_us][-1:].tolist()), None),
        "after_us": next(iter(starts[starts > start_us][:1].tolist()), None),
        "parts": [each | {"added": results.added.get(each["start_us"])} for each in events if each["topic"] == "bin"],
        "clusters": [
            _cluster(results, each) | {"clip": each["label"] if _has_clip(results, each) else None}
            for each in sorted(finals, key=lambda each: (each["label"] == NOISE, each["label"] == UNKNOWN))
        ],
        "events": [for_trace(each) for each in (*events, *gaps) if each["topic"] in TRACE_FIELDS],
        "sightings": [each for each in events if each["topic"] == "sighting"],
    }


def _cluster(results: Results, event: Event) -> Event:
    label = results.labels.of_event(event)
    # The template and the reason in the event belong to the label that it was stored with.
    outdated = ("template_spectrum_db", "template_ici_s", "reason") if label.automatic != event["label"] else ()
    return event | label._asdict() | {"label": label.current} | dict.fromkeys(outdated)


def _has_clip(results: Results, event: Event) -> bool:
    """A bin's several unknown clusters share one clip, which may not hold all of them."""
    clip = results.reader.clip(event["start_us"], event["label"])
    node = dict(results.reader.placed_nodes(event["start_us"], event["start_us"] + 1)).get(event["node"])
    return bool(clip and node and np.isin(clip.click_times_us, node.click_times_us).any())


def slowed_clip(results: Results, start_us: int, label: str) -> bytes:
    """A WAV file that plays the evidence slowly and at a comfortable level."""
    if not (clip := results.reader.clip(start_us, label)):
        raise InputError("the clip is no longer stored")
    spectrum = np.fft.rfft(clip.samples.astype(float))
    spectrum[: RUMBLE_HZ * len(clip.samples) // clip.rate + 1] = 0
    samples = np.fft.irfft(spectrum)
    file = io.BytesIO()
    soundfile.write(file, 0.7 * samples / (np.abs(samples).max() or 1), clip.rate // SLOWED, "PCM_16", format="WAV")
    return file.getvalue()
