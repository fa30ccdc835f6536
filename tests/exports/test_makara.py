"""The rules here are those of NOAA's validator, makaraValidatr."""

import csv
import re
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from clickwatch.store.writer import append_events
from made_clicks import START_US
from made_store import add_bin, at

CLICKS = np.arange(50) * 0.1
REQUIRED = {
    *("deployment_organization_code", "deployment_code", "analysis_organization_code", "analysis_code"),
    *("detection_start_datetime", "detection_sound_source_code", "detection_call_type_code", "detection_result_code"),
}
OPTIONAL = ("end_datetime", "effort_secs", "n_validated", "n_total", "latitude", "longitude", "comments")
FORMATS = {
    "_code": r"[A-Z0-9_-]+",
    "_datetime": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ",
    "_total": r"\d+",
    "_validated": r"\d+",
    "_secs": r"\d*(\.\d+)?",
    "itude": r"-?\d*(\.\d+)?",
}


@pytest.fixture
def makara(export):
    def rows(store, options="", columns="sound_source_code call_type_code result_code n_total"):
        export(store, f"--format makara --out d.csv --organization nefsc {options}")
        with Path("d.csv").open() as file:
            found = list(csv.DictReader(file))
        for row in found:
            assert row.keys() == REQUIRED | {f"detection_{name}" for name in OPTIONAL}
            for name, value in row.items():
                assert all(re.fullmatch(rule, value) for ending, rule in FORMATS.items() if name.endswith(ending)), name
            assert datetime.fromisoformat(row["detection_end_datetime"]) <= datetime.now(UTC)
        return [" ".join(row.get(name) or row[f"detection_{name}"] for name in columns.split()) for row in found]

    return rows


def test_each_group_has_its_own_codes(tmp_path, makara):
    add_bin(tmp_path, 0, types={"unknown": CLICKS, "Z": 9 + CLICKS[:20]}, groups={"unknown": "dolphin", "Z": "beaked"})
    add_bin(tmp_path, 3600, types={"P": CLICKS}, groups={"P": "nbhf", "sperm": "noise"})
    assert makara(tmp_path) == [
        "UNDO OD_CLICK_IMP DETECTED 50",  # and no row for porpoises, which 96 kHz cannot hold
        "UNBW OD_CLICK_FM DETECTED 20",
        "SPWH SPWH_USC NOT_DETECTED 0",
        "UNDO OD_CLICK_IMP NOT_DETECTED 0",
        "NBHF OD_CLICK_NBHF DETECTED 50",
        "UNBW OD_CLICK_FM NOT_DETECTED 0",
        "SPWH SPWH_USC NOT_AVAILABLE 0",
    ]
    assert makara(tmp_path, "--source Z=GOBW --source nbhf=HAPO --source UNLD")[:5] == [
        "UNLD OD_CLICK_IMP DETECTED 50",
        "UNBW OD_CLICK_FM NOT_DETECTED 0",
        "SPWH SPWH_USC NOT_DETECTED 0",
        "GOBW OD_CLICK_FM DETECTED 20",
        "UNLD OD_CLICK_IMP NOT_DETECTED 0",
    ]


def test_format_1_has_a_row_for_each_hour_heard_and_each_source(store, makara):
    assert makara(store, "--source B=GRAM:OD_CLICK", "sound_source_code result_code effort_secs n_total") == [
        *("UNDO DETECTED 600 40", "GRAM DETECTED 600 100"),
        *("UNDO NOT_DETECTED 300 0", "GRAM NOT_DETECTED 300 0"),
        *("UNDO NOT_AVAILABLE 300 0", "GRAM NOT_AVAILABLE 300 0"),
    ]
    assert set(makara(store, "--source B=GRAM:OD_CLICK", "call_type_code")) == {"OD_CLICK_IMP"}
    columns = "analysis_organization_code deployment_code latitude end_datetime"
    assert makara(store, "", columns)[0] == "NEFSC REEF_1 28.5 2024-06-01T01:00:00Z"


def test_no_species_is_claimed_for_clicks_of_no_group(tmp_path, makara):
    add_bin(tmp_path, 0, types={"unknown": [1, 2]})
    assert makara(tmp_path, "", "result_code") == ["POSSIBLY_DETECTED"]
    assert makara(tmp_path, "--source unknown=UNDO", "result_code") == ["DETECTED"]


def test_checked_clicks_are_validated(tmp_path, makara):
    add_bin(tmp_path, 0, types={"B": [*CLICKS, *(60 + CLICKS[:30])]}, groups={"B": "dolphin"})
    check = {"topic": "check", "start_us": at(60), "group": "dolphin", "detected": True, "found": "dolphin"}
    append_events(tmp_path, [check])
    assert makara(tmp_path, "", "n_validated n_total")[0] == "30 80"


def test_the_hour_in_progress_does_not_end_in_the_future(tmp_path, makara):
    add_bin(tmp_path, (time.time() - START_US / 1e6) // 300 * 300, 0.2, groups={})
    assert makara(tmp_path, "", "result_code comments")[0].startswith("NOT_AVAILABLE too short")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "--organization"),
        ("--organization UNKNOWN", "--organization"),
        ("--organization NEFSC --deployment a.b", "cannot be a Makara code"),
    ],
)
def test_what_makara_would_refuse_is_refused(store, export, options, cause):
    assert cause in export(store, f"--format makara --out d.csv {options}", status=1).stderr
    assert not Path("d.csv").exists()
