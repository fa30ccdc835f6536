"""A station's month, with faults at random. It fails unless every second and every event is accounted for.

Run `python benchmarks/bench_soak.py [SEED]`. The month is sparse: the station listens for a minute or two at a time,
and is off or unplugged in between. Each of its lives is a real process on a simulated clock, followed by a subscriber.
"""

import json
import logging
import multiprocessing
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from clickwatch.audio.clock import SampleClock
from clickwatch.cli.main import clickwatch
from clickwatch.publish.client import Subscriber
from clickwatch.results.doubts import doubtful_times
from clickwatch.results.gaps import gap_rows
from clickwatch.results.stations import open_stores, select
from clickwatch.service.intake import Intake
from clickwatch.service.library_watch import LibraryWatch
from clickwatch.service.station import Station
from clickwatch.service.warm_up import usual_layout, warm_up
from clickwatch.settings.load import load_settings
from clickwatch.store.database import FILE_NAME, StoreError
from clickwatch.store.set_aside import SET_ASIDE
from clickwatch.store.whole_files import WholeFiles
from clickwatch.store.writer import StoreWriter, append_events
from clickwatch.values.audio import Block, Break
from clickwatch.values.spans import Span, merged, overlaps
from clickwatch.values.time import SECOND_US
from clickwatch_replay.simulate import START_US, Scene
from harness import Row, cpu_seconds

DAY_S, YEAR_S, RATE, LOOP_S = 86_400, 365 * 86_400, 96_000, 20
LIVES, DAYS = 36, 30
SETTINGS = load_settings(None, ["station=buoy", f"capture.rate={RATE}"])
CLOCK_FAULTS = ["glitch", "fast_clock", "set_back"]
DAMAGE = ["cut_short", "blank_end", "blank_page", "blank_header"]
WHILE_RUNNING = [*CLOCK_FAULTS, "full_disk", "append", "unplugged", "overflow", "bad_library", "killed_export"]
WHILE_OFF = [*DAMAGE, "restored_database", "restored_folder", "other_unit", "unset_clock"]
KILL_LOSS_S, DAMAGE_LOSS_S = 11, 120  # noise waits ten seconds for its commit; a life's audio may all be in one row


@dataclass
class Life:
    start_s: int  # true time, from START_US
    faults: list[str]
    before: str  # what befell the station while it was off
    is_killed: bool
    stalls: bool  # --jsonl is a pipe that no one reads
    seed: int


class Board:
    """The station's computer. It is also the clock that the station is given."""

    def __init__(self, folder: Path, life: Life, seconds: list) -> None:
        self._folder, self._life, self._seconds, self._chance = folder, life, seconds, random.Random(life.seed)
        self._up_s, self._wrong_s = 0, -START_US // SECOND_US - life.start_s if life.before == "unset_clock" else 0
        self._sample_clock = SampleClock(RATE)
        self.fed: list[Span] = []  # in true time

    def monotonic(self) -> float:
        return self._up_s

    def time_ns(self) -> int:
        return 1000 * (self._true_us() + self._wrong_s * SECOND_US)

    def live(self, report) -> None:
        folder, life = self._folder, self._life
        jsonl = folder / ("pipe" if life.stalls else "events.jsonl")
        options = {"live": True, "alarm": True, "clock": self}
        with Station(SETTINGS, folder / "store", None, f"ipc://{folder}/events", jsonl, **options) as station:
            self._intake, self._library = Intake(station), LibraryWatch(str(folder / "library.json"))
            self._listen(10)
            self._wrong_s = 0
            self._listen(25 if life.before == "unset_clock" else 0)
            for fault in life.faults:
                getattr(self, fault)()
                self._listen(self._chance.randrange(3, 10))
            report.send(self.fed)
            if life.is_killed:
                os.kill(os.getpid(), signal.SIGKILL)
            self._intake.finish("daemon stopped")

    def glitch(self) -> None:
        self._wrong_for(self._chance.choice([3_600, -3_600, 20 * YEAR_S, -50 * YEAR_S]), self._chance.randrange(1, 9))

    def fast_clock(self) -> None:
        self._wrong_for(self._chance.choice([45, 3_600, 2 * YEAR_S, 20 * YEAR_S]), 30)
        self._listen(25)

    def set_back(self) -> None:
        self._wrong_for(-self._chance.choice([5, 100]), 25)
        self._listen(25)

    def full_disk(self) -> None:
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (self._chance.choice([0, 40_000]), limits[1]))
        self._listen(4)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    def append(self) -> None:
        try:
            append_events(self._folder / "store", [{"topic": "log", "time_us": self._true_us(), "text": "seen"}])
        except StoreError:  # the daemon has not yet found the damage
            assert self._life.before in DAMAGE

    def unplugged(self, cause: str = "device stopped", most_s: int = DAY_S // 8) -> None:
        self._intake.interrupt(Break(cause))
        self._sample_clock.restart()
        self._up_s += self._chance.randrange(1, most_s)
        self._intake.station.wait(self._intake.time.now_us())

    def overflow(self) -> None:
        self.unplugged("overflow", 30)

    def bad_library(self) -> None:
        (self._folder / "library.json").write_text('{"types": [' + "null," * self._chance.randrange(10**5))
        self._library.poll(self._intake.station)
        assert self._library.problem

    def killed_export(self) -> None:
        if not (child := os.fork()):
            with WholeFiles() as files, files.open(self._folder / "tables" / "bins.csv"):
                os._exit(1)
        os.waitpid(child, 0)

    def _wrong_for(self, wrong_s: int, seconds: int) -> None:
        self._wrong_s = wrong_s
        self._listen(seconds)
        self._wrong_s = 0

    def _true_us(self) -> int:
        return START_US + (self._life.start_s + self._up_s) * SECOND_US

    def _listen(self, seconds: int) -> None:
        for _ in range(seconds):
            self._up_s += 1
            self.fed.append((self._true_us() - SECOND_US, self._true_us()))
            up_us, samples = self._up_s * SECOND_US, self._seconds[self._up_s % LOOP_S]
            for item in self._sample_clock.date(samples, up_us, self.time_ns() // 1000 - up_us):
                (self._intake.take_live if isinstance(item, Block) else self._intake.interrupt)(item)


def befall(fault: str, folder: Path, chance: random.Random) -> None:
    store, backup = folder / "store", folder / "backup"
    size = (store / FILE_NAME).stat().st_size
    offsets = {"blank_end": size - 4096, "blank_header": 0, "blank_page": chance.randrange(size // 1024) * 1024}
    if fault in offsets:
        with (store / FILE_NAME).open("r+b") as file:
            file.seek(offsets[fault])
            file.write(bytes(4096))
    elif fault == "cut_short":
        os.truncate(store / FILE_NAME, size - 4096)
    elif fault.startswith("restored"):
        for file in store.glob(f"{FILE_NAME}*" if fault == "restored_database" else "*"):
            if file.name != SET_ASIDE:
                file.unlink()
                if (backup / file.name).exists():
                    shutil.copy2(backup / file.name, file)
    elif fault == "other_unit":
        try:
            StoreWriter(store, load_settings(None, ["calibration.full_scale_db=170"])).close()
        except StoreError:
            return
        raise AssertionError("levels in another unit were accepted")


def plan(chance: random.Random) -> list[Life]:
    """Every fault comes at least twice."""
    befores = chance.sample(2 * WHILE_OFF + ["nothing"] * (LIVES - 1 - 2 * len(WHILE_OFF)), LIVES - 1)
    faults = chance.sample(WHILE_RUNNING * (2 * LIVES // len(WHILE_RUNNING)), 2 * LIVES)
    return [
        Life(
            number * DAYS * DAY_S // LIVES + chance.randrange(3_600),
            faults[2 * number : 2 * number + 2],
            before,
            is_killed=chance.random() < 0.5,
            stalls=chance.random() < 0.2,
            seed=chance.randrange(2**32),
        )
        for number, before in enumerate(["nothing", *befores])
    ]


def run_life(board: Board, subscriber: Subscriber, published: list) -> list[Span]:
    context = multiprocessing.get_context("fork")
    reports, report = context.Pipe(duplex=False)
    process = context.Process(target=board.live, args=(report,))
    process.start()
    while (item := subscriber.receive(0.05)) is not None or process.is_alive():
        if isinstance(item, dict):
            published.append(item)
    assert process.exitcode in (0, -signal.SIGKILL), "the station stopped by itself"
    return reports.recv()


def seconds_in(spans: list[Span]) -> float:
    return sum(end_us - start_us for start_us, end_us in spans) / SECOND_US


def soak(folder: Path, seed: int) -> str:
    chance, scene = random.Random(seed), Scene(seconds=LOOP_S, rate=RATE)
    scene.dolphin("B", ici_s=0.1, end_s=14)
    seconds, lives = [block.samples for block in scene.blocks(1)], plan(chance)
    warm_up(SETTINGS, usual_layout(SETTINGS))
    os.mkfifo(folder / "pipe")
    fed: list[Span] = []
    published: list[dict] = []
    rolled_back: list[dict] = []  # what a person destroyed by restoring a backup
    may_lose_s = 0.0
    with Subscriber(f"ipc://{folder}/events", since=0) as subscriber:
        for life, following in zip(lives, [*lives[1:], None], strict=True):
            if life is not lives[0]:
                befall(life.before, folder, chance)
            is_undone = bool(following and following.before.startswith("restored"))
            if is_undone:
                shutil.rmtree(folder / "backup", ignore_errors=True)
                (folder / "store").mkdir(exist_ok=True)
                shutil.copytree(folder / "store", folder / "backup", ignore=shutil.ignore_patterns(SET_ASIDE))
                life.stalls = False
            spans = run_life(Board(folder, life, seconds), subscriber, rolled_back if is_undone else published)
            fed = merged(fed + spans)
            may_lose_s += seconds_in(spans) if is_undone else KILL_LOSS_S * life.is_killed
            may_lose_s += DAMAGE_LOSS_S * (life.before in DAMAGE)
    for arguments in (["salvage"], ["export", "--format", "csv", "--out", str(folder / "tables")]):
        result = CliRunner().invoke(clickwatch, [*arguments, str(folder / "store")], catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert not list(folder.glob("tables/.*.part"))
    faults = Counter(fault for life in lives for fault in (*life.faults, life.before) if fault != "nothing")
    kills = sum(life.is_killed for life in lives)
    accounts = account_for_time(folder, fed, may_lose_s), account_for_events(folder, published, rolled_back)
    return f"{faults.total()} faults and {kills} kills; " + "; ".join(accounts)


def account_for_time(folder: Path, fed: list[Span], may_lose_s: float) -> str:
    (record,) = select(open_stores(folder / "store"))
    heard, gaps = record.reader.heard(), list(gap_rows(record))
    assert all(gap["cause"] for gap in gaps)
    covered = merged([*heard, *((gap["start_us"], gap["end_us"] or fed[-1][1]) for gap in gaps)], SECOND_US // 100)
    assert len(covered) == 1, "some time is neither heard nor in a gap"
    doubtful = merged(doubt[:2] for doubt in doubtful_times(record))
    near_truth = [(start_us - 2 * SECOND_US, end_us + 2 * SECOND_US) for start_us, end_us in fed]
    misdated_s = seconds_in(heard) - seconds_in(list(overlaps(heard, merged(near_truth + doubtful))))
    assert misdated_s < 1, f"{misdated_s} s are misdated and not marked"
    effort_s = sum(event["effort_s"] for event in record.events("bin"))
    assert seconds_in(fed) - may_lose_s <= effort_s <= seconds_in(fed), (seconds_in(fed), effort_s, may_lose_s)
    doubtful_s = seconds_in(list(overlaps(heard, doubtful)))
    return f"{seconds_in(heard):,.0f} of {seconds_in(fed):,.0f} s heard, {doubtful_s:,.0f} s of them marked as doubtful"


def account_for_events(folder: Path, published: list[dict], rolled_back: list[dict]) -> str:
    def text(event: dict) -> str:
        return json.dumps(event | {"stored": None}, sort_keys=True)

    stores = open_stores(folder / "store")
    stored = {text(event) for store in stores for event in store.events()}
    written = {text(json.loads(line)) for file in folder.glob("events*.jsonl") for line in file.open()}
    gone = _gone_from_their_own(stores)
    missing = [event for event in published if event["seq"] and text(event) not in stored]
    for event in missing:
        assert any(each.topic == event["topic"] and each.first_seq <= event["seq"] <= each.last_seq for each in gone), (
            event
        )
    assert all(text(event) in written or text(event) in stored for event in rolled_back if event.get("stored", True))
    return f"{len(published) + len(rolled_back):,} events published, {len(missing):,} declared gone"


def _gone_from_their_own(stores: list) -> list:
    """A store that replaces another calls all earlier events gone, which would excuse any loss."""
    gone = []
    for store in stores:
        first_seq = max((seq for _, seq in store.state("inherited", {}).values()), default=0) + 1
        gone += store.gone(since=first_seq - 1)
    return gone


def bench_a_month(scratch: Path, seed: int = 0) -> list[Row]:
    logging.disable(logging.ERROR)
    notes: list[str] = []
    seconds = cpu_seconds(lambda: notes.append(soak(scratch, seed)))
    logging.disable(logging.NOTSET)
    return [Row("a sparse month with faults at random", seconds, "real time", DAYS * DAY_S, notes[0])]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print(bench_a_month(Path(name), int(sys.argv[1]) if sys.argv[1:] else 0)[0])
