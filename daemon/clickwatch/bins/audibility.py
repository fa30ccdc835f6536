"""The one rule for when each group of whales could have been heard, and why not when it could not."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clickwatch.bins.usual_level import UsualLevel
from clickwatch.settings import Settings
from clickwatch.settings.detector import Passband
from clickwatch.values.audio import is_resampled
from clickwatch.values.clicks import FAULTS, GROUPS, HIGH_BAND, LOW_BAND, MAIN_BAND
from clickwatch.values.events.sounds import OUT_OF_BAND, BinEvent, MaskedEvent
from clickwatch.values.time import BIN_US, MINUTE_US, SECOND_US, floor_to

REASONS = (None, *FAULTS, "resampled", "impulses", "noise", OUT_OF_BAND)
AUDIBLE, (RESAMPLED, IMPULSES, NOISE, OUTSIDE) = 0, range(1 + len(FAULTS), len(REASONS))
THRESHOLDS = {MAIN_BAND: "threshold_db", LOW_BAND: "low_threshold_db", HIGH_BAND: "high_threshold_db"}
JUDGED = (*THRESHOLDS.values(), "thinned", "reach_hz", "rate", "fault")  # all that the rule reads of a frame
MASKED_DBFS = -20  # a threshold this near full scale hides clicks, whatever the calibration might be
ROUNDING_DB = 0.01  # so that a trigger set at the reference level itself is not masking
SPERM_LOUDER_DB = 10  # than a dolphin at the source, so the low band may be this much noisier than the reference level


class Needs(NamedTuple):
    low_hz: float  # where a group's clicks are strong
    high_hz: float
    width_hz: float  # how much of that must be listened to


NEEDS = {
    "dolphin": Needs(16_000, 80_000, 5_000),
    "nbhf": Needs(115_000, 145_000, 20_000),
    "beaked": Needs(30_000, 60_000, 12_000),
    "sperm": Needs(3_000, 15_000, 8_000),
}


def condensed(frames: np.ndarray) -> np.ndarray:
    """Frames with their thresholds in whole dB, and those that are then alike joined: all that `of_bin` needs."""
    frames = frames.copy()
    frames["thinned"], frames["reach_hz"] = frames["thinned"] > 0, _reach_hz(frames, 0)
    for name in THRESHOLDS.values():
        frames[name] = np.ceil(frames[name] - ROUNDING_DB)
    differs = frames["start_us"][1:] != frames["end_us"][:-1]
    for name in JUDGED:
        differs |= frames[name][1:] != frames[name][:-1]
    runs = frames[np.append(True, differs)]
    runs["end_us"] = frames["end_us"][np.append(differs, True)]
    return runs


class Audibility:
    def __init__(self, settings: Settings) -> None:
        self._detector, self._settings = settings.detector, settings.bins
        self._calibrated = settings.calibration.calibrated
        self._usual = {band: UsualLevel(settings.bins.site_rise_db) for band in THRESHOLDS}
        self._quiet_db: dict[int, float] = {}  # each band's threshold in the quietest tenth of the last bin
        self._reach_hz = 0.0  # as last measured in what `of_stretch` was given
        self._last_facts: list = []
        self._last_answer: tuple[dict[str, float], dict[str, str]] = {}, {}

    @property
    def memory(self) -> list:
        return [usual.memory for usual in self._usual.values()]

    def recall(self, memory: list) -> None:
        for usual, its_memory in zip(self._usual.values(), memory, strict=False):
            usual.memory = its_memory

    def of_bin(self, event: BinEvent, frames: np.ndarray) -> list[BinEvent | MaskedEvent]:
        """The bin with its audible time, after any earlier times that it shows to have been masked."""
        self._last_facts = []
        start_us, end_us, reach_hz = event["start_us"], event["end_us"], _reach_hz(frames, 0)
        heard_s = (frames["end_us"].clip(max=end_us) - frames["start_us"].clip(min=start_us)) / SECOND_US
        faults = self._faults(frames, reach_hz)
        revised = [] if self._calibrated else list(self._learn(event, frames, faults == AUDIBLE, heard_s))
        reasons = self._reasons(frames, reach_hz, faults)
        edges_us = floor_to(start_us, BIN_US) + MINUTE_US * np.arange(BIN_US // MINUTE_US + 1)
        edges_us = edges_us.clip(start_us, end_us)[:, None]
        by_minute_s = np.diff(edges_us.clip(frames["start_us"], frames["end_us"]), axis=0) / SECOND_US
        judged = event.copy()
        judged["masked_s"] = round(float(heard_s[self._in_band(MAIN_BAND, frames, faults) != AUDIBLE].sum()), 6)
        judged["audible_s"] = {
            group: (by_minute_s @ (its_reasons == AUDIBLE)).round(6).tolist() for group, its_reasons in reasons.items()
        }
        judged["inaudible"] = _main_reasons(reasons, heard_s)
        judged["reach_hz"] = _quantile(reach_hz, heard_s, 0.5)
        return [*revised, judged]

    def of_stretch(self, frames: np.ndarray) -> tuple[dict[str, float], dict[str, str]]:
        """Each group's audible seconds, and the reasons, for the latest audio while its bin is still open."""
        heard_s = (frames["end_us"] - frames["start_us"]) / SECOND_US
        facts = [heard_s.tolist(), *(frames[name].tolist() for name in JUDGED)]
        if facts != self._last_facts:  # live, nine frames in ten are like the one before
            reach_hz = _reach_hz(frames, self._reach_hz)
            self._reach_hz, self._last_facts = float(reach_hz[-1]), facts
            reasons = self._reasons(frames, reach_hz, self._faults(frames, reach_hz))
            audible_s = {group: float(heard_s @ (its_reasons == AUDIBLE)) for group, its_reasons in reasons.items()}
            self._last_answer = audible_s, _main_reasons(reasons, heard_s)
        return self._last_answer

    def _faults(self, frames: np.ndarray, reach_hz: np.ndarray) -> np.ndarray:
        """For each frame, the reason that holds in every band."""
        faults = np.where(frames["thinned"] > 0, IMPULSES, AUDIBLE)
        top_hz = np.minimum(self._detector.high_hz, frames["rate"] / 2)
        faults[is_resampled(reach_hz, self._detector.low_hz, top_hz)] = RESAMPLED
        return np.where(frames["fault"], frames["fault"], faults)

    def _reasons(self, frames: np.ndarray, reach_hz: np.ndarray, faults: np.ndarray) -> dict[str, np.ndarray]:
        reasons = {group: np.full(len(frames), OUTSIDE) for group in GROUPS}
        for rate in set(frames["rate"].tolist()):
            for band in self._detector.bands_at(rate):
                in_band = self._in_band(band.number, frames, faults)
                for group, needs in NEEDS.items():
                    if (least_reach_hz := self._least_reach_hz(band, needs)) is not None:
                        own = np.where((reach_hz >= least_reach_hz) | (faults != AUDIBLE), in_band, OUTSIDE)
                        np.minimum(reasons[group], own, out=reasons[group], where=frames["rate"] == rate)
        return reasons

    def _least_reach_hz(self, band: Passband, needs: Needs) -> float | None:
        """Up to which the audio must hold sound for a band to hear a group; None if the band never can."""
        reach_hz = max(band.low_hz, needs.low_hz, self._detector.min_peak_hz) + needs.width_hz
        return reach_hz if reach_hz <= min(band.high_hz, needs.high_hz, self._detector.max_peak_hz) else None

    def _in_band(self, band: int, frames: np.ndarray, faults: np.ndarray) -> np.ndarray:
        if self._calibrated:
            limit_db = np.ceil(self._settings.reference_level_db) + ROUNDING_DB + SPERM_LOUDER_DB * (band == LOW_BAND)
        else:
            within_bin_db = self._quiet_db.get(band, np.inf) + self._settings.masking_rise_db
            limit_db = min(within_bin_db, self._usual[band].limit_db, MASKED_DBFS)
        return np.where((faults == AUDIBLE) & (frames[THRESHOLDS[band]] > limit_db), NOISE, faults)

    def _learn(
        self, event: BinEvent, frames: np.ndarray, sound: np.ndarray, heard_s: np.ndarray
    ) -> Iterator[MaskedEvent]:
        """Only sound input says how loud the site is."""
        rate, self._quiet_db = int(_quantile(frames["rate"], heard_s, 0.5)), {}
        rows = sound & (frames["rate"] == rate)
        for band in self._detector.bands_at(rate) if rows.any() else ():
            thresholds = frames[THRESHOLDS[band.number]][rows]
            self._quiet_db[band.number] = _quantile(thresholds, heard_s[rows], 0.1)
            level_db, span_us = _quantile(thresholds, heard_s[rows], 0.5), (event["start_us"], event["end_us"])
            if level_db == np.inf:  # the band was not listened to
                continue
            groups = [group for group, needs in NEEDS.items() if self._least_reach_hz(band, needs)]
            for start_us, end_us in self._usual[band.number].add(level_db, float(heard_s[rows].sum()), *span_us):
                yield MaskedEvent(topic="masked", start_us=start_us, end_us=end_us, groups=groups)


def _reach_hz(frames: np.ndarray, earlier_hz: float) -> np.ndarray:
    """For each frame. A measurement holds until the next; with no earlier one, the first also holds before it."""
    measured = np.flatnonzero(frames["reach_hz"])
    values = frames["reach_hz"][measured]
    before_hz = earlier_hz or (values[0] if len(values) else np.inf)
    latest = measured.searchsorted(np.arange(len(frames)), "right")
    return np.minimum(np.append(before_hz, values)[latest], frames["rate"] / 2)


def _quantile(values: np.ndarray, heard_s: np.ndarray, share: float) -> float:
    order = values.argsort()
    return float(values[order[heard_s[order].cumsum().searchsorted(share * heard_s.sum())]])


def _main_reasons(reasons: dict[str, np.ndarray], heard_s: np.ndarray) -> dict[str, str]:
    seconds = {group: np.bincount(its_reasons, heard_s, len(REASONS))[1:] for group, its_reasons in reasons.items()}
    return {group: str(REASONS[1 + lost_s.argmax()]) for group, lost_s in seconds.items() if lost_s.any()}
