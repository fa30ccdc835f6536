import pandas as pd
import pytest

from clickwatch.store.writer import append_events
from clickwatch.vessel.earth import METRES_PER_DEGREE
from clickwatch.vessel.log import effort_event
from made_store import add_bin, at

SPEED_M_S = 5


def track(abeam_s, distance_m, label="B"):
    span = {"id": at(abeam_s - 20), "start_us": at(abeam_s - 20), "end_us": at(abeam_s + 20), "final": True}
    return {"topic": "track", "label": label, "distance_m": distance_m, "abeam_us": distance_m and at(abeam_s), **span}


@pytest.fixture
def voyage(tmp_path):
    """Due north for 20 minutes, of which the third five are not heard."""
    for start_s in (0, 300, 900):
        add_bin(tmp_path / "store", start_s)
    fixes = [
        {"topic": "position", "time_us": at(s), "latitude": 50 + s * SPEED_M_S / METRES_PER_DEGREE, "longitude": -5.0}
        for s in range(0, 1201, 10)
    ]
    tracks = [track(50, 100), track(150, 250), track(200, None), track(220, 9, "noise"), track(300, 80), track(450, 70)]
    append_events(tmp_path / "store", [*fixes, *tracks])
    return tmp_path / "store"


def test_the_flat_file_has_each_transects_effort_and_distances(voyage, export):
    marks = ((105, True), (400, False), (500, True))
    append_events(voyage, [effort_event(at(seconds), on) for seconds, on in marks])
    export(voyage, "--out distance.csv")
    flat = pd.read_csv("distance.csv")
    assert list(flat)[:6] == ["Region.Label", "Area", "Sample.Label", "Effort", "distance", "object"]
    assert list(flat.Effort) == pytest.approx([1.475, 1.475, 2.0], abs=0.001)
    assert list(flat.distance.fillna(-1)) == [0.25, 0.08, -1]
    assert (flat["Sample.Label"].nunique(), list(flat.unlocated_count)) == (2, [1, 1, 0])
    export(voyage, "--out distance.csv --type noise")
    assert pd.read_csv("distance.csv").distance.isna().tolist() == [True, True]


def test_a_survey_without_marks_is_one_transect(voyage, export):
    export(voyage, "--out distance.csv --start 2024-06-01T00:02")
    flat = pd.read_csv("distance.csv")
    assert list(flat.Effort) == pytest.approx([3.9] * 3, abs=0.001)
