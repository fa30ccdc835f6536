"""Running a command, and reading what it stored."""

from click.testing import CliRunner

from clickwatch.cli.main import clickwatch
from clickwatch.store.reader import StoreReader


def run(*arguments, status=0):
    result = CliRunner().invoke(clickwatch, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def events(store, *topics):
    return [event for event in StoreReader(store).events() if not topics or event["topic"] in topics]


def click_times(store):
    return sorted(time_us for event in events(store, "clicks") for time_us in event["time_us"])


def effort(store):
    return sum(event["effort_s"] for event in events(store, "bin"))
