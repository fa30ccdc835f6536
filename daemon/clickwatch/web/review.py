"""What a person reviews: the gallery of types, the log, and one bin with its evidence."""

import io
from typing import Any

import numpy as np
import soundfile

from clickwatch.results.bins import bin_rows
from clickwatch.results.selection import bin_of
from clickwatch.results.summary import Summary
from clickwatch.results.survey import logbook
from clickwatch.results.totals import TypeTotals, type_totals
from clickwatch.store.reader import StoreReader
from clickwatch.types.band import Band
from clickwatch.types.intervals import histogram
from clickwatch.types.library import spectra_of
from clickwatch.values.clicks import HZ_PER_BIN
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.events.types import TypeEvent
from clickwatch.values.time import SECOND_US
from clickwatch.web.history import plain
from clickwatch.web.now import for_trace

GALLERY_NODES, EXAMPLES, LISTED = 60, 4, 200
SLOWED = 10  # brings 20-90 kHz down to where ears work
RUMBLE_HZ = 2_000  # under every detector's band


def gallery(summary: Summary) -> list[dict[str, Any]]:
    return [
        {
            **summary.whole.naming(totals.label),
            "bins": len(totals.bins_us),
            "click_count": totals.click_count,
            "corrected": totals.corrected,
            "modal_ici_s": totals.modal_ici_s,
            "ici_counts": histogram(SECOND_US * np.array(totals.modal_icis_s)),
            "examples_us": totals.bins_us[::-1][:EXAMPLES].tolist(),
            **_spectrum(totals),
        }
        for totals in type_totals(summary, GALLERY_NODES)
    ]


def _spectrum(totals: TypeTotals) -> dict[str, Any]:
    if not totals.nodes:
        return {}
    band = Band.shared(totals.nodes)
    spectra = spectra_of(totals.nodes, band)
    return {
        "spectrum_low_hz": band.columns.start * HZ_PER_BIN,
        "spectrum_step_hz": HZ_PER_BIN,
        "spectrum_db": plain(spectra.mean(axis=0), 1),
        "quartiles_db": [plain(row, 1) for row in np.percentile(spectra, (75, 25), axis=0)],
    }


def log(summary: Summary) -> dict[str, Any]:
    corrections = [(each.part_us, each.automatic, each.corrected) for each in summary.clusters[::-1] if each.corrected]
    entries = logbook(summary.whole)[::-1]
    return {
        "on_effort": next((entry["on"] for entry in entries if entry["topic"] == "effort"), None),
        "entries": entries[:LISTED],
        "corrections": list(dict.fromkeys(corrections))[:LISTED],
    }


def five_minutes(summary: Summary, start_us: int) -> dict[str, Any]:
    """All about one bin. It has no `totals` if nothing was heard."""
    here, starts = summary.whole.between(*bin_of(start_us)), summary.bins["start_us"]
    totals = next(bin_rows(here), None)
    added = next((each for each in totals.pop("clusters") if not each.stored), None) if totals else None
    gaps = [gap for gap in summary.gaps if here.overlaps(gap["start_us"], gap["end_us"])]
    finals = sorted(
        here.events("type.", final=True), key=lambda each: (each["label"] == NOISE, each["label"] == UNKNOWN)
    )
    return {
        "start_us": here.start_us,
        "before_us": next(iter(starts[starts < here.start_us][-1:].tolist()), None),
        "after_us": next(iter(starts[starts > here.start_us][:1].tolist()), None),
        "totals": totals,
        "added": totals and {"start_us": added.part_us if added else totals["part_us"], "label": added and added.label},
        "clusters": [_cluster(summary, each) for each in finals],
        "events": [for_trace(each) for each in (*here.events("clicks", "train"), *gaps)],
        "sightings": list(here.events("sighting")),
    }


def _cluster(summary: Summary, event: TypeEvent) -> dict[str, Any]:
    label = summary.whole.labels.of_event(event)
    # The template and the reason in the event belong to the label that it was stored with.
    outdated = ("template_spectrum_db", "template_ici_s", "reason") if label.automatic != event["label"] else ()
    clip = event["label"] if _has_clip(summary.whole.reader, event) else None
    return {**event, **label._asdict(), **summary.whole.naming(label.label), **dict.fromkeys(outdated), "clip": clip}


def _has_clip(reader: StoreReader, event: TypeEvent) -> bool:
    """A bin's several unknown clusters share one clip, which may not hold all of them."""
    clip = reader.clip(event["start_us"], event["label"])
    node = dict(reader.placed_nodes(event["start_us"], event["start_us"] + 1)).get(event["node"] or 0)
    return bool(clip and node and np.isin(clip.click_times_us, node.click_times_us).any())


def slowed_clip(summary: Summary, start_us: int, label: str) -> bytes:
    """A WAV file that plays the evidence slowly and at a comfortable level."""
    if not (clip := summary.whole.reader.clip(start_us, label)):
        raise InputError("the clip is no longer stored")
    spectrum = np.fft.rfft(clip.samples.astype(float))
    spectrum[: RUMBLE_HZ * len(clip.samples) // clip.rate + 1] = 0
    samples = np.fft.irfft(spectrum)
    file = io.BytesIO()
    soundfile.write(file, 0.7 * samples / (np.abs(samples).max() or 1), clip.rate // SLOWED, "PCM_16", format="WAV")
    return file.getvalue()
