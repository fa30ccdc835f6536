"""How every hot loop is compiled and cached."""

import gc
import hashlib
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, config, event
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])
njit: Any = numba.njit  # its type hints lack some of its options
# Parsing the sources would slow start-up. The project's imports are all absolute, which the linter enforces.
IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)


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
    """A `helper` that makes or returns arrays. Each kernel takes milliseconds to load, so steps are joined into one."""
    return _callable_by_kernels(function, fastmath={"contract"}, makes_arrays=True)


def is_missing_from_cache(function: Callable[..., Any]) -> bool:
    """Whether a kernel's module has yet to be compiled, and there is a place to keep it."""
    kept = getattr(function, "_cache", None)
    return isinstance(kept, _SourceKeyedCache) and not any(folder.exists() for folder in kept.folders)


def variable(value: int) -> int:
    """A constant to pass to helpers. numba would compile one again for each plain integer that it is called with."""
    return cast(int, np.int64(value))


def _callable_by_kernels(function: Function, fastmath: bool | set[str], makes_arrays: bool = False) -> Function:
    """numba's `register_jitable` does the same, but compiles again for each caller with other options."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "no_rewrites": True, "_nrt": makes_arrays}
    compiled = njit(error_model="numpy", fastmath=fastmath, **options)(function)
    vars(function).update(compiled=compiled, _numba_type_=numba.typeof(compiled))  # the type's reference is weak
    return function


def _compiled(function: Function, fastmath: bool | set[str]) -> Function:
    compiled = njit(nogil=True, error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # nowhere to write: each start compiles, unless NUMBA_CACHE_DIR names a place
        cast(Any, compiled)._cache = _SourceKeyedCache(function)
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


class _SourceKeyedCache(caching.FunctionCache):
    """numba's cache, in a folder named after the content of every source that a kernel can depend on.

    numba itself checks only the kernel's own file, though it compiles in callees and constants from other files.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # finds a place that can be written to, or raises RuntimeError
        module, place = function.__module__, Path(self.cache_path)
        digest = _digest(module, function.__code__.co_filename)
        chosen = cast(Any, config).CACHE_DIR  # NUMBA_CACHE_DIR
        self._module, self._shared = module, bool(chosen) and place.parent == Path(chosen)
        self._folder = (place.parent if self._shared else place) / f"{module}-{digest}"
        self._cache_file = caching.IndexDataCacheFile(str(self._folder), self._impl.filename_base, digest)
        installed = Path(function.__code__.co_filename).parent / "__pycache__" / self._folder.name
        self._installed_file = caching.IndexDataCacheFile(str(installed), self._impl.filename_base, digest)
        self.folders = self._folder, installed

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """A service cannot write to its installation, but reads what `clickwatch check` has compiled there."""
        rtsys.initialize(target_context)  # numba's own method loads the whole compiler, which takes a third of a second
        for file in (self._cache_file, self._installed_file):
            with suppress(OSError):
                if data := file.load(self._index_key(sig, target_context.codegen())):
                    return self._impl.rebuild(target_context, data)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if not self._shared:  # NUMBA_CACHE_DIR may serve several versions at once
            for stale in set(self._folder.parent.glob(f"{self._module}-*")) - {self._folder}:
                shutil.rmtree(stale, ignore_errors=True)
        with suppress(OSError):  # a full disk only costs another compilation
            self._folder.mkdir(exist_ok=True)
            super().save_overload(sig, data)


@cache
def _digest(module: str, file: str) -> str:
    """A hash of a module and of all that it imports from its own package, directly or not."""
    path = Path(file).absolute()
    package = path.parents[max(module.count(".") - (path.stem != "__init__"), 0)]
    sources, waiting = {}, {path}
    while waiting:
        source = waiting.pop()
        sources[source], imported = _read(source, package)
        waiting |= imported - sources.keys()
    return hashlib.sha256("\0".join(sources[source] for source in sorted(sources)).encode()).hexdigest()[:20]


@cache
def _read(source: Path, package: Path) -> tuple[str, set[Path]]:
    """A file's text, and the files of the package that it imports."""
    text, files = source.read_text("utf-8"), set()
    for origin, names in IMPORT.findall(text):
        for name in (origin, *(f"{origin}.{name}".lstrip(".") for name in re.findall(r"[\w.]+", names))):
            if name.partition(".")[0] == package.name:
                stem = f"{package.parent}/{name.replace('.', '/')}"
                files |= set(filter(Path.is_file, (Path(f"{stem}.py"), Path(stem, "__init__.py"))))
    return text, files
