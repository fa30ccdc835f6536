from datetime import timedelta
from functools import reduce

import numpy as np
import pytest

from clickwatch.navigation.faults import Reachable
from clickwatch.navigation.log_file import LoggedFixes
from clickwatch.navigation.nmea import Reading
from clickwatch.values.time import SECOND_US, parse_time, to_datetime

NOON_US = parse_time("2024-06-01T12:00:00Z")


def logged(folder, minutes_north, weeks_early=0):
    with (folder / "gps.nmea").open("w") as file:
        for second, minutes in enumerate(minutes_north):
            at = to_datetime(NOON_US) + timedelta(seconds=second, weeks=-weeks_early)
            body = f"GNRMC,{at:%H%M%S},A,27{minutes:07.4f},N,08830.0000,W,10.0,0.0,{at:%d%m%y},,"
            file.write(f"${body}*{reduce(int.__xor__, body.encode()):02X}\r\n")
    return LoggedFixes(folder / "gps.nmea", 15).take(NOON_US)


@pytest.mark.parametrize("wild", [[0], [10], [10, 11, 12], [29]])
def test_fixes_that_the_ship_could_not_have_reached_are_dropped(tmp_path, wild):
    fixes = logged(tmp_path, [50 if second in wild else 10 + 0.003 * second for second in range(30)])
    assert np.ptp(fixes["latitude"]) < 0.01
    assert len(fixes) >= 29 - len(wild)


def test_a_new_place_that_holds_is_believed():
    reachable = Reachable()
    kept = [reachable(Reading(second * SECOND_US, 27 + (second >= 100), 0)) for second in range(200)]
    assert (all(kept[:100]), any(kept[100:160]), all(kept[160:])) == (True, False, True)


@pytest.mark.parametrize(("weeks_early", "left_weeks"), [(0, 0), (1024, 0), (2048, 0), (700, 700)])
def test_a_date_from_before_the_rollover_is_corrected(tmp_path, weeks_early, left_weeks):
    assert logged(tmp_path, [10, 10], weeks_early)["time_us"][0] == NOON_US - left_weeks * 7 * 86_400 * SECOND_US
