"""From a stream of NMEA 0183 to fixes, at most one a second."""

import re
from datetime import date, datetime, time
from math import isfinite, nan
from typing import NamedTuple

import pynmea2

from clickwatch.values.fixes import KNOT_M_S
from clickwatch.values.time import EPOCH, SECOND_US, to_us

# Found anywhere, since loggers put their own stamps around sentences and converters split them across packets.
SENTENCE = re.compile(rb"\$(?!P)[A-Z]{2}(?:RMC|GGA|GLL|ZDA),[^$*\r\n]{0,150}(?:\*[0-9A-Fa-f]{2}|(?=[$\r\n]))")
LONGEST_BYTES = 160
DAY_US = 86_400 * SECOND_US
RMC_LASTS_US = 15 * SECOND_US  # RMC has the course too, so the other sentences count only when it is missing
FEWEST_FIELDS = {"RMC": 9, "GGA": 8, "GLL": 5, "ZDA": 4}
FASTEST_KN = 100


class Reading(NamedTuple):
    """A FIX row. Its time is the GPS's own, and on 1 January 1970 until a sentence has given the date."""

    time_us: int
    latitude: float = nan
    longitude: float = nan
    course_deg: float = nan
    speed_m_s: float = nan

    @property
    def dated(self) -> bool:
        return self.time_us > 365 * DAY_US


class Decoder:
    def __init__(self) -> None:
        self.bad_sentences = 0
        self._unfinished = b""
        self._has_checksums = False  # once one is seen, a sentence without one was cut short
        self._now_us = self._rmc_us = -DAY_US // 2
        self._last_given: tuple[int, bool] | None = None

    def feed(self, data: bytes) -> list[Reading]:
        data, readings, end = self._unfinished + data, [], 0
        for match in SENTENCE.finditer(data):
            end = match.end()
            try:
                reading = self._read(match[0].decode("ascii"))
            except (ValueError, TypeError, OverflowError):  # pynmea2 leaves a field that it cannot convert as text
                self.bad_sentences += 1
                continue
            # Repeats of one time are dropped, so the fix of a receiver that has frozen goes stale.
            if reading and (key := (reading.time_us // SECOND_US, isfinite(reading.latitude))) != self._last_given:
                self._last_given = key
                readings.append(reading)
        self._unfinished = data[max(end, len(data) - LONGEST_BYTES) :]
        return readings

    def _read(self, text: str) -> Reading | None:
        sentence = pynmea2.parse(text, check=self._has_checksums)
        self._has_checksums |= "*" in text
        kind = sentence.sentence_type
        if len(sentence.data) < FEWEST_FIELDS[kind]:
            raise ValueError("cut short")
        if kind == "ZDA":
            self._set_time(sentence.timestamp, date(sentence.year, sentence.month, sentence.day))
            return None
        has_fix, clock = _has_fix(sentence), sentence.timestamp
        place = _place(sentence) if has_fix else ()
        if has_fix or clock:
            self._set_time(clock, sentence.datestamp if kind == "RMC" and has_fix else None)
        if kind == "RMC":
            self._rmc_us = self._now_us
        elif has_fix and abs(self._now_us - self._rmc_us) < RMC_LASTS_US:
            return None
        if not has_fix:
            return Reading(self._now_us + (0 if clock else 1))
        return Reading(self._now_us, *place, *(_motion(sentence) if kind == "RMC" else ()))

    def _set_time(self, clock: time, day: date | None) -> None:
        time_us = to_us(datetime.combine(day or EPOCH.date(), clock))
        if day is None:  # the day that is nearest to the last time known, which carries over midnight
            time_us += max(round((self._now_us - time_us) / DAY_US), 0) * DAY_US
        self._now_us = time_us


def _has_fix(sentence: pynmea2.TalkerSentence) -> bool:
    """Dead reckoning, typed-in and simulated positions are not fixes."""
    if sentence.sentence_type == "GGA":
        return sentence.gps_qual in range(1, 6)
    mode = sentence.mode_indicator if sentence.sentence_type == "RMC" else sentence.faa_mode
    return sentence.status == "A" and mode not in ("E", "M", "N", "S")


def _place(sentence: pynmea2.TalkerSentence) -> tuple[float, ...]:
    # pynmea2 reads a missing coordinate or side as 0°.
    if not (sentence.lat and sentence.lon and sentence.lat_dir in ("N", "S") and sentence.lon_dir in ("E", "W")):
        raise ValueError("no position")
    latitude, longitude = sentence.latitude, sentence.longitude
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise ValueError("not on Earth")
    return latitude, longitude


def _motion(rmc: pynmea2.RMC) -> tuple[float, ...]:
    course_deg, speed_kn = rmc.true_course, rmc.spd_over_grnd
    return (
        course_deg % 360 if isinstance(course_deg, float) and 0 <= course_deg <= 360 else nan,
        speed_kn * KNOT_M_S if isinstance(speed_kn, float) and 0 <= speed_kn <= FASTEST_KN else nan,
    )
