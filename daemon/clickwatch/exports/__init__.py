"""A store's results as tables, and in other tools' formats."""

FORMATS = ("csv", "parquet", "jsonl", "raven", "tpws", "makara", "geojson")
TABLES = (
    *("clicks", "trains", "buzzes", "bins", "types", "encounters", "presence", "daily", "hourly", "minutes"),
    *("gaps", "counts", "tracks", "distance", "log", "positions", "checks", "error_rates"),
)
