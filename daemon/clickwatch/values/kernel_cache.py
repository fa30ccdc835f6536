"""Compiled kernels on disk. This is the only use of numba's internals, for which its version has an upper limit."""

import hashlib
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

from llvmlite.binding import parse_assembly, parse_bitcode
from numba.core import caching, config
from numba.core.runtime import rtsys

# Parsing the sources would slow start-up. The project's imports are all absolute, which the linter enforces.
IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)


class _QuickLoading(caching.CompileResultCacheImpl):
    """Loads the machine code and little else, which takes a third of the time."""

    def reduce(self, result: Any) -> Any:
        """An environment holds Python objects. One that has none is never read, but would import its module."""
        *parts, environments = super().reduce(result)
        return *parts, tuple(each for each in environments if each.consts)

    def rebuild(self, target_context: Any, payload: Any) -> Any:
        """numba parses all the bitcode to list its names, though Python calls only the wrapper."""
        (name, kind, (machine_code, bitcode)), description, *parts = payload
        names = parse_assembly(f'@"{description.llvm_cpython_wrapper_name}" = global i8 0').as_bitcode()
        result = super().rebuild(target_context, ((name, kind, (machine_code, names)), description, *parts))
        result.library._get_module_for_linking = partial(parse_bitcode, bitcode)  # to compile a kernel that calls it
        return result


class KernelCache(caching.FunctionCache):
    """numba's cache, in a folder named after the content of every source that a kernel can depend on.

    numba itself checks only the kernel's own file, though it compiles in callees and constants from other files.
    """

    _impl_class = _QuickLoading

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
