"""A store is the record of a station: a folder with a SQLite database.

- `clickwatch.sqlite`, with `-wal` and `-shm`, holds the tables and their latest writes.
- `clicks/` holds bulky rows of the `clicks` and `clips` tables, in a folder for each day.
- `unstored` holds the last event numbers given out. If even it cannot be overwritten, events have a null `seq`.
- `ballast` is up to 8 MB that a daemon gives up when the disk fills.
- `writer.lock` is locked by the writer, and `identity` tells the store from a copy.
- `set-aside/` holds earlier stores that were damaged.

`PRAGMA user_version` is the format: 2. A store of format 1 is read as it is, and becomes format 2 in one small
transaction when `run` or `replay` first writes to it. A newer format is refused and left as it is. Times are
microseconds since 1970, UTC. Arrays are little-endian. Inside msgpack, an array is extension 1, which holds `[dtype,
bytes]`.

Other programs may write to a store only through `append_events`. SQLite up to 3.51.2 can corrupt a database that two
programs write at once, which clickwatch prevents with a lock of its own.
"""
