"""The whole pipeline on recordings or on samples in memory."""

import json
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from clickwatch.api.results import Results, Time, microseconds
from clickwatch.archive.job import Progress, ReplaySummary, replay_plan
from clickwatch.archive.planning import prepare
from clickwatch.archive.workers import open_workers
from clickwatch.service.station import Station
from clickwatch.settings.load import load_settings
from clickwatch.values.audio import FULL_SCALE, Block
from clickwatch.values.errors import InputError
from clickwatch.values.time import to_datetime

BLOCK_FRAMES = 2**20
MOST_CHANNELS = 64
LOUDEST_FLOAT = 100  # times full scale: anything louder is in counts or pascals


def replay(
    paths: str | Path | Iterable[str | Path],
    store: str | Path,
    *,
    start: Time | None = None,
    since: Time | None = None,
    until: Time | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    templates: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> ReplaySummary:
    """Replay one recorder's files or folders into a store, leaving out the audio that it has already heard.

    The work is done in this process, on `workers` local processes, or on the Dask cluster at `scheduler`. `start` dates
    files that carry no time, and is in `replay.zone` unless it has a zone. Only audio from `since` to `until` is heard.
    `progress` is called with the seconds of audio done and the seconds to do in all.

    It returns a `ReplaySummary`. A file that cannot be read is listed in its `problems`, and raises no error unless
    none can be used.
    """
    given = [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | Path) else paths)]
    if not given:
        raise InputError("no files or folders were given")
    chosen, plan = prepare(given, _as_typed(start), config, _overrides(settings), _as_typed(since), _as_typed(until))
    folder = Path(store).expanduser()
    with open_workers(workers, scheduler) as pool:
        return replay_plan(plan, chosen, folder, templates, pool=pool, progress=progress)


def analyze(
    samples: ArrayLike,
    rate: float,
    start: Time = 0,
    *,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    templates: str | Path | None = None,
) -> Results:
    """Find the clicks, trains and types in unbroken audio, as `clickwatch replay` would, and return `Results`.

    `samples` is shaped (frames,) or (frames, channels): int16, int32, or floats with full scale at 1. `start` is the
    time of the first. The results lie in a temporary store for as long as they are in use, so export any to keep.

    ```python
    from pathlib import Path

    import soundfile

    import clickwatch

    samples, rate = soundfile.read(next(Path("audio").glob("*.wav")))
    results = clickwatch.analyze(samples, rate, "2024-06-01T12:00Z")
    print(results.table("counts")["count"].max(), "animals at once")
    ```
    """
    chosen = load_settings(config, ["store.clip_s=0", "store.noise_clicks_per_minute=null", *_overrides(settings)])
    audio = _checked(np.asarray(samples), rate)
    chosen.replay.check_channels(audio.shape[1], chosen.array.hydrophones if chosen.array.spacing_m else 1)
    whole = Block.starting(audio, int(rate), microseconds(start) or 0)
    folder = tempfile.mkdtemp(prefix="clickwatch-")
    try:
        with Station(chosen, folder, templates) as station:
            for first in range(0, len(whole), BLOCK_FRAMES):
                block = whole.cut(first, first + BLOCK_FRAMES)
                station.feed(replace(block, samples=_for_detector(chosen.replay.chosen(block.samples))))
            station.finish()
        results = Results(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(results._readers[0], shutil.rmtree, folder, ignore_errors=True)  # iterators hold the reader
    return results


def _as_typed(moment: Time | None) -> str | None:
    """A time as the command line would have it, so that one with no zone is in `replay.zone`."""
    if isinstance(moment, int | np.integer):
        moment = to_datetime(microseconds(moment) or 0)
    return None if moment is None else str(moment)


def _overrides(settings: Mapping[str, object] | None) -> list[str]:
    return [f"{key}={_as_text(value)}" for key, value in (settings or {}).items()]


def _as_text(value: object) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        return json.dumps(np.asarray(value).tolist())
    return "null" if value is None else str(value)


def _checked(audio: np.ndarray, rate: float) -> np.ndarray:
    if not float(rate).is_integer() or rate <= 0:
        raise InputError(f"the sample rate is {rate}; give a whole number of hertz")
    if audio.dtype not in FULL_SCALE and audio.dtype.kind != "f":
        raise InputError(f"samples are {audio.dtype}; give int16, int32, or floats with full scale at 1")
    audio = audio[:, None] if audio.ndim == 1 else audio
    if audio.ndim != 2 or audio.shape[1] > MOST_CHANNELS or not audio.size:
        raise InputError(f"samples are shaped {audio.shape}; give (frames,) or (frames, channels), with some frames")
    return audio


def _for_detector(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "f":
        samples = samples.astype(np.float32, copy=False)
        peak = max(np.fmax.reduce(samples, axis=None), -np.fmin.reduce(samples, axis=None))
        if LOUDEST_FLOAT < peak < np.inf:
            raise InputError(f"samples reach {peak:g}; floats must be scaled so that full scale is 1")
    return np.ascontiguousarray(samples)
