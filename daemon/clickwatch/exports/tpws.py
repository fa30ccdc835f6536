"""TPWS files for DetEdit, with their ID and FD files of labels."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.io import savemat

from clickwatch.exports.job import Job
from clickwatch.results.clicks import labelled_clicks
from clickwatch.results.selection import Selection
from clickwatch.store.whole_files import is_stream
from clickwatch.values.clicks import HZ_PER_BIN, Clicks
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE
from clickwatch.values.time import SECOND_US

FILE_CLICKS = 100_000  # MAT files of this version are written, and loaded, whole
DATENUM_OF_1970 = 719_529
COUNTS_PER_STEP = 2**15 / 127  # of a stored wave whose peak is at full scale
UNLABELLED, FALSE = 0, -1

Part = list[tuple[Clicks, np.ndarray]]  # with each click's label number


def export_tpws(job: Job) -> None:
    for selection in job.selections:
        _export_station(job, selection)


def _export_station(job: Job, selection: Selection) -> None:
    name = "_".join([selection.station, *(selection.types or ["all"])])
    path = job.out / (re.sub(r"[^\w-]", "-", name)[:100] + "_TPWS1.mat") if job.may_be_folder else job.out
    if is_stream(path):
        raise InputError(f"TPWS is a set of files and cannot be written to {path}; give a folder")
    labels = selection.between().sought_labels
    for number, (part, is_last) in enumerate(_parts(selection, labels), 1):
        _write(job, path if is_last and number == 1 else _renamed(path, f"part{number:03}_TPWS"), part, labels)
    parts = path.parent.glob(glob.escape(_renamed(path, "part###_TPWS").name).replace("###", "[0-9]*"))
    if stale := [old for old in (path, *parts) if old.exists() and old not in job.written]:
        raise InputError(f"{min(stale)} is left from an earlier export and would mix with this one; give a new folder")
    if selection.last_bin and selection.last_bin["level_reference"] == "dBFS":
        job.notes.append("The store has no calibration, so MPP is in dBFS: set DetEdit's threshRL below zero.")
    if "TPWS" not in path.name:
        job.notes.append("DetEdit finds these files only under names such as SITE_TPWS1.mat and SITE_ID1.mat.")


def _parts(selection: Selection, labels: list[str]) -> Iterator[tuple[Part, bool]]:
    """Clicks of one sample rate and band, and whether they are the last. There is always one part."""
    numbers = {label: number for number, label in enumerate(labels, 1)} | {NOISE: FALSE}
    part: Part = []
    count, kind = 0, None
    for clicks, _, codes, named in labelled_clicks(selection):
        ids = np.array([numbers.get(label, UNLABELLED) for label, _, _ in named])[codes]
        while len(clicks):
            kinds = clicks.table[["rate", "low_hz", "high_hz"]]
            its_kind = kinds[0].item(), clicks.spectra.shape[1]
            if part and (its_kind != kind or count == FILE_CLICKS):
                yield part, False
                part.clear()
                count = 0
            size = int(min([len(clicks), FILE_CLICKS - count, *np.flatnonzero(kinds != kinds[0])[:1]]))
            part.append((clicks[:size], ids[:size]))
            clicks, ids, count, kind = clicks[size:], ids[size:], count + size, its_kind
    yield part, True


def _write(job: Job, path: Path, part: Part, labels: list[str]) -> None:
    if _renamed(path, "TD").exists():
        raise InputError(f"DetEdit has opened {path}, so its label files may hold edits; export under another name")
    clicks = Clicks.join([clicks for clicks, _ in part])
    ids = np.concatenate([np.empty(0), *(ids for _, ids in part)])
    days = clicks.time_us / (86_400 * SECOND_US) + DATENUM_OF_1970
    legend = np.array(
        [(label, float(number)) for number, label in enumerate(labels, 1)], [("Name", object), ("zID_Label", object)]
    )
    contents = {
        path: {"MTT": days[:, None], **_measures(clicks)},
        _renamed(path, "ID"): {"zID": np.column_stack([days, ids])[ids > UNLABELLED], "mySpID": legend[None]},
        _renamed(path, "FD"): {"zFD": days[ids == FALSE, None]},
    }
    counts = {"click": len(clicks), "label": np.sum(ids > UNLABELLED), "false click": np.sum(ids == FALSE)}
    for (target, variables), (what, count) in zip(contents.items(), counts.items(), strict=True):
        with job.files.open(target) as file:
            savemat(file, variables)
        job.wrote(target, int(count), what)


def _measures(clicks: Clicks) -> dict[str, np.ndarray]:
    table, columns = clicks.table, np.empty(0, int)
    if len(clicks):
        hz = np.arange(clicks.spectra.shape[1]) * HZ_PER_BIN
        columns = np.flatnonzero((hz >= table["low_hz"][0]) & (hz <= table["high_hz"][0]))
    # MATLAB stores arrays by column. Transposing the bytes is quicker than transposing the floats made from them.
    transposed = Clicks(table, _by_column(clicks.spectra)[columns].T, _by_column(clicks.waves).T)
    spectra = transposed.relative_spectra_db()
    spectra += table["spectrum_peak_db"][:, None]
    return {
        "MPP": table["level_db"].astype(np.float64)[:, None],
        "MSP": spectra,
        "MSN": transposed.waves * (table["wave_peak"] * np.float32(COUNTS_PER_STEP))[:, None],
        "f": columns[None] * (HZ_PER_BIN / 1000),
    }


def _by_column(rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(rows.T)


def _renamed(path: Path, kind: str) -> Path:
    """As DetEdit finds a TPWS file's companions."""
    before, found, after = path.name.rpartition("TPWS")
    return path.with_name(before + kind + after if found else f"{path.stem}_{kind}1.mat")
