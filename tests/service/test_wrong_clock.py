"""A system clock that drifts, steps, or is wrong at boot, through to the stored bins."""

from itertools import pairwise

import numpy as np
import pytest
from click.testing import CliRunner

from clickwatch.audio.clock import SampleClock
from clickwatch.audio.recorder import Recorder
from clickwatch.cli.main import clickwatch
from clickwatch.results.doubts import doubtful_times
from clickwatch.results.gaps import gap_rows
from clickwatch.results.selection import Selection
from clickwatch.service import live_time
from clickwatch.service.health import Health
from clickwatch.service.intake import Intake
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.store.reader import StoreReader
from clickwatch.values.audio import Block
from clickwatch.values.spans import merged
from clickwatch_replay.simulate import START_US, Scene

RATE, DAY_S, YEAR_S = 48_000, 86_400, 365 * 86_400
SECOND = np.random.default_rng(0).normal(0, 30, (RATE, 1)).astype(np.int16)


class Board:
    def __init__(self, station):
        self.intake, self._clock, self._up_s = Intake(station), SampleClock(RATE), 0

    def listen(self, seconds, boot_s):
        """The system clock says that the board booted `boot_s` after START_US."""
        for _ in range(seconds):
            self._up_s += 1
            for item in self._clock.date(SECOND, self._up_s * 10**6, START_US + boot_s * 10**6):
                (self.intake.take_live if isinstance(item, Block) else self.intake.interrupt)(item)

    def problems(self):
        return "; ".join(Health(self.intake).fields(0, [])["problems"])


def bins_of(station):
    """Start and effort of each bin, having checked that none overlaps another."""
    station.finish()
    bins = list(station.reader.events("bin"))
    assert all(a["start_us"] + a["effort_s"] * 1e6 <= b["start_us"] for a, b in pairwise(bins))
    return [((event["start_us"] - START_US) // 10**6, event["effort_s"]) for event in bins]


def doubts_of(station):
    doubts = doubtful_times(Selection(station.reader))
    return [tuple(round((edge - START_US) / 1e6) for edge in span) for span in merged(each[:2] for each in doubts)]


def spans_of(station):
    return [
        tuple(round((edge - START_US) / 1e6) for edge in span) for span in merged(station.reader.heard(), 2 * 10**6)
    ]


@pytest.mark.parametrize("glitch_s", [3_600, -3_600, round(19.6 * YEAR_S), -START_US // 10**6, 5, -5])
def test_a_glitch_leaves_no_trace(tmp_path, glitch_s):
    def events(name, glitch_s):
        with Station(Settings(), tmp_path / name, live=True) as station:
            board = Board(station)
            for seconds, boot_s in ((10, 0), (2, glitch_s), (30, 0)):
                board.listen(seconds, boot_s)
            assert bins_of(station) == [(0, 42)]
            assert board.intake.drops == 0
        return list(station.reader.events()), station.reader.heard()

    assert events("glitch", glitch_s) == events("steady", 0)


@pytest.mark.parametrize("restart_at", [None, 11, 12])
def test_so_does_one_that_a_sender_does_not_announce_even_across_a_restart(tmp_path, restart_at):
    blocks = [Block.starting(SECOND, RATE, START_US + (at + 3_600 * (10 <= at < 13)) * 10**6) for at in range(40)]
    for part in (blocks[:restart_at], blocks[restart_at - 1 :] if restart_at else []):
        with Station(Settings(), tmp_path, live=True) as station:
            intake = Intake(station)
            for number, block in enumerate(part):
                intake.take_again(block, live=True) if number == 0 else intake.take_live(block)
            if part[-1:] == blocks[-1:]:
                assert bins_of(station) == [(0, 40)]
    assert set(station.reader.topics()) == {"bin"}


def test_a_lasting_step_forward_is_a_gap_and_puts_the_earlier_times_in_doubt(tmp_path):
    with Station(Settings(), tmp_path, live=True) as station:
        board = Board(station)
        board.listen(30, 0)
        board.listen(50, 30 * DAY_S)
        assert bins_of(station) == [(0, 50), (30 * DAY_S, 30)]
        assert [gap["cause"] for gap in station.reader.events("gap")] == ["clock stepped"] * 2
        assert doubts_of(station) == [(0, 50)]
        assert board.intake.dropped_s == 0


def test_a_lasting_step_of_decades_is_not_believed(tmp_path):
    with Station(Settings(), tmp_path, live=True) as station:
        board = Board(station)
        board.listen(10, 0)
        board.listen(40, 20 * YEAR_S)
        assert "the clock is wrong" in board.problems()
        board.listen(40, 0)
        assert "clock is wrong" not in board.problems()
        assert bins_of(station) == [(0, 90)]
        assert doubts_of(station) == [(30, 70)]


@pytest.mark.parametrize("fast_s", [150, 5 * YEAR_S])
def test_when_a_fast_clock_is_right_again_so_are_the_times(tmp_path, fast_s):
    with Station(Settings(), tmp_path, live=True) as station:
        board = Board(station)
        for seconds, boot_s in ((10, 0), (40, fast_s), (200, 0)):
            board.listen(seconds, boot_s)
        assert board.intake.time.now_us() == pytest.approx(START_US + 250e6, abs=1.1e6)
        assert board.intake.time.shift_s == 0
        station.finish()
        assert sum(event["effort_s"] for event in station.reader.events("bin")) == pytest.approx(250, abs=0.01)
        assert sum(end - start for start, end in station.reader.heard()) == pytest.approx(250e6, abs=1e4)
        # What the fast clock misdated, and the audio whose time that took, which went into the hole that it left.
        assert doubts_of(station) == [*[(30, 70)] * (fast_s == 150), (30 + fast_s, 70 + fast_s)]


def test_a_clock_that_is_set_back_costs_no_audio_and_is_steered_to(tmp_path, monkeypatch):
    monkeypatch.setattr(live_time, "LARGEST_SLEW_US", 200)
    with Station(Settings(), tmp_path, live=True) as station:
        board = Board(station)
        board.listen(50, 0)
        board.listen(50, -30)
        assert "times are its reading plus 30 s" in board.problems()
        assert "not listening" not in board.problems()
        assert station.clock_shift_us == 30e6 - 29 * 200
        assert bins_of(station) == [(0, pytest.approx(100, abs=0.01))]
        assert doubts_of(station) == [(0, 100)]


@pytest.mark.parametrize("heard_before", [False, True])
def test_a_misdated_replay_does_not_date_what_follows(tmp_path, heard_before):
    ahead_s = 20 * YEAR_S
    with Station(Settings(), tmp_path) as station:
        for start_s in [0] * heard_before + [ahead_s]:
            station.feed(Block.starting(SECOND, RATE, START_US + start_s * 10**6))
        station.finish()
    for boot_s in (100, 200):
        with Station(Settings(), tmp_path, live=True) as station:
            board = Board(station)
            board.listen(10, boot_s)
            board.intake.finish("daemon stopped")
    assert spans_of(station) == [*[(0, 1)] * heard_before, (100, 110), (200, 210), (ahead_s, ahead_s + 1)]
    assert doubts_of(station) == [(ahead_s, ahead_s + 1)]
    assert next(gap_rows(Selection(station.reader, START_US + 105 * 10**6)))["cause"] == "daemon stopped"


def test_a_board_that_boots_in_1970_keeps_listening_and_says_how_to_mend_its_times(tmp_path):
    with Station(Settings(), tmp_path, live=True) as station:
        Board(station).listen(100, 0)
        station.finish()
    with Station(Settings(), tmp_path, live=True) as station:
        board = Board(station)
        board.listen(60, -START_US // 10**6)
        assert "the clock is wrong" in board.problems()
        board.listen(40, DAY_S)
        assert "the clock is wrong" not in board.problems()
        assert [effort for _, effort in bins_of(station)] == [100, 80, 20]
        assert doubts_of(station) == [(101, 181)]
        wrong, right = station.reader.events("clock")
        assert wrong["time_us"] == wrong["shift_s"] * 10**6 == pytest.approx(START_US + 100e6, abs=2e6)
        assert (right["time_us"], right["shift_s"]) == (START_US + (DAY_S + 80) * 10**6, 0)


def boots(store, *runs):
    """Each run is stretches of (seconds, boot_s), and ends as a power cut would. Gives the efforts and the shifts."""
    for run in runs:
        with Station(Settings(), store, live=True) as station:
            board = Board(station)
            for stretch in run:
                board.listen(*stretch)
    with Station(Settings(), store, live=True) as station:
        return bins_of(station), [event["shift_s"] for event in station.reader.events("clock")]


def test_a_clock_that_boots_a_little_behind_costs_no_audio_and_the_next_boot_ends_its_shift(tmp_path):
    bins, shifts = boots(tmp_path, [(20, 0)], [(30, -1800)], [(10, 3600)])
    assert [effort for _, effort in bins] == pytest.approx([50, 10], abs=0.5)
    assert shifts == [pytest.approx(1821, abs=1), 0]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_shift_made_for_1970_is_not_added_to_a_better_clock(tmp_path, restarts):
    unset, better = (10, -START_US // 10**6), (30, -DAY_S)
    bins, shifts = boots(tmp_path, [(10, 0)], *([[unset], [better]] if restarts else [[unset, better]]))
    assert bins == [(0, pytest.approx(50, abs=0.5))]
    assert shifts[1] == pytest.approx(DAY_S, abs=30)


@pytest.mark.parametrize("behind_s", [0, 1800])
def test_audio_sent_again_after_a_crash_is_neither_doubled_nor_blamed_on_the_clock(tmp_path, behind_s):
    bins, shifts = boots(tmp_path, [(5, 0)], [(10, 5 - behind_s)], [(10, 14 - behind_s)])
    assert (bins, len(shifts)) == ([(0, pytest.approx(24, abs=0.3))], bool(behind_s))
    causes = [gap["cause"] for gap in StoreReader(tmp_path).events("gap") if gap["final"]]
    assert causes.count("clock is behind the store") == bool(behind_s)


def test_a_new_store_survives_a_clock_that_starts_at_zero(tmp_path):
    with Station(Settings(), tmp_path, live=True) as station:
        board = Board(station)
        board.listen(20, -START_US // 10**6)
        board.listen(30, 0)
        assert bins_of(station) == [(-START_US // 10**6, 40), (0, 10)]
        (doubt,) = doubts_of(station)
        assert doubt[0] == -START_US // 10**6 < doubt[1] < 0


@pytest.mark.parametrize("ppm", [-100, 100])
def test_a_drifting_recording_replays_to_the_same_clicks(tmp_path, ppm):
    scene = Scene(seconds=900, rate=96_000)
    scene.dolphin("B", ici_s=0.3)
    with Station(Settings(), tmp_path / "live", live=True) as station:
        intake, clock = Intake(station, Recorder(tmp_path / "raw", Settings())), SampleClock(scene.rate)
        for count, block in enumerate(scene.blocks(0.5), 1):
            (dated,) = clock.date(block.samples, round(count * 0.5 * (1e6 + ppm)), START_US + 123_456)
            intake.take_live(dated)
        intake.finish("stopped")
        assert abs(dated.skew_us) > 50_000
        assert [effort for _, effort in bins_of(station)][1:3] == [300, 300]
    replayed = CliRunner().invoke(clickwatch, ["replay", str(tmp_path / "raw"), "--store", str(tmp_path / "again")])
    assert replayed.exit_code == 0
    assert list(StoreReader(tmp_path / "again").events("gap")) == []
    live, again = (
        [time_us for event in StoreReader(tmp_path / name).events("clicks") for time_us in event["time_us"]]
        for name in ("live", "again")
    )
    assert len(live) > 2_000
    assert again == pytest.approx(live, abs=20_000)
    assert np.diff(again) == pytest.approx(np.diff(live), abs=200)
