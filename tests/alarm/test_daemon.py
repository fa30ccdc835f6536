"""The alarm in a real daemon, and live sound."""

import json
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest

from clickwatch.alarm import hook
from clickwatch.service.live_sound import FLOOR_DB, LiveSound
from clickwatch.service.station import Station
from clickwatch.store.writer import append_events
from clickwatch.values.audio import Block, Break
from clickwatch.values.errors import InputError
from clickwatch_replay.simulate import Scene
from live_rig import Rig, until
from stations import at, hear, settings


def test_a_daemon_raises_it_runs_the_command_and_remembers_it_through_a_kill():
    with Rig() as rig:
        record = "import sys; open('steps', 'a').write(sys.stdin.read())"
        command = f"alarm.command={json.dumps([sys.executable, '-c', record])}"
        options = (
            "--listen",
            rig.audio,
            "--set",
            command,
            "--set",
            "alarm.quiet_s=70",
            "--set",
            "alarm.no_audio_s=999",
        )

        def replay(start_s, seconds, dolphin):
            scene = Scene(seconds, 96_000, start_us=at(start_s))
            if dolphin:
                scene.dolphin("B", end_s=8)
            scene.write(rig.folder / str(start_s))
            assert rig.run("replay", str(start_s), "--to", rig.audio).returncode == 0

        def commanded():
            file = rig.folder / "steps"
            return [json.loads(line)["state"] for line in file.read_text().splitlines()] if file.exists() else []

        daemon = rig.daemon(*options)
        replay(0, 10, dolphin=True)
        raised = daemon.next(lambda event: event["topic"] == "alarm")
        assert (raised["state"], raised["subject"]) == ("raised", "dolphin")
        assert raised["time_us"] < at(3)
        append_events(daemon.store, [{"topic": "acknowledgement", "time_us": at(5), "raised_us": raised["time_us"]}])
        until(lambda: commanded() == ["raised", "acknowledged"])

        daemon.process.kill()
        daemon.process.wait()
        daemon = rig.daemon(*options)
        (standing,) = daemon.latest["alarm"]["standing"]
        assert (standing["subject"], standing["acknowledged"], standing["clear_in_s"]) == ("dolphin", True, 70)
        replay(300, 75, dolphin=False)
        until(lambda: commanded() == ["raised", "acknowledged", "acknowledged", "cleared"])
        assert daemon.stored("alarm")[-1]["time_us"] == pytest.approx(at(370), abs=1.5e6)


def test_an_alarm_outlasts_a_damaged_store(tmp_path):
    with Station(settings(), tmp_path, live=True, alarm=True) as station:
        hear(station, 0, 20)
        first_id = station.reader.store_id
    with closing(sqlite3.connect(tmp_path / "clickwatch.sqlite")) as db, db:
        db.execute("UPDATE frames SET frames = x'00'")
    for _ in range(2):
        with Station(settings(), tmp_path, live=True, alarm=True) as station:
            assert station.reader.store_id != first_id
            assert "dolphin" in [each["subject"] for each in station.status()["alarm"]["standing"]]


class Clock:
    seconds = 0

    def monotonic(self):
        return self.seconds

    def time_ns(self):
        return at(self.seconds) * 1000


def test_silence_on_the_input_and_stopping_the_daemon_are_alarms(tmp_path):
    def inputs():
        steps = (step for step in station.reader.events("alarm") if step["kind"] == "input")
        return [(step["state"], step["cause"]) for step in steps]

    with Station(settings("store.hold_s=60"), tmp_path, alarm=True, clock=(clock := Clock())) as station:
        hear(station, 0, 10)
        station.feed(Break("device lost"))
        for clock.seconds, expected in ((9, []), (11, [("raised", "device lost")])):
            station.poll()
            assert inputs() == expected
        hear(station, 20, 40)
        station.feed(Break("daemon stopped"))
    assert inputs()[1:] == [("cleared", "device lost"), ("raised", "daemon stopped")]


@pytest.mark.parametrize(("program", "problem"), [('["false"]', "status 1"), ("[sleep, 99]", "stopped")])
def test_a_command_that_fails_or_hangs_is_a_problem_and_holds_up_nothing(tmp_path, monkeypatch, program, problem):
    monkeypatch.setattr(hook, "COMMAND_S", 0.3)
    with Station(settings(f"alarm.command={program}"), tmp_path, alarm=True) as station:
        hear(station, 0, 20)
        assert problem in until(lambda: station.status()["problems"])[0]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("alarm.types=[Rissos]", "no type 'Rissos'"), ("alarm.command=[no-such-horn]", "no such program")],
)
def test_an_alarm_that_could_never_work_is_refused(tmp_path, setting, cause):
    with pytest.raises(InputError, match=cause):
        Station(settings(setting), tmp_path, alarm=True)


@pytest.mark.parametrize("rate", [48_000, 200_000, 500_000])
def test_the_spectrogram_is_seamless_and_true_and_holds_nothing_unwatched(rate):
    noise = np.random.default_rng(0).normal(0, 0.001, 2 * rate)
    whole = Block.starting(
        (noise + 0.1 * np.sin(2 * np.pi * 12_000 * np.arange(2 * rate) / rate)).astype("f4"), rate, at(0)
    )
    sound, pieces, step = LiveSound(), [{"end_us": 0}], rate // 7
    sound.add_audio(whole.cut(0, step))
    assert sound.answer(0) == {"spectrogram": None, "clicks": []}
    for first in range(step, 13 * step, step):
        sound.add_audio(whole.cut(first, first + step))
        pieces.append(sound.answer(pieces[-1]["end_us"])["spectrogram"])
    assert [piece["start_us"] for piece in pieces[2:]] == pytest.approx(
        [piece["end_us"] for piece in pieces[1:-1]], abs=25
    )
    levels = np.frombuffer(b"".join(piece["levels"] for piece in pieces[1:]), np.uint8).reshape(-1, pieces[1]["rows"])
    hertz = np.geomspace(pieces[1]["low_hz"], rate / 2, levels.shape[1])
    assert hertz[levels.mean(axis=0).argmax()] == pytest.approx(12_000, rel=0.03)
    assert np.median(levels) + FLOOR_DB == pytest.approx(-60 - 10 * np.log10(rate / 2), abs=1.5)
