"""A store among other users and other processes."""

import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from clickwatch.service.station import Station
from clickwatch.store import database
from clickwatch.store.database import StoreError, write_lock
from clickwatch.store.reader import StoreReader
from clickwatch.store.whole_files import WholeFiles
from clickwatch.store.writer import StoreWriter, append_events
from clickwatch.values.output import Output
from stations import hear, settings

OWNER, COLLEAGUE = 61_001, 61_002


def as_user(uid, job):
    """Whether it succeeds in a process of that user's."""
    if not (pid := os.fork()):
        try:
            os.setgid(uid), os.setuid(uid), job()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")
@pytest.mark.parametrize("reader", ["clickwatch", "sqlite"])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_colleague_who_reads_does_not_lock_the_owner_out(reader):
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o777)
        chosen = settings()

        def write():
            with StoreWriter(folder, chosen) as writer:
                writer.write(Output(events=[{"topic": "log"}]))

        def read():
            if reader == "clickwatch":
                assert len(list(StoreReader(folder).events())) == 1
            else:
                database.sqlite3.connect(f"file:{folder / database.FILE_NAME}?mode=ro", uri=True).execute(
                    "SELECT * FROM events"
                )

        write()
        for file in folder.iterdir():
            file.unlink() if file.name.endswith(("-wal", "-shm")) else os.chown(file, OWNER, OWNER)
        assert as_user(COLLEAGUE, read)
        assert any(file.stat().st_uid == COLLEAGUE for file in folder.iterdir()) == (reader == "sqlite")
        assert as_user(OWNER, write)
        assert StoreReader(folder).last_seq() == 2


def test_no_commit_or_checkpoint_runs_beside_another_process_s(tmp_path, monkeypatch):
    connect, unguarded, seen = database.connect, [], []

    def note(statement):
        if statement.startswith(("COMMIT", "DELETE", "PRAGMA wal_checkpoint", "PRAGMA incremental_vacuum")):
            seen.append(statement)
            with suppress(StoreError), write_lock(tmp_path, 0):
                unguarded.append(statement)

    def watched(folder, write=False, **options):
        db = connect(folder, write, **options)
        db.set_trace_callback(note if write else None)
        return db

    monkeypatch.setattr(database, "connect", watched)
    with Station(settings("store.quota_mb=1"), tmp_path) as station:
        hear(station, 250, 400)
        station.store.add_files([])
        append_events(tmp_path, [{"topic": "log"}])
    assert len(seen) > 20
    assert unguarded == []


def test_appends_and_a_writer_take_turns(tmp_path):
    with StoreWriter(tmp_path, settings(), live=True) as writer:
        others = threading.Thread(target=lambda: [append_events(tmp_path, [{"topic": "log"}]) for _ in range(30)])
        others.start()
        for _ in range(30):
            writer.write(Output(events=[{"topic": "bin"}]))
        others.join()
        with write_lock(tmp_path, 0), pytest.raises(StoreError, match="keeps it locked"), write_lock(tmp_path, 0):
            pass
    assert [event["seq"] for event in writer.reader.events()] == list(range(1, 61))
    assert writer.reader.gone() == []


@pytest.mark.parametrize("closes_bin", [False, True])
@pytest.mark.parametrize("live", [False, True])
def test_levels_in_another_unit_are_refused(tmp_path, live, closes_bin):
    with Station(settings(), tmp_path) as station:
        hear(station, 0, 10)
        if closes_bin:
            station.finish()
    with pytest.raises(StoreError, match="has levels in dBFS"):
        Station(settings("calibration.full_scale_db=170"), tmp_path, live=live)
    Station(settings(), tmp_path, live=live).close()


KILLED_EXPORT = """
import os, sys
from pathlib import Path
from clickwatch.store.whole_files import WholeFiles
with WholeFiles() as files, files.open(Path(sys.argv[1], "bins.csv")):
    os._exit(9)
"""


def test_the_drafts_of_a_killed_export_go_and_a_running_one_s_stay(tmp_path):
    (tmp_path / ".mine.part").touch()
    with WholeFiles() as running:
        with running.open(tmp_path / "slow.csv") as file:
            file.write(b"slow")
        subprocess.run([sys.executable, "-c", KILLED_EXPORT, tmp_path])
        assert len(list(tmp_path.iterdir())) == 5
        with WholeFiles() as files, files.open(tmp_path / "next.csv"):
            pass
    assert sorted(file.name for file in tmp_path.iterdir()) == [".mine.part", "next.csv", "slow.csv"]
