"""Sixty-four floats that a kernel holds in vector registers and works on at once.

numba vectorises simple loops by itself, but it keeps a filter's running sums in memory, and spends most of a short loop
on checks and remainders. LLVM splits these operations to fit any processor. None of them checks bounds.
"""

from collections.abc import Iterable
from typing import Any

import numba.extending
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, voidptr_t
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

LANES = 64
CACHE_LINE = 64  # bytes
TO_READ_SOON = (0, 2, 1)  # the options of LLVM's prefetch: to read, into the second-level cache, data
INTEGER = ir.IntType(32)
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(INTEGER, LANES)
intrinsic: Any = numba.extending.intrinsic  # each is given its arguments' types, and returns a signature and an emitter
first_lane: Any = trailing_zeros  # of those whose bits are set
lanes_after_last: Any = leading_zeros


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
def load_alternate(_: Any, array: Any, start: Any) -> Any:
    """array[start : start + 2 * LANES : 2], of contiguous float32 or signed integers. One more item is read."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = builder.load(_address(context, builder, array, values[0], values[1], 2 * LANES), align=1)
        evens = _picked(builder, items, items, range(0, 2 * LANES, 2))
        return evens if array.dtype == types.float32 else builder.sitofp(evens, FLOATS)

    return (Lanes(array, types.intp), emit) if array.layout == "C" else None


@intrinsic
def prefetch(_: Any, array: Any, start: Any) -> Any:
    """Have array[start : start + LANES] brought into the cache, and do not wait. It may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = builder.bitcast(_address(context, builder, array, *values), voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [voidptr_t, *[INTEGER] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [voidptr_t], kind)
        for line in range(0, LANES * array.dtype.bitwidth // 8, CACHE_LINE):
            builder.call(hint, [builder.gep(first, [INTEGER(line)]), *map(INTEGER, TO_READ_SOON)])

    return types.void(array, types.intp), emit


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
def eight_on(_: Any, early: Any, late: Any) -> Any:
    """concatenate([early, late])[8 : 8 + LANES]. The rest of `late` is never worked out."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _picked(builder, values[0], values[1], range(8, 8 + LANES))

    return Lanes(Lanes, Lanes), emit


@intrinsic
def pair_sums(_: Any, early: Any, late: Any) -> Any:
    """concatenate([early, late]).reshape(LANES, 2).sum(axis=1)"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(*(_picked(builder, values[0], values[1], range(first, 2 * LANES, 2)) for first in (0, 1)))

    return Lanes(Lanes, Lanes), emit


@intrinsic
def sums_of_four(_: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    """concatenate([first, second, third, fourth]).reshape(LANES, 4).sum(axis=1)"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # AVX pairs items cheaply only within each half of a register, so the sums are put in order once, at the end.
        evens = [start + at for start in range(0, 2 * LANES, 16) for at in (0, 2, 8, 10, 4, 6, 12, 14)]
        order = [start + at for start in range(0, LANES, 8) for at in (0, 4, 1, 5, 2, 6, 3, 7)]

        def paired(early: Any, late: Any) -> Any:
            return builder.fadd(*(_picked(builder, early, late, [at + odd for at in evens]) for odd in (0, 1)))

        sums = paired(paired(*values[:2]), paired(*values[2:]))
        return _picked(builder, sums, sums, order)

    return Lanes(Lanes, Lanes, Lanes, Lanes), emit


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
        kind = ir.FunctionType(INTEGER, [INTEGERS])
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
        return builder.extract_element(sums, INTEGER(0))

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


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any, count: int = LANES) -> Any:
    first = builder.gep(context.make_array(array_type)(context, builder, array).data, [start])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(array_type.dtype), count).as_pointer())


def _repeated(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, INTEGER(0))
    return builder.shuffle_vector(single, single, INTEGERS(None))


def _picked(builder: Any, early: Any, late: Any, places: Iterable[int]) -> Any:
    return builder.shuffle_vector(early, late, INTEGERS(list(places)))


def _compared(builder: Any, lanes: Any, relation: str, others: Any) -> Any:
    return builder.bitcast(builder.fcmp_ordered(relation, lanes, others), ir.IntType(LANES))


def _magnitudes(builder: Any, lanes: Any) -> Any:
    """Without its sign, a float's bits sort as its magnitude does."""
    return builder.and_(builder.bitcast(lanes, INTEGERS), _repeated(builder, INTEGER(2**31 - 1)))
