"""How every hot loop is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk.

    Sums keep their order, so a vectorised loop and its scalar remainder give the same bits.
    """
    return _compiled(function, fastmath={"contract"})


def summing_kernel(function: Function) -> Function:
    """As `kernel`, but sums may be reordered, which vectorises them. Inputs must be finite."""
    return _compiled(function, fastmath=True)


def _compiled(function: Function, fastmath: bool | set[str]) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    with suppress(RuntimeError):  # nowhere to write: each start compiles, unless NUMBA_CACHE_DIR names a place
        compiled.enable_caching()
    return cast(Function, compiled)
