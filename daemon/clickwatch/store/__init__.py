"""The record of a station, in SQLite."""
