"""Tables as data frames, and clicks as arrays."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from clickwatch.exports.batches import click_columns, of_columns
from clickwatch.exports.tables import TABLES
from clickwatch.results.selection import Selection
from clickwatch.values.clicks import HZ_PER_BIN, WAVE_SAMPLES

NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}  # as floats, they would hide what they are
WAVE_STEPS = 127  # of a stored wave, from zero to its peak


class ClickArrays(NamedTuple):
    """Row k of each array is the click in row k of `table`."""

    table: pd.DataFrame  # the clicks table, with its labels
    frequencies_hz: np.ndarray  # of the columns of `spectra_db`
    spectra_db: np.ndarray  # in the unit of `level_reference`; NaN outside the band in which the click was found
    waveforms: np.ndarray  # band-passed, with the peak in the middle and full scale at 1
    rates: np.ndarray  # of each waveform, in Hz


def as_frame(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    return table.to_pandas(types_mapper=NULLABLE.get)


def click_arrays(selections: Sequence[Selection]) -> Iterator[ClickArrays]:
    for selection in selections:
        complete = TABLES["clicks"].completer(selection)
        for columns, (clicks, *_) in click_columns(selection):
            own, hz = clicks.table[:, None], np.arange(clicks.spectra.shape[1]) * HZ_PER_BIN
            spectra_db = clicks.relative_spectra_db() + own["spectrum_peak_db"]
            spectra_db[(hz < own["low_hz"]) | (hz > own["high_hz"])] = np.nan
            frame = as_frame(complete(of_columns(columns, TABLES["clicks"].own_schema)))
            waveforms = clicks.waves * (own["wave_peak"] / WAVE_STEPS)
            yield ClickArrays(frame, hz, spectra_db, waveforms, clicks.table["rate"].copy())


def joined_arrays(parts: list[ClickArrays]) -> ClickArrays:
    """Spectra from a narrower band are filled out with NaN."""
    if not parts:
        frame, waveforms = as_frame(TABLES["clicks"].schema.empty_table()), np.empty((0, WAVE_SAMPLES), np.float32)
        return ClickArrays(frame, np.empty(0, int), np.empty((0, 0), np.float32), waveforms, np.empty(0, np.int32))
    tables, frequencies, spectra, waves, rates = zip(*parts, strict=True)
    hz = max(frequencies, key=len)
    widened = [np.pad(each, ((0, 0), (0, len(hz) - each.shape[1])), constant_values=np.nan) for each in spectra]
    return ClickArrays(pd.concat(tables, ignore_index=True), hz, *map(np.concatenate, (widened, waves, rates)))
