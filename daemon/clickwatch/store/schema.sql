-- docs/formats.md describes each table. A change here needs a step in migration.py.
CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE events (seq INTEGER PRIMARY KEY, topic TEXT NOT NULL, topic_seq INTEGER NOT NULL, time_us INTEGER, body BLOB NOT NULL);
CREATE INDEX events_by_time ON events (topic, time_us);
CREATE INDEX events_by_topic ON events (topic) WHERE topic != 'clicks';
CREATE TABLE gone (topic TEXT, first_seq INTEGER, last_seq INTEGER NOT NULL, PRIMARY KEY (topic, first_seq)) WITHOUT ROWID;
CREATE TABLE clicks (first_us INTEGER PRIMARY KEY, last_us INTEGER NOT NULL, count INTEGER NOT NULL, features BLOB NOT NULL, spectra BLOB NOT NULL, waves BLOB NOT NULL, format INTEGER NOT NULL DEFAULT 1);
CREATE TABLE nodes (start_us INTEGER, position INTEGER, body BLOB NOT NULL, PRIMARY KEY (start_us, position));
CREATE TABLE clips (bin_us INTEGER, label TEXT, body BLOB NOT NULL, PRIMARY KEY (bin_us, label));
CREATE TABLE spans (start_us INTEGER PRIMARY KEY, end_us INTEGER NOT NULL);
CREATE TABLE frames (start_us INTEGER PRIMARY KEY, end_us INTEGER NOT NULL, frames BLOB NOT NULL, format INTEGER NOT NULL DEFAULT 1);
CREATE TABLE runs (id INTEGER PRIMARY KEY, first_seq INTEGER NOT NULL, version TEXT NOT NULL, settings TEXT NOT NULL, library BLOB);
CREATE TABLE files (path TEXT, first INTEGER, start_us INTEGER, end_us INTEGER NOT NULL, samples INTEGER NOT NULL, rate INTEGER NOT NULL, fingerprint INTEGER NOT NULL, PRIMARY KEY (start_us, path, first)) WITHOUT ROWID;
CREATE TABLE memory (id INTEGER PRIMARY KEY, body BLOB NOT NULL);
