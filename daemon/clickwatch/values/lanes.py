"""Sixty-four floats that a kernel holds in vector registers and works on at once.

numba vectorises simple loops by itself, but it keeps a filter's running sums in memory, and spends most of a short loop
on checks and remainders. LLVM splits these operations to fit any processor. None of them checks bounds.
"""

from typing import Any

import numba.extending
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.cpython.unsafe.numbers import trailing_zeros

LANES = 64
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
intrinsic: Any = numba.extending.intrinsic  # each is given its arguments' types, and returns a signature and an emitter
first_lane: Any = trailing_zeros  # of those whose bits are set


class _LanesType(types.Type):
    pass


@numba.extending.register_model(_LanesType)
class _LanesModel(numba.extending.models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


Lanes = _LanesType("Lanes")


@intrinsic
def zeros(_: Any) -> Any:
    return Lanes(), lambda *_: FLOATS(None)


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """array[start : start + LANES], of contiguous float32."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return (Lanes(array, types.intp), emit) if _holds_lanes(array) else None


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """array[start : start + LANES] = lanes"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return (types.void(array, types.intp, Lanes), emit) if _holds_lanes(array) else None


@intrinsic
def add_scaled(_: Any, total: Any, weight: Any, lanes: Any) -> Any:
    """total + weight * lanes"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        product = builder.fmul(_repeated(builder, values[1]), values[2], flags=["contract"])
        return builder.fadd(values[0], product, flags=["contract"])

    return Lanes(Lanes, types.float32, Lanes), emit


@intrinsic
def add(_: Any, one: Any, other: Any) -> Any:
    return Lanes(Lanes, Lanes), lambda _, builder, __, values: builder.fadd(*values)


@intrinsic
def multiply(_: Any, one: Any, other: Any) -> Any:
    return Lanes(Lanes, Lanes), lambda _, builder, __, values: builder.fmul(*values)


@intrinsic
def full(_: Any, value: Any) -> Any:
    """The value in every lane."""
    return Lanes(types.float32), lambda _, builder, __, values: _repeated(builder, values[0])


@intrinsic
def at_least(_: Any, lanes: Any, least: Any) -> Any:
    """maximum(lanes, least)"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floor = _repeated(builder, values[1])
        return builder.select(builder.fcmp_ordered("<", values[0], floor), floor, values[0])

    return Lanes(Lanes, types.float32), emit


@intrinsic
def pair_sums(_: Any, early: Any, late: Any) -> Any:
    """concatenate([early, late]).reshape(LANES, 2).sum(axis=1)"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(*(_picked(builder, values[0], values[1], range(first, 2 * LANES, 2)) for first in (0, 1)))

    return Lanes(Lanes, Lanes), emit


@intrinsic
def running_sums(_: Any, lanes: Any) -> Any:
    """cumsum(lanes)"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums, shift = values[0], 1
        while shift < LANES:
            sums = builder.fadd(sums, _picked(builder, FLOATS(None), sums, range(LANES - shift, 2 * LANES - shift)))
            shift *= 2
        return sums

    return Lanes(Lanes), emit


@intrinsic
def largest(_: Any, lanes: Any, count: Any) -> Any:
    """abs(lanes[:count]).max()"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counted = builder.icmp_signed("<", INTEGERS(list(range(LANES))), _repeated(builder, values[1]))
        sizes = builder.select(counted, _magnitudes(builder, values[0]), INTEGERS(None))
        kind = ir.FunctionType(INTEGERS.element, [INTEGERS])
        reduce = get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.smax.v{LANES}i32")
        return builder.bitcast(builder.call(reduce, [sizes]), FLOATS.element)

    return types.float32(Lanes, types.int32), emit


@intrinsic
def summed(_: Any, lanes: Any) -> Any:
    """lanes.sum()"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums, half = values[0], LANES // 2
        while half:
            sums = builder.fadd(sums, _picked(builder, sums, sums, range(half, half + LANES)))
            half //= 2
        return builder.extract_element(sums, INTEGERS.element(0))

    return types.float32(Lanes), emit


@intrinsic
def reaching(_: Any, lanes: Any, level: Any) -> Any:
    """abs(lanes) >= level, as an integer with a bit for each lane, the lowest first."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sizes = builder.bitcast(_magnitudes(builder, values[0]), FLOATS)
        return _compared(builder, sizes, ">=", _repeated(builder, values[1]))

    return types.int64(Lanes, types.float32), emit


@intrinsic
def equal(_: Any, lanes: Any, value: Any) -> Any:
    """lanes == value, likewise as bits."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _compared(builder, values[0], "==", _repeated(builder, values[1]))

    return types.int64(Lanes, types.float32), emit


@intrinsic
def above(_: Any, lanes: Any, others: Any) -> Any:
    """lanes > others, likewise as bits."""
    return types.int64(Lanes, Lanes), lambda _, builder, __, values: _compared(builder, values[0], ">", values[1])


def _holds_lanes(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    first = builder.gep(context.make_array(array_type)(context, builder, array).data, [start])
    return builder.bitcast(first, FLOATS.as_pointer())


def _repeated(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, INTEGERS.element(0))
    return builder.shuffle_vector(single, single, INTEGERS(None))


def _picked(builder: Any, early: Any, late: Any, places: range) -> Any:
    return builder.shuffle_vector(early, late, INTEGERS(list(places)))


def _compared(builder: Any, lanes: Any, relation: str, others: Any) -> Any:
    return builder.bitcast(builder.fcmp_ordered(relation, lanes, others), ir.IntType(LANES))


def _magnitudes(builder: Any, lanes: Any) -> Any:
    """Without its sign, a float's bits sort as its magnitude does."""
    return builder.and_(builder.bitcast(lanes, INTEGERS), _repeated(builder, INTEGERS.element(2**31 - 1)))
