"""A click's spectrum as the tracker compares it: a short unit vector, which is all zeros when that cue is off."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function

from clickwatch.values.clicks import HZ_PER_BIN, POWER_OF_STEP
from clickwatch.values.jit import summing_helper
from clickwatch.values.lanes import intrinsic

BANDS = 24
PART = ir.VectorType(ir.FloatType(), 8)  # bands that are compared at once
POWER_FLOOR = 0.002  # of the peak's power (-27 dB); weaker bands are mostly noise


@summing_helper
def fill_shape(shape: np.ndarray, spectrum: np.ndarray, low_hz: float, high_hz: float) -> None:
    """Use the fourth root of power: a log would magnify noise in weak bands, and power the ripple in strong ones."""
    top = min(high_hz / HZ_PER_BIN, len(spectrum) - 1.0)
    bottom = min(low_hz / HZ_PER_BIN, top)
    width, total = (top - bottom) / BANDS, np.float32(0)
    column = np.uint64(bottom)
    latest = POWER_OF_STEP[spectrum[column]]
    for band in range(len(shape)):  # each shares its first column with the one below
        last, power = np.uint64(bottom + (band + 1) * width), latest
        columns = np.float32(last - column + 1)
        while column < last:
            column += np.uint64(1)
            latest = POWER_OF_STEP[spectrum[column]]
            power += latest
        shape[band] = power / columns
    for band in range(len(shape)):
        shape[band] = np.sqrt(shape[band] + np.float32(POWER_FLOOR))
        total += shape[band]
    for band in range(len(shape)):
        shape[band] = np.sqrt(shape[band] / total)


@intrinsic
def shape_distance(_: Any, one: Any, other: Any) -> Any:
    """((one.shape - other.shape) ** 2).sum(), for two records. numba would spend longer on so short a loop's checks."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        squares = PART(None)
        for first in range(0, BANDS, PART.count):
            step = builder.fsub(
                *(_part(builder, *record, first) for record in zip(signature.args, values, strict=True))
            )
            squares = builder.fadd(squares, builder.fmul(step, step, flags=["contract"]), flags=["contract"])
        kind = ir.FunctionType(PART.element, [PART.element, PART])
        add_up = get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{PART.count}f32")
        return builder.fpext(builder.call(add_up, [PART.element(-0.0), squares], fastmath=["reassoc"]), ir.DoubleType())

    return types.float64(one, other), emit


def _part(builder: Any, record_type: Any, record: Any, first: int) -> Any:
    offset = ir.IntType(32)(record_type.offset("shape") + first * np.float32().itemsize)
    return builder.load(builder.bitcast(builder.gep(record, [offset.type(0), offset]), PART.as_pointer()), align=4)
