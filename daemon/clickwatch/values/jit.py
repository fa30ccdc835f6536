"""How every hot loop is compiled."""

import gc
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from clickwatch.values.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
njit: Any = numba.njit  # its type hints lack some of its options


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk.

    Sums keep their order, so a vectorised loop and its scalar remainder give the same bits.
    """
    return _compiled(function, fastmath={"contract"})


def summing_kernel(function: Function) -> Function:
    """As `kernel`, but sums may be reordered, which vectorises them. Inputs must be finite."""
    return _compiled(function, fastmath=True)


def helper(function: Function) -> Function:
    """A part of a kernel that makes no array. Called from Python, it runs uncompiled.

    It gets no entry point and counts no references, so it compiles faster and costs less to call.
    """
    return _callable_by_kernels(function, fastmath={"contract"})


def summing_helper(function: Function) -> Function:
    """A `helper` whose sums may be reordered, as in `summing_kernel`."""
    return _callable_by_kernels(function, fastmath=True)


def array_helper(function: Function) -> Function:
    """A `helper` that makes or returns arrays."""
    return _callable_by_kernels(function, fastmath={"contract"}, makes_arrays=True)


def is_missing_from_cache(function: Callable[..., Any]) -> bool:
    """Whether a kernel's module has yet to be compiled, and there is a place to keep it."""
    kept = getattr(function, "_cache", None)
    return isinstance(kept, KernelCache) and not any(folder.exists() for folder in kept.folders)


def variable(value: int) -> int:
    """A constant to pass to helpers. numba would compile one again for each plain integer that it is called with."""
    return cast(int, np.int64(value))


def plain_array(array: np.ndarray) -> np.ndarray:
    """A read-only or strided array would compile a kernel once more."""
    return array if array.flags.carray else array.copy()


def _callable_by_kernels(function: Function, fastmath: bool | set[str], makes_arrays: bool = False) -> Function:
    """numba's `register_jitable` does the same, but compiles again for each caller with other options."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "no_rewrites": True, "_nrt": makes_arrays}
    compiled = njit(error_model="numpy", fastmath=fastmath, **options)(function)
    vars(function).update(compiled=compiled, _numba_type_=numba.typeof(compiled))  # the type's reference is weak
    return function


def _compiled(function: Function, fastmath: bool | set[str]) -> Function:
    compiled = njit(nogil=True, error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # nowhere to write: each start compiles, unless NUMBA_CACHE_DIR names a place
        cast(Any, compiled)._cache = KernelCache(function)
    return cast(Function, compiled)


class _PauseCollection(event.Listener):
    """The compiler makes so many objects that Python's garbage collector would take a tenth of its time."""

    depth, was_enabled = 0, False

    def on_start(self, _: event.Event) -> None:
        if not self.depth:
            self.was_enabled = gc.isenabled()
            gc.disable()
        self.depth += 1

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1
        if not self.depth and self.was_enabled:
            gc.enable()


event.register("numba:compile", _PauseCollection())
