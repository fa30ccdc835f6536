"""Detected clicks, and the listening that they came from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, cast

import numpy as np

HZ_PER_BIN = 500
DB_PER_STEP = 0.25
POWER_OF_STEP = (10 ** (-DB_PER_STEP * np.arange(256) / 10)).astype(np.float32)  # of a spectrum, as a share of its peak
WAVE_SAMPLES = 200
MAIN_BAND, LOW_BAND, HIGH_BAND = range(3)  # see `DetectorSettings.bands_at`
FAULTS = ("clipping", "dither only", "repeated buffer")
GROUPS = ("dolphin", "nbhf", "beaked", "sperm")  # of toothed whales; nbhf is narrow-band, high-frequency
GROUP_CODES = {group: code for code, group in enumerate(GROUPS, 1)}  # values of a click's `group`; 0 is none
NUISANCES = ("snaps", "pings", "ringing", "knocks")  # what else a click may look like

# Levels are dB re 1 µPa when calibrated, otherwise dB re full scale.
CLICK = np.dtype(
    [
        ("time_us", "<i8"),  # the envelope's peak
        ("level_db", "<f4"),  # peak to peak
        ("snr_db", "<f4"),  # envelope peak over the background's rms
        ("excess_db", "<f4"),  # largest sample over the trigger level
        ("peak_hz", "<f4"),
        ("bandwidth_hz", "<f4"),  # within 10 dB of the peak
        ("duration_us", "<f4"),  # the envelope's main lobe, above half its height
        ("sweep_khz_per_ms", "<f4"),  # slope of frequency through the click; beaked whales rise
        ("before_db", "<f4"),  # rms from 3 to 0.5 ms before it, over its largest sample
        ("after_db", "<f4"),  # likewise from 1 to 5 ms after it; high if it rings
        ("bearing_deg", "<f4"),  # NaN when unknown
        ("spectrum_peak_db", "<f4"),
        ("wave_peak", "<f4"),  # of full scale, for a wave value of 127
        ("low_hz", "<f4"),  # its band, in which all else is measured; its spectrum also covers the other bands
        ("high_hz", "<f4"),
        ("rate", "<i4"),
        ("clipped", "?"),
        ("band", "u1"),  # which of the detector's bands reported it; 0 is the main one
        ("group", "u1"),  # whose click it looks like: 1 + its place in GROUPS, or 0 for none
        ("likeness", "u1", len(GROUPS)),  # from its look alone, the chance in 255 that each group made it
        ("nuisance", "u1"),  # what it is if no animal's: 1 + its place in NUISANCES; 0 if it was never looked at
        ("echo", "?"),  # it repeats an earlier click: a reflection, a later pulse or ringing
    ],
    align=True,
)

FRAME = np.dtype(
    [
        ("start_us", "<i8"),
        ("end_us", "<i8"),
        ("noise_db", "<f4"),  # rms in the band
        ("threshold_db", "<f4"),  # peak-to-peak level of the weakest click that could be heard
        ("low_threshold_db", "<f4"),  # those two are of the main band; this is of the low one, if it is listened to
        ("high_threshold_db", "<f4"),
        ("rate", "<i4"),
        ("reach_hz", "<f4"),  # the highest frequency that the audio holds; 0 in frames where it was not measured
        ("fault", "u1"),  # of the input: 1 + its place in FAULTS, or 0 for none
        ("thinned", "<i8"),  # impulses past the rate limit, counted but not kept
    ]
)


@dataclass(frozen=True)
class Clicks:
    """Clicks in time order, a row each in three arrays."""

    table: np.ndarray  # CLICK
    spectra: np.ndarray  # uint8 steps of DB_PER_STEP under the click's own peak; column k is k * HZ_PER_BIN
    waves: np.ndarray  # int8, WAVE_SAMPLES of band-passed audio with the peak in the middle

    @classmethod
    def empty(cls, columns: int = 0) -> "Clicks":
        return cls(np.empty(0, CLICK), np.empty((0, columns), np.uint8), np.empty((0, WAVE_SAMPLES), np.int8))

    @classmethod
    def join(cls, parts: Sequence["Clicks"]) -> "Clicks":
        parts = [part for part in parts if len(part)]
        if len(parts) <= 1:
            return parts[0] if parts else cls.empty()
        columns = max(part.spectra.shape[1] for part in parts)  # they differ if the sample rate has changed
        return cls(
            join_records([part.table for part in parts]),
            np.concatenate([with_columns(part.spectra, columns) for part in parts]),
            np.concatenate([part.waves for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: slice | np.ndarray) -> "Clicks":
        if isinstance(rows, slice):
            return Clicks(self.table[rows], self.spectra[rows], self.waves[rows])
        if (rows := np.asarray(rows)).dtype == bool:  # `take` is several times as fast as indexing
            rows = np.flatnonzero(rows)
        return Clicks(self.table.take(rows), self.spectra.take(rows, axis=0), self.waves.take(rows, axis=0))

    @property
    def time_us(self) -> np.ndarray:
        return self.table["time_us"]

    def between(self, start_us: int, end_us: int) -> "Clicks":
        first, stop = self.time_us.searchsorted((start_us, end_us))
        return self[first:stop]

    def without_waves(self) -> "Clicks":
        """Far less to hold and to copy."""
        return Clicks(self.table, self.spectra, np.empty((len(self), 0), np.int8))

    def without_spectra(self) -> "Clicks":
        return Clicks(self.table, np.empty((len(self), 0), np.uint8), self.waves)

    def relative_spectra_db(self) -> np.ndarray:
        """Each spectrum with its peak at 0 dB."""
        return self.spectra * np.float32(-DB_PER_STEP)


@dataclass(frozen=True)
class Heard:
    """A stretch of unbroken listening: all that the stages after the detector get."""

    frames: np.ndarray  # FRAME, back to back, at least one
    clicks: Clicks

    @property
    def start_us(self) -> int:
        return int(self.frames["start_us"][0])

    @property
    def end_us(self) -> int:
        return int(self.frames["end_us"][-1])

    def trimmed(self, start_us: int, end_us: int) -> "Heard":
        """The part between two times that lie within it."""
        frames = self.frames[(self.frames["end_us"] > start_us) & (self.frames["start_us"] < end_us)]
        frames["start_us"][0], frames["end_us"][-1] = start_us, end_us
        return Heard(frames, self.clicks.between(start_us, end_us))


def unbroken_runs(heard: Sequence[Heard]) -> Iterator[Sequence[Heard]]:
    """Group what was heard without a break or a change in the spectra's width."""
    first, width = 0, 0
    for stop, (part, following) in enumerate(zip_longest(heard, heard[1:]), 1):
        width = part.clicks.spectra.shape[1] if len(part.clicks) else width
        alike = following and (not width or not len(following.clicks) or following.clicks.spectra.shape[1] == width)
        if not (alike and following.start_us == part.end_us):
            yield heard[first:stop]
            first, width = stop, 0


def of_detection(table: np.ndarray, detection: Mapping[str, Any]) -> np.ndarray:
    """Which of these CLICK records are the clicks of a `detection` event."""
    during = (table["time_us"] >= detection["start_us"]) & (table["time_us"] <= detection["end_us"])
    ends = (table["time_us"] == detection["start_us"]) | (
        table["time_us"] == detection["end_us"]
    )  # whatever they look like
    return ends | (during & (table["group"] == GROUP_CODES[detection["group"]]) & ~table["echo"])


def with_columns(spectra: np.ndarray, columns: int) -> np.ndarray:
    """Cut short, or filled up with silence."""
    lacking = columns - spectra.shape[1]
    return np.pad(spectra, ((0, 0), (0, lacking)), constant_values=255) if lacking > 0 else spectra[:, :columns]


def join_records(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Concatenate structured arrays of one type; NumPy's own way, and even `tobytes`, goes field by field."""
    return np.frombuffer(bytearray().join(cast(Any, map(np.ascontiguousarray, parts))), parts[0].dtype)
