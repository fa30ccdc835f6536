"""Damaged stores, which are kept in numbered folders inside the store that took their place."""

from pathlib import Path

from clickwatch.store.database import FILE_NAME

SET_ASIDE, SALVAGED = "set-aside", "salvaged"


def damaged_stores(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(file.parent for file in folder.glob(f"{SET_ASIDE}/*/{FILE_NAME}"))


def unsalvaged(folder: Path) -> list[Path]:
    return [damaged for damaged in damaged_stores(folder) if not (damaged / SALVAGED / FILE_NAME).exists()]


def station_stores(folder: Path) -> list[Path]:
    """The stores that make up a station's record, oldest first: those salvaged, and then the present one."""
    return [*sorted(file.parent for file in folder.glob(f"{SET_ASIDE}/*/{SALVAGED}/{FILE_NAME}")), folder]
