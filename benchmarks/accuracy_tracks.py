"""Agreement of the track linker with analysts' tracks from a towed array.

    python benchmarks/accuracy_tracks.py FOLDER

FOLDER holds gruden_all_detections.csv (time_s, bearing_deg) and gruden_labelled.csv (those and `animal`): Pina
Gruden's detections from NOAA's HICEAS 2017 survey, from github.com/PinaGruden/Extract_Pamguard_detections.
They have no levels or spectra to separate trains by, so runs of detections on one bearing stand in for trains.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from clickwatch.settings.array import ArraySettings
from clickwatch.values.time import SECOND_US
from clickwatch.values.trains import PART_US
from clickwatch.vessel.bearing_filter import Bearing
from clickwatch.vessel.tracks import Linker, steady_bearings

RUN_GAP_US, RUN_STEP_DEG = 5 * SECOND_US, 1.0


def runs(times_us: np.ndarray, bearings: np.ndarray) -> list[list[int]]:
    """Rows chained by nearest bearing and cut at a train's longest part, in the order that they end."""
    every: list[list[int]] = []
    running: list[list[int]] = []
    for row, (now, bearing) in enumerate(zip(times_us, bearings, strict=True)):
        running = [run for run in running if now - times_us[run[-1]] <= RUN_GAP_US and now - times_us[run[0]] < PART_US]
        nearest = min(running, key=lambda run: abs(bearings[run[-1]] - bearing), default=None)
        if nearest and abs(bearings[nearest[-1]] - bearing) <= RUN_STEP_DEG:
            nearest.append(row)
        else:
            running.append([row])
            every.append(running[-1])
    return sorted(every, key=lambda run: run[-1])


def linked(detections: pd.DataFrame) -> pd.DataFrame:
    detections = detections.sort_values("time_s", kind="stable")
    times_us, bearings = (detections.time_s * SECOND_US).to_numpy(np.int64), detections.bearing_deg.to_numpy()
    linker, tracks = Linker(ArraySettings().track_gap_s), np.full(len(detections), np.nan)
    for run in runs(times_us, bearings):
        linker.close(times_us[run[-1]] - PART_US)
        if marks := steady_bearings(times_us[run], bearings[run]):
            tracks[run] = linker.link(times_us[run], [Bearing(*mark, None) for mark in marks], None)
    return detections.assign(track=tracks)


def agreement(detections: pd.DataFrame) -> dict[str, float]:
    labelled = detections.dropna(subset="animal")
    table = pd.crosstab(labelled.animal, labelled.track)
    return {
        "on a track": table.sum().sum() / len(labelled),
        "purity": table.max(axis=0).sum() / table.sum().sum(),
        "completeness": table.max(axis=1).sum() / table.sum().sum(),
        "completeness, mean of tracks": (table.max(axis=1) / table.sum(axis=1)).mean(),
        "analysts' tracks": labelled.animal.nunique(),
        "our tracks with their detections": table.shape[1],
        "our tracks in all": detections.track.nunique(),
    }


def main(folder: Path) -> None:
    labelled = pd.read_csv(folder / "gruden_labelled.csv").drop_duplicates(["time_s", "bearing_deg"])
    everything = pd.read_csv(folder / "gruden_all_detections.csv").merge(labelled, "left", ["time_s", "bearing_deg"])
    inputs = {"labelled only": labelled, "all detections": everything}
    print(pd.DataFrame({name: agreement(linked(rows)) for name, rows in inputs.items()}).round(2))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
