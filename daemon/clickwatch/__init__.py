"""Which toothed whales are clicking, and how many, from a hydrophone.

Each name is imported when first used, so that the daemon does not start by loading pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clickwatch.api.frames import ClickArrays as ClickArrays
    from clickwatch.api.grouping import Group as Group
    from clickwatch.api.grouping import Grouping as Grouping
    from clickwatch.api.grouping import group_clicks as group_clicks
    from clickwatch.api.pipeline import analyze as analyze
    from clickwatch.api.pipeline import replay as replay
    from clickwatch.api.results import Results as Results
    from clickwatch.api.results import open_store as open_store
    from clickwatch.archive.job import ReplaySummary as ReplaySummary
    from clickwatch.exports import TABLES as TABLES
    from clickwatch.exports.job import MakaraCodes as MakaraCodes
    from clickwatch.publish.client import NewStore as NewStore
    from clickwatch.publish.client import Subscriber as Subscriber
    from clickwatch.store.records import Gone as Gone
    from clickwatch.values.errors import InputError as InputError

_HOMES = {
    "analyze": "api.pipeline",
    "replay": "api.pipeline",
    "ReplaySummary": "archive.job",
    "group_clicks": "api.grouping",
    "Grouping": "api.grouping",
    "Group": "api.grouping",
    "open_store": "api.results",
    "Results": "api.results",
    "ClickArrays": "api.frames",
    "TABLES": "exports",
    "MakaraCodes": "exports.job",
    "Subscriber": "publish.client",
    "NewStore": "publish.client",
    "Gone": "store.records",
    "InputError": "values.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
