"""What every format is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from clickwatch.exports.selection import Selection
from clickwatch.store.whole_files import STANDARD_OUTPUT, WholeFiles


@dataclass(frozen=True)
class MakaraCodes:
    """Codes from Makara's own lists. Those left as None are taken from the store, or marked as unknown."""

    organization: str | None = None
    deployment: str | None = None
    analysis: str = "CLICKWATCH"
    sources: Mapping[str, str] = field(default_factory=dict)  # by label: SOURCE, or SOURCE:CALL_TYPE
    other_source: str = "UNDO:OD_CLICK"  # for all animals that `sources` does not name


@dataclass
class Job:
    selection: Selection
    out: Path
    into_folder: bool  # `out` is a folder, or was written as one
    tables: Sequence[str] = ()
    makara: MakaraCodes = field(default_factory=MakaraCodes)
    files: WholeFiles = field(default_factory=WholeFiles)
    written: dict[Path, str] = field(default_factory=dict)  # what each file holds
    notes: list[str] = field(default_factory=list)  # what the user should know about them

    def file(self, default_name: str) -> Path:
        return self.out / default_name if self.into_folder else self.out

    @property
    def may_be_folder(self) -> bool:
        """A new name without an extension stands for a folder when there are several files to write."""
        return self.into_folder or not (self.out.suffix or self.out.exists() or self.out in STANDARD_OUTPUT)

    def wrote(self, path: Path, count: int, what: str) -> None:
        self.written[path] = f"{count:,} {what}{'' if count == 1 else 's'}"
