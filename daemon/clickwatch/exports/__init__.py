"""A store's results as tables, and in other tools' formats."""

FORMATS = ("csv", "parquet", "jsonl", "raven", "tpws", "makara", "geojson")
TABLES = (
    *("clicks", "trains", "bins", "types", "encounters", "presence"),
    *("gaps", "counts", "tracks", "log", "positions"),
)
