"""Writing files so that they appear whole or not at all."""

import os
import re
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from clickwatch.store.database import FILE_NAME, try_lock
from clickwatch.values.errors import InputError

STANDARD_OUTPUT = (Path("-"), Path("/dev/stdout"))
DRAFT = re.compile(r"(\.[0-9a-f]{32})(-\d+)?\.part")  # a job's lock, or one of its drafts


def is_stream(path: Path) -> bool:
    """A pipe or a device, which must not be replaced by a file."""
    return path in STANDARD_OUTPUT or (path.exists() and not path.is_file())


class WholeFiles:
    """Files take their names together, on leaving the `with` block. After an error, those there before are intact."""

    def __init__(self) -> None:
        self.paths: list[Path] = []
        self._drafts: dict[Path, Path] = {}  # by final name
        self._job, self._folders, self._locks = f".{uuid.uuid4().hex}", set[Path](), ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        try:
            if error is None:
                for target, draft in self._drafts.items():
                    draft.replace(target)
        finally:
            for draft in self._drafts.values():
                draft.unlink(missing_ok=True)
            self._locks.close()

    @contextmanager
    def open(self, path: Path) -> Iterator[BinaryIO]:
        self.paths.append(path)
        try:
            if path in STANDARD_OUTPUT:
                yield sys.stdout.buffer
                sys.stdout.buffer.flush()
            elif is_stream(path):
                with path.open("wb") as file:
                    yield file
            else:
                with self._draft(path).open("xb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
        except BrokenPipeError:
            raise
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror or error}") from None

    def _draft(self, path: Path) -> Path:
        target = path.resolve()
        in_a_store = (target.parent / FILE_NAME).exists()
        if target.name.lower().startswith(FILE_NAME) or (in_a_store and target.suffix in ("", ".lock")):
            raise InputError(f"{path} would overwrite a store's own file; choose another name")
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.parent not in self._folders:
            self._enter(target.parent)
        self._drafts[target] = target.with_name(f"{self._job}-{len(self.paths)}.part")
        return self._drafts[target]

    def _enter(self, folder: Path) -> None:
        """A locked file shows that this job's drafts are in use. Those of jobs that were killed are deleted."""
        self._folders.add(folder)
        lock = self._locks.enter_context((folder / f"{self._job}.part").open("xb"))
        self._locks.callback(Path(lock.name).unlink, missing_ok=True)
        with suppress(OSError):  # a file system with no locks, or another user's files
            try_lock(lock.fileno())
            for file in folder.glob(".*.part"):
                if (draft := DRAFT.fullmatch(file.name)) and draft[1] != self._job and not _is_locked(folder, draft[1]):
                    file.unlink(missing_ok=True)


def _is_locked(folder: Path, job: str) -> bool:
    try:
        with (folder / f"{job}.part").open("r+b") as lock:
            return not try_lock(lock.fileno())
    except FileNotFoundError:
        return False
