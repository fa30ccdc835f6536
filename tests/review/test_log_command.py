import re

import pytest
from click.testing import CliRunner

from clickwatch.cli.main import clickwatch
from clickwatch.results.selection import Selection
from clickwatch.results.survey import log_entries, logbook
from clickwatch.store.reader import StoreReader
from clickwatch.values.time import format_time
from made_survey import Source, make_survey, minute_us


@pytest.fixture
def log(tmp_path):
    make_survey(tmp_path, {0: [], 1: [Source("B")]})

    def run(*arguments, status=0):
        result = CliRunner().invoke(clickwatch, ["log", *arguments, "--store", str(tmp_path)])
        assert result.exit_code == status, result.output
        return result.output

    return run


def number(line):
    return re.search(r"\[entry (\d+)", line)[1]


def test_an_entry_is_corrected_withdrawn_and_restored_by_further_events(log, tmp_path):
    entry = number(log("sighting", "orca", "--group-size", "3", "--at", "2024-06-01T00:01", "--by", "Ana"))
    line = log("correct", entry, "--species", "pilot whale", "--at", "2024-06-01T00:06", "--by", "Ben")
    assert line.startswith(
        f"2024-06-01 00:06:00Z  pilot whale (3); heard B  [entry {entry} by Ana, corrected by Ben at "
    )
    reader = StoreReader(tmp_path)
    assert reader.latest("sighting")["species"] == "orca"
    assert logbook(Selection(reader, end_us=minute_us(1))) == []
    assert "WITHDRAWN" in log("withdraw", entry)
    assert log("show") == "The log is empty.\n"
    assert "pilot whale" in log("show", "--withdrawn")
    log("correct", entry)
    assert [each["species"] for each in logbook(Selection(reader, minute_us(1)))] == ["pilot whale"]


def test_a_correction_must_leave_a_valid_entry(log):
    entry = number(log("effort", "on"))
    assert "has no species" in log("correct", entry, "--species", "orca", status=1)
    assert "as it is" in log("correct", entry, "--state", "on", status=1)
    assert "in the future" in log("correct", entry, "--at", "2999-01-01", status=1)
    assert "no entry 1" in log("withdraw", "1", status=1)
    assert "off effort" in log("correct", entry, "--state", "off")


def test_a_forgotten_stretch_leaves_the_time_after_it_as_it_was(log, tmp_path):
    def off(start, end, **more):
        return log("effort", "off", "--at", f"2024-06-01T{start}", "--until", f"2024-06-01T{end}", **more)

    log("effort", "on", "--at", "2024-06-01T08:00")
    log("effort", "off", "--at", "2024-06-01T18:00")
    off("12:00", "12:30")
    off("17:00", "19:00")
    assert "goes on effort at 2024-06-01 12:30" in off("11:00", "13:00", status=1)
    assert "must end after" in off("11:00", "10:00", status=1)
    marks = [
        (format_time(each["time_us"])[11:16], each["on"]) for each in log_entries(Selection(StoreReader(tmp_path)))
    ]
    assert marks == [("08:00", True), ("12:00", False), ("12:30", True), ("17:00", False), ("18:00", False)]
