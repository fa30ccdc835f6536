"""TPWS files for DetEdit, with their ID and FD files of labels."""

import glob
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.io import savemat

from clickwatch.exports.job import Job, file_name
from clickwatch.results.clicks import labelled_clicks
from clickwatch.results.selection import Selection
from clickwatch.store.whole_files import is_stream
from clickwatch.values.clicks import HIGH_BAND, HZ_PER_BIN, LOW_BAND, Clicks
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE
from clickwatch.values.time import DAY_US

FILE_CLICKS = 100_000  # MAT files of this version are written, and loaded, whole
DATENUM_OF_1970 = 719_529
COUNTS_PER_STEP = 2**15 / 127  # of a stored wave whose peak is at full scale
UNLABELLED, FALSE = 0, -1
COLOURS, OTHERS = 10, "other types"  # DetEdit has a colour for this many labels
# What DetEdit's settings for each kind of animal look for in a file's name. It has no word for all beaked whales.
SET_NAMES = {"dolphin": "Delphin", "nbhf": "Porpoise", "beaked": "Beaked", "sperm": "Pm"}
BAND_GROUPS = {LOW_BAND: "sperm", HIGH_BAND: "nbhf"}  # for clicks of no group; those of the main band go with dolphins


@dataclass
class _Set:
    """The files of one group's clicks. It holds clicks of one sample rate until they fill a part."""

    job: Job
    path: Path
    legend: list[str]
    parts: int = 0
    held: list[tuple[Clicks, np.ndarray]] = field(default_factory=list)  # with each click's label number

    def add(self, clicks: Clicks, ids: np.ndarray) -> None:
        while len(clicks):
            room, rates = FILE_CLICKS - sum(len(each) for each, _ in self.held), clicks.table["rate"]
            if self.held and (not room or _layout(self.held[0][0]) != _layout(clicks)):
                self._write_part()
                continue
            size = int(min([room, len(clicks), *np.flatnonzero(rates != rates[0])[:1]]))
            self.held.append((clicks[:size], ids[:size]))
            clicks, ids = clicks[size:], ids[size:]

    def finish(self) -> None:
        if self.parts:
            self._write_part()
        else:
            _write(self.job, self.path, self.held, self.legend)

    def _write_part(self) -> None:
        self.parts += 1
        _write(self.job, _renamed(self.path, f"part{self.parts:03}_TPWS"), self.held, self.legend)
        self.held = []


def _layout(clicks: Clicks) -> tuple[int, int]:
    return clicks.table["rate"][0], clicks.spectra.shape[1]


def export_tpws(job: Job) -> None:
    if not job.may_be_folder and is_stream(job.out):
        raise InputError(f"TPWS is a set of files and cannot be written to {job.out}; give a folder")
    if not job.may_be_folder and len(job.selections) > 1:
        raise InputError(f"{job.out} is one file and cannot hold {len(job.selections)} stations; give a folder")
    for selection in job.selections:
        _export_station(job, selection)
    if not job.may_be_folder and not any(f"{name}_TPWS" in job.out.name for name in SET_NAMES.values()):
        job.notes.append("DetEdit's dolphin settings find these files only under a name like SITE_Delphin_TPWS1.mat.")


def _export_station(job: Job, selection: Selection) -> None:
    """A folder gets a set for each group, since DetEdit's settings suit one kind of animal at a time."""
    stem = file_name("_".join([selection.station, *(selection.types or ["all"])]))
    paths = {
        group: job.out / f"{stem}_{name}_TPWS1.mat" if job.may_be_folder else job.out
        for group, name in SET_NAMES.items()
    }
    numbers, legend = _numbers(selection)
    sets = {path: _Set(job, path, legend) for path in paths.values()}
    for group, clicks, ids in _by_group(selection, numbers, split=job.may_be_folder):
        sets[paths[group]].add(clicks, ids)
    for each in [each for each in sets.values() if each.held] or [sets[paths["dolphin"]]]:
        each.finish()
    for path in sets:
        parts = path.parent.glob(glob.escape(_renamed(path, "part###_TPWS").name).replace("###", "[0-9]*"))
        if stale := [old for old in (path, *parts) if old.exists() and old not in job.written]:
            raise InputError(
                f"{min(stale)} is left from an earlier export and would mix with this one; give a new folder"
            )
    if selection.last_bin and selection.last_bin["level_reference"] == "dBFS":
        job.notes.append("The store has no calibration, so MPP is in dBFS: set DetEdit's threshRL below zero.")
    if OTHERS in legend:
        job.notes.append(f"DetEdit has {COLOURS} colours, so the rarest types share the last; choose some with --type.")


def _numbers(selection: Selection) -> tuple[dict[str, int], list[str]]:
    """Each label's number, and each number's name."""
    labels = legend = selection.between().sought_labels
    if len(labels) > COLOURS:
        clicks = Counter[str]()
        for cluster in selection.clusters():
            clicks[cluster.label] += cluster.click_count or 0
        labels = sorted(selection.sought_labels, key=lambda label: -clicks[label])
        legend = labels if len(labels) <= COLOURS else [*labels[: COLOURS - 1], OTHERS]
    return {label: min(number, COLOURS) for number, label in enumerate(labels, 1)} | {NOISE: FALSE}, legend


def _by_group(selection: Selection, numbers: dict[str, int], split: bool) -> Iterator[tuple[str, Clicks, np.ndarray]]:
    for found in labelled_clicks(selection):
        clicks, ids = (
            found.clicks,
            np.array([numbers.get(label, UNLABELLED) for label, *_ in found.labels])[found.codes],
        )
        groups = np.array([group if split and group else "" for *_, group in found.labels], "U7")[found.codes]
        for band, group in BAND_GROUPS.items() if split else ():
            groups[(groups == "") & (clicks.table["band"] == band)] = group
        groups[groups == ""] = "dolphin"
        for group in SET_NAMES:
            if (own := groups == group).any():
                yield (group, clicks, ids) if own.all() else (group, clicks[own], ids[own])


def _write(job: Job, path: Path, part: list[tuple[Clicks, np.ndarray]], legend: list[str]) -> None:
    if _renamed(job.claim(path), "TD").exists():
        raise InputError(f"DetEdit has opened {path}, so its label files may hold edits; export under another name")
    clicks = Clicks.join([clicks for clicks, _ in part])
    ids = np.concatenate([np.empty(0), *(ids for _, ids in part)])
    days = clicks.time_us / DAY_US + DATENUM_OF_1970
    # Versions of DetEdit differ: names come from the cell array `labels`, or from `mySpID`.
    numbered = [(label, float(number)) for number, label in enumerate(legend, 1)]
    names = {"labels": np.array([legend], object), "mySpID": np.array([numbered], [("Name", "O"), ("zID_Label", "O")])}
    contents = {
        path: {"MTT": days[:, None], **_measures(clicks)},
        _renamed(path, "ID"): {"zID": np.column_stack([days, ids])[ids > UNLABELLED], **names},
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
        columns = np.flatnonzero((hz >= table["low_hz"].min()) & (hz <= table["high_hz"].max()))
    # MATLAB stores arrays by column. Transposing the bytes is quicker than transposing the floats made from them.
    transposed = Clicks(table, _by_column(clicks.spectra)[columns].T, _by_column(clicks.waves).T)
    spectra = transposed.relative_spectra_db()
    spectra += (table["spectrum_peak_db"] + _triton_scale_db(table["rate"]))[:, None]
    return {
        "MPP": table["level_db"].astype(np.float64)[:, None],
        "MSP": spectra,
        "MSN": transposed.waves * (table["wave_peak"] * np.float32(COUNTS_PER_STEP))[:, None],
        "f": columns[None] * (HZ_PER_BIN / 1000),
    }


def _triton_scale_db(rate: np.ndarray) -> np.ndarray:
    """What puts a stored spectrum on the scale of Triton's SPICE detector, which DetEdit's thresholds assume.

    Both transform 2 ms. Ours is divided by the number of samples and doubled in power; Triton's is divided, in power,
    by the width of a column. The difference is 22 dB at 200 kHz.
    """
    return (20 * np.log10(rate / HZ_PER_BIN) - 10 * np.log10(2 * HZ_PER_BIN)).astype(np.float32)


def _by_column(rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(rows.T)


def _renamed(path: Path, kind: str) -> Path:
    """As DetEdit finds a TPWS file's companions."""
    before, found, after = path.name.rpartition("TPWS")
    return path.with_name(before + kind + after if found else f"{path.stem}_{kind}1.mat")
