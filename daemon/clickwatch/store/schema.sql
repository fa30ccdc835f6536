-- The comment over each table goes into docs/formats.md. A change to a table needs a step in migration.py.

-- A `key` and a msgpack `value`: the store's id, each topic's last numbers, the checkpoint, and the like.
CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL);

-- An event's `seq`, `topic`, `topic_seq`, `time_us` (its start or first time) and `body`, the msgpack map that was
-- published.
CREATE TABLE events (seq INTEGER PRIMARY KEY, topic TEXT NOT NULL, topic_seq INTEGER NOT NULL, time_us INTEGER, body BLOB NOT NULL);
CREATE INDEX events_by_time ON events (topic, time_us);
CREATE INDEX events_by_topic ON events (topic) WHERE topic != 'clicks';

-- A `topic` whose events from `first_seq` to `last_seq` are not stored.
CREATE TABLE gone (topic TEXT, first_seq INTEGER, last_seq INTEGER NOT NULL, PRIMARY KEY (topic, first_seq)) WITHOUT ROWID;

-- `count` clicks from `first_us` to `last_us`, in the `format` that they were written in. `features` is a NumPy record
-- for each (`clickwatch.values.clicks.CLICK`; format 1's ends with `clipped`, and is padded to 64 bytes). `spectra` is
-- a byte for each 500 Hz, in steps of 0.25 dB under the click's peak. `waves` is 200 signed bytes of band-passed audio
-- around the peak. If all three are empty, the file in `clicks/` named by `first_us` holds a zero byte, the features,
-- the waves and then the spectra. After a first byte of 1 these are one zlib stream, with the features' bytes transposed
-- and each byte of a spectrum less the one before it.
CREATE TABLE clicks (first_us INTEGER PRIMARY KEY, last_us INTEGER NOT NULL, count INTEGER NOT NULL, features BLOB NOT NULL, spectra BLOB NOT NULL, waves BLOB NOT NULL, format INTEGER NOT NULL DEFAULT 1);

-- A node: its bin's `start_us`, its `position` in the bin, and a msgpack `body` with its mean spectrum, interval, label
-- and clicks' times.
CREATE TABLE nodes (start_us INTEGER, position INTEGER, body BLOB NOT NULL, PRIMARY KEY (start_us, position));

-- A clip of channel 0: `bin_us`, a key as `label` (such as `T1`, `unknown/cluster 1` or `dolphin/minute 3`), and a
-- msgpack `body` with the audio and the times of its own clicks. If that has a `draft`, the samples are a file in
-- `clicks/`, named by `bin_us`, a hyphen and the key in hexadecimal.
CREATE TABLE clips (bin_us INTEGER, label TEXT, body BLOB NOT NULL, PRIMARY KEY (bin_us, label));

-- The `start_us` and `end_us` of unbroken listening. The latest is in `state`.
CREATE TABLE spans (start_us INTEGER PRIMARY KEY, end_us INTEGER NOT NULL);

-- The noise and threshold `frames` from `start_us` to `end_us`, and their `format`, while their bin is open.
CREATE TABLE frames (start_us INTEGER PRIMARY KEY, end_us INTEGER NOT NULL, frames BLOB NOT NULL, format INTEGER NOT NULL DEFAULT 1);

-- The program's `version`, the `settings` as JSON and the `library` file, from `first_seq` on. `id` orders them.
CREATE TABLE runs (id INTEGER PRIMARY KEY, first_seq INTEGER NOT NULL, version TEXT NOT NULL, settings TEXT NOT NULL, library BLOB);

-- A replayed file's `path`, `first` frame, `start_us`, `end_us`, `samples` and `rate`, and a `fingerprint` (CRC-32) of
-- 256 of its samples.
CREATE TABLE files (path TEXT, first INTEGER, start_us INTEGER, end_us INTEGER NOT NULL, samples INTEGER NOT NULL, rate INTEGER NOT NULL, fingerprint INTEGER NOT NULL, PRIMARY KEY (start_us, path, first)) WITHOUT ROWID;

-- The `body` of what discovery remembers, under `id` 1.
CREATE TABLE memory (id INTEGER PRIMARY KEY, body BLOB NOT NULL);
