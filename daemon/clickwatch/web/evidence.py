"""One item's evidence, as plots and as sound."""

import base64
import io
from pathlib import PurePath
from typing import Any

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view

from clickwatch.results.checks import CLUSTER, Check
from clickwatch.results.evidence import ItemEvidence
from clickwatch.results.queue import Item, Kind
from clickwatch.results.summary import Summary
from clickwatch.store.records import Clip
from clickwatch.types.intervals import histogram, modal_interval_s
from clickwatch.values.clicks import HZ_PER_BIN, Clicks
from clickwatch.values.errors import InputError
from clickwatch.values.time import SECOND_US
from clickwatch.web.answers import Count, Time, plain

MOST_DOTS = 3_000  # each of the item's clicks and of the others
FFT_SAMPLES, COLUMNS = 256, 600
RANGE_DB = 50  # the most that a spectrogram shows
HEADROOM = 1.5  # a spectrogram reaches this many times the top of its clicks' band
RUMBLE_HZ = 2_000  # under every detector's band
SOUND_RATE = 22_050
SLOWINGS, PITCH_HZ = (2, 5, 10, 20, 30), 4_500  # the least slowing that brings the peak under this is used
LOUDEST = 0.7  # of full scale


def described(check: Check | None) -> dict[str, Any] | None:
    return check and check._asdict() | {"verdict": check.verdict, "samples": len(check.samples)}


def item(summary: Summary, kind: Kind, start_us: Time, which: Count) -> dict[str, Any]:
    """Spectra and intervals have the fields of a `type.` event."""
    found = ItemEvidence(summary.whole, Item(kind, start_us, which))
    own, clip, recording = found.own, found.clip, found.recording
    fields = (
        found.event if kind == CLUSTER else {"click_count": len(own), **found.event, **_spectrum_and_intervals(own)}
    )
    if kind == CLUSTER:
        # The template and the reason in the event belong to the label that it was stored with.
        outdated = ("template_spectrum_db", "template_ici_s", "reason") if found.automatic != fields["label"] else ()
        fields = fields | dict.fromkeys(outdated) | {"certainty": summary.whole.labels.of_event(fields).certainty}
    return {
        **fields,
        **found.item._asdict(),
        "automatic": found.automatic,
        "check": described(found.check),
        "minute_us": found.minute_us,
        "level_reference": summary.level_reference,
        "own": _dots(found, found.is_own),
        "others": _dots(found, ~found.is_own),
        "wave": _wave(own) if len(own) else None,
        "clip": clip and {"recorded": clip.recorded, "slowed": _slowing(own), **_spectrogram(clip, own)},
        "recording": recording and {"name": PurePath(recording[0]).name, "at_s": recording[1]},
    }


def _band_hz(clicks: Clicks) -> tuple[float, float]:
    """The band that most of them were found in."""
    if not len(clicks):
        return RUMBLE_HZ, np.inf
    middle = clicks.table[np.argsort(clicks.table["low_hz"])[len(clicks) // 2]]
    return float(middle["low_hz"]), float(middle["high_hz"])


def _spectrum_and_intervals(clicks: Clicks) -> dict[str, Any]:
    if not len(clicks):
        return {}
    first, last = (int(hertz // HZ_PER_BIN) for hertz in _band_hz(clicks))
    spectrum_db = clicks[:: len(clicks) // MOST_DOTS + 1].relative_spectra_db()[:, first : last + 1].mean(axis=0)
    return {
        "spectrum_low_hz": first * HZ_PER_BIN,
        "spectrum_step_hz": HZ_PER_BIN,
        "spectrum_db": plain(spectrum_db - spectrum_db.max(), 1),
        "ici_counts": histogram(np.diff(clicks.time_us)),
        "modal_ici_s": modal_interval_s(np.diff(clicks.time_us)),
    }


def _dots(found: ItemEvidence, chosen: np.ndarray) -> dict[str, list]:
    table = found.clicks.table[chosen]
    if len(table) > MOST_DOTS:
        table = table[np.argpartition(-table["level_db"], MOST_DOTS)[:MOST_DOTS]]
    return {
        "times_s": plain((table["time_us"] - found.minute_us) / SECOND_US, 3),
        "levels_db": plain(table["level_db"], 1),
    }


def _wave(clicks: Clicks) -> dict[str, Any]:
    """Of a strong click: not the very strongest, which may be a stray, and not a clipped one."""
    table = clicks.table
    order = np.lexsort((table["snr_db"], ~table["clipped"]))
    at = order[len(order) * 9 // 10]
    return {"rate": int(table["rate"][at]), "samples": clicks.waves[at].tolist()}


def _spectrogram(clip: Clip, own: Clicks) -> dict[str, Any]:
    """A byte for each frequency of each column. A column holds its loudest frame, so that no click is passed over."""
    samples = np.pad(clip.samples.astype(np.float32), (0, FFT_SAMPLES))
    frames = sliding_window_view(samples, FFT_SAMPLES)[:: FFT_SAMPLES // 2]
    windowed = (frames - frames.mean(axis=1, keepdims=True)) * np.hanning(FFT_SAMPLES).astype(np.float32)
    firsts = np.unique(np.arange(COLUMNS) * len(frames) // COLUMNS)
    levels_db = 20 * np.log10(np.maximum.reduceat(np.abs(np.fft.rfft(windowed)), firsts) + 1e-12)
    step_hz, (low_hz, high_hz) = clip.rate / FFT_SAMPLES, _band_hz(own)
    top = round(min(clip.rate / 2, HEADROOM * high_hz) / step_hz)
    levels_db = levels_db[:, : top + 1]
    in_band = levels_db[:, min(top, round(low_hz / step_hz)) :]
    floor_db = max(np.median(in_band), in_band.max() - RANGE_DB)
    shades = ((levels_db - floor_db) / max(in_band.max() - floor_db, 1)).clip(0, 1)
    times_us = own.time_us if len(own) else clip.click_times_us
    seconds, times_s = len(clip.samples) / clip.rate, (times_us - clip.start_us) / SECOND_US
    return {
        "start_us": clip.start_us,
        "seconds": seconds,
        "top_hz": top * step_hz,
        "columns": len(shades),
        "shades": base64.b64encode((255 * shades).astype(np.uint8).tobytes()).decode(),
        "clicks_s": plain(times_s[(times_s >= 0) & (times_s < seconds)], 4),
    }


def _slowing(own: Clicks) -> int:
    peak_hz = np.median(own.table["peak_hz"]) if len(own) else 10 * PITCH_HZ
    return next((factor for factor in SLOWINGS if peak_hz / factor <= PITCH_HZ), SLOWINGS[-1])


def sound(summary: Summary, kind: Kind, start_us: Time, which: Count, slowed: bool = False) -> bytes:
    """A WAV file that people can hear: the clip slowed, for its timbre, or else its envelope, for its rhythm."""
    found = ItemEvidence(summary.whole, Item(kind, start_us, which))
    if not (clip := found.clip):
        raise InputError("the clip is no longer stored")
    spectrum, hertz = np.fft.rfft(clip.samples.astype(float)), np.fft.rfftfreq(len(clip.samples), 1 / clip.rate)
    low_hz, high_hz = _band_hz(found.own)
    spectrum[(hertz < low_hz) | (hertz > high_hz)] = 0
    if not slowed:
        spectrum = np.fft.rfft(np.abs(np.fft.irfft(spectrum, len(clip.samples))))
        spectrum[0] = 0
    seconds = len(clip.samples) / clip.rate * (_slowing(found.own) if slowed else 1)
    samples = np.fft.irfft(spectrum, max(2, round(seconds * SOUND_RATE)))  # which also resamples
    file = io.BytesIO()
    soundfile.write(file, LOUDEST * samples / (np.abs(samples).max() or 1), SOUND_RATE, "PCM_16", format="WAV")
    return file.getvalue()
