"""`run --listen`, with real senders and a plain subscriber."""

import os
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq
from scipy.signal import resample_poly

from clickwatch.audio.message import End, Message, decode_reply, encode
from clickwatch.audio.sender import Sender, send_replay
from clickwatch.publish.sockets import Sockets
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.store.library_file import write_library
from clickwatch.store.reader import StoreReader
from clickwatch.types.library import Library, Template
from clickwatch_replay.simulate import START_US, Scene
from live_rig import PATIENCE_S, until

RATE = 96_000
PATIENT = ("--set", f"capture.sender_timeout_s={PATIENCE_S}")


def encounter(seconds=12, start_s=294):
    scene = Scene(seconds=seconds, rate=RATE, start_us=START_US + start_s * 1_000_000)
    scene.dolphin("B", ici_s=0.05)
    return scene


def click_times(events):
    return [time_us for event in events if event["topic"] == "clicks" for time_us in event["time_us"]]


def heard_here(folder, scene):
    with Station(Settings(), folder) as station:
        for block in scene.blocks(1):
            station.feed(block)
        station.finish()
    return StoreReader(folder)


def test_replay_to_a_daemon_gives_the_events_of_replay_in_process(rig):
    encounter().write(rig.folder / "audio in", file_s=5)
    encounter(3, start_s=320).write(rig.folder / "audio in")
    daemon = rig.daemon("--listen", rig.audio, "--record", "raw", "--set", "alarm.enabled=false", *PATIENT)
    assert not daemon.latest["healthy"]
    sent = rig.run("replay", "audio in", "--to", rig.audio, *PATIENT)
    assert sent.returncode == 0, sent.stderr
    stored = daemon.stored()
    assert rig.run("replay", "audio in", "--store", "here").returncode == 0
    assert stored == list(StoreReader(rig.folder / "here").events())
    assert {"clicks", "train", "animals", "bin", "gap", "encounter"} <= {event["topic"] for event in stored}

    again = rig.run("replay", "audio in", "--to", rig.audio, *PATIENT)
    assert again.returncode == 0
    assert "15.0 s is left out, as the daemon has heard up to 2024-06-01 12:05:23Z" in again.stdout + again.stderr
    encounter(3, start_s=0).write(rig.folder / "earlier")
    earlier = rig.run("replay", "earlier", "--to", rig.audio, *PATIENT)
    assert earlier.returncode == 1
    assert "bins are closed up to 2024-06-01 12:05:23Z" in earlier.stderr
    daemon.next(lambda event: daemon.events[-1:] == stored[-1:])
    assert daemon.events == stored == daemon.stored()

    daemon.process.kill()
    assert rig.run("replay", "raw", "--store", "recorded").returncode == 0
    assert click_times(StoreReader(rig.folder / "recorded").events()) == click_times(stored)


def test_bad_messages_are_counted_and_silence_is_a_gap(rig):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    daemon = rig.daemon("--listen", rig.audio, "--metrics", port, "--set", "capture.sender_timeout_s=1")
    with rig.context.socket(zmq.DEALER) as stray:
        stray.connect(rig.audio)
        for frames in ([b""], [b"\xc1", b"x"], [msgpack.packb({"version": 1, "kind": "audio"}), b"x"]):
            stray.send_multipart(frames)
        status = daemon.status(lambda status: status["bad_messages"] == 3 and "no sender" in str(status["problems"]))
    assert (status["state"], status["healthy"], status["heard_until_us"]) == ("not listening", False, None)
    assert until(lambda: daemon.stored("gap"))[0]["cause"] == "no sender"
    metrics = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics")
    assert {"clickwatch_bad_messages_total 3.0", "clickwatch_listening 0.0"} <= set(metrics.read().decode().split("\n"))
    shown = rig.run("status", daemon.endpoint, "--timeout", PATIENCE_S)
    assert shown.returncode == 1
    assert "no sender" in shown.stdout

    for listen, store in ((rig.audio, "other"), ("ipc://other-audio", daemon.store)):
        busy = rig.run("run", "--listen", listen, "--store", store, "--publish", "ipc://other-events")
        assert (busy.returncode, busy.stderr.count("\n")) == (1, 1)
        assert "in use" in busy.stderr

    send_replay(encounter(2).blocks(0.5), rig.audio, Settings())
    assert len(daemon.stored("bin")) == 1
    daemon.stop()
    log = daemon.log.read_text()
    assert log.count("bad audio message") == 3
    assert "Traceback" not in log


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGTERM])
def test_a_replay_outlives_its_daemon_and_loses_nothing(rig, death):
    scene, daemons = encounter(), [rig.daemon("--listen", rig.audio, *PATIENT)]

    def blocks():
        for number, block in enumerate(scene.blocks(0.1)):
            if number == 90:
                daemons[0].process.send_signal(death)
                daemons[0].process.wait()
                daemons.append(rig.daemon("--listen", rig.audio, *PATIENT))
            yield block

    send_replay(blocks(), rig.audio, Settings.model_validate({"capture": {"sender_timeout_s": PATIENCE_S}}))
    assert click_times(daemons[1].stored()) == click_times(heard_here(rig.folder / "here", scene).events())
    assert sum(event["effort_s"] for event in daemons[1].stored("bin")) == pytest.approx(scene.seconds)


def test_a_replay_resumes_though_the_last_daemon_s_final_replies_were_lost(rig):
    blocks = list(encounter(4, start_s=0).blocks(1))
    heard_here(rig.folder / "store", encounter(3, start_s=0))
    daemon = rig.daemon("--listen", rig.audio, *PATIENT)
    with rig.context.socket(zmq.DEALER) as sender:
        sender.connect(rig.audio)
        for seq, item in enumerate([*blocks, End()]):
            sender.send_multipart(encode(Message("resumed", seq, 0, False, item, again=seq == 0)))
        while (reply := decode_reply(sender.recv())).stored <= len(blocks):
            assert not reply.refused
    assert [event["effort_s"] for event in daemon.stored("bin")] == [3, 1]


def test_an_interrupted_replay_to_a_daemon_resumes(rig):
    scene = encounter()
    scene.write(rig.folder / "in", file_s=5)
    daemon = rig.daemon("--listen", rig.audio, *PATIENT)
    with Sockets() as sockets:
        sender = Sender(sockets, rig.audio, live=False)
        for block in list(scene.blocks(1))[:7]:
            sender.add(block)
        until(lambda: sender.exchange() or not sender.untaken)
    resumed = rig.run("replay", "in", "--to", rig.audio, *PATIENT)
    assert resumed.returncode == 0, resumed.stderr
    assert "is left out, as the daemon has heard" in resumed.stdout + resumed.stderr
    assert click_times(daemon.stored()) == click_times(heard_here(rig.folder / "here", scene).events())
    assert sum(event["effort_s"] for event in daemon.stored("bin")) == pytest.approx(scene.seconds)


def test_a_changed_library_is_used_at_once_and_a_damaged_one_is_not(rig):
    nodes = tuple(heard_here(rig.folder / "here", encounter(start_s=0)).nodes(0, 2**62))
    file = rig.folder / "types.json"
    write_library(Library((Template("first", nodes),)), file)
    daemon = rig.daemon("--listen", rig.audio, "--templates", file, *PATIENT)
    blocks = list(encounter(start_s=0).blocks(0.5))
    with Sockets() as sockets:
        sender = Sender(sockets, rig.audio, live=False)

        def send(items):
            for item in items:
                sender.add(item)
            until(lambda: sender.exchange() or not sender.untaken)

        send(blocks[:8])
        write_library(Library((Template("second", nodes),)), file)
        until(lambda: "reloaded" in daemon.log.read_text())
        file.write_text("{")
        daemon.status(lambda status: "keeping the previous library" in str(status["problems"]))
        send([*blocks[8:], End()])
    assert [event["label"] for event in daemon.stored("type.") if event["final"]] == ["second"]
    assert daemon.stored("gap") == []


def test_a_pipe_is_heard_whole_and_a_dead_channel_shows(rig):
    scene = encounter(8)
    samples = np.pad(scene.samples(), ((0, 0), (0, 1))).tobytes()
    daemon = rig.daemon("--listen", rig.audio, *PATIENT, "--set", "capture.stall_s=120")
    options = ("--rate", RATE, "--channels", 2, "--set", "capture.stall_s=120", "--set", "capture.open_timeout_s=120")
    capture = rig.start("capture", "--stdin", "--to", rig.audio, *options, *PATIENT, stdin=subprocess.PIPE)
    capture.stdin.write(samples)
    capture.stdin.flush()
    status = daemon.status(lambda status: status["channels"])
    assert [channel["state"] for channel in status["channels"]] == ["ok", "dead"]
    assert "channel 1 is dead: every sample is zero" in status["problems"]
    capture.stdin.close()
    assert capture.wait(PATIENCE_S) == 0
    assert sum(event["effort_s"] for event in daemon.stored("bin")) == pytest.approx(8, abs=0.01)
    times = np.array(click_times(daemon.stored()))
    assert np.diff(times) == pytest.approx(np.diff(scene.sources[0].times_us), abs=200)


def test_resampled_live_input_is_masked_time_in_the_store(rig):
    samples = resample_poly(Scene(seconds=6, rate=48_000, noise_db=120).samples()[:, 0].astype(float), 4, 1)
    daemon = rig.daemon("--listen", rig.audio, *PATIENT, "--set", "capture.stall_s=120")
    options = ("--rate", 192_000, "--set", "capture.stall_s=120", "--set", "capture.open_timeout_s=120")
    capture = rig.start("capture", "--stdin", "--to", rig.audio, *options, *PATIENT, stdin=subprocess.PIPE)
    first, second = np.split(samples.astype(np.int16), 2)
    capture.stdin.write(first.tobytes())
    capture.stdin.flush()
    daemon.status(lambda status: [channel["state"] for channel in status["channels"]] == ["resampled"])
    capture.stdin.write(second.tobytes())
    capture.stdin.close()
    assert capture.wait(PATIENCE_S) == 0
    assert sum(event["masked_s"] for event in daemon.stored("bin")) > 2.5


def test_pipes_that_outrun_the_clock_lose_nothing_and_a_wav_file_is_not_taken_for_samples(rig):
    scene = encounter(60)
    (rig.folder / "raw").write_bytes(scene.samples().tobytes())
    daemon = rig.daemon("--listen", rig.audio, *PATIENT)
    for file, status in (
        (rig.folder / "raw", 0),
        (rig.folder / "raw", 0),
        (encounter(1).write(rig.folder / "in")[0], 1),
    ):
        with file.open("rb") as pipe:
            sent = rig.run("capture", "--stdin", "--rate", RATE, "--to", rig.audio, *PATIENT, stdin=pipe)
        assert sent.returncode == status, sent.stderr
    assert "send raw samples" in sent.stderr
    assert sum(event["effort_s"] for event in daemon.stored("bin")) == pytest.approx(120, abs=0.05)


def test_only_a_sender_with_an_allowed_key_is_heard(rig):
    assert rig.run("keys", "keys").returncode == 0
    encounter(2).write(rig.folder / "in")
    keys = ("--set", "network.secret_key=keys/station.key_secret", "--set", "network.allowed_keys=keys/allowed")
    log = rig.folder / "log"
    with log.open("w") as file:
        rig.start("run", "--listen", "127.0.0.1:*", "--publish", "127.0.0.1:*", *keys, stderr=file)
    until(lambda: "ready" in log.read_text())
    endpoint = log.read_text().partition("audio on ")[2].split()[0]
    assert "no answer" in rig.run("replay", "in", "--to", endpoint, "--set", "capture.sender_timeout_s=1").stderr
    keyed = rig.run("replay", "in", "--to", endpoint, "--config", "keys/clients/client/network.yaml", *PATIENT)
    assert keyed.returncode == 0, keyed.stderr


@pytest.mark.parametrize("address", ["notify", f"@clickwatch-test-{os.getpid()}"], ids=["path", "abstract"])
def test_systemd_is_told_of_readiness_life_and_stopping(rig, address):
    address = address if address[0] == "@" else str(rig.folder / address)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address.replace("@", "\0"))
        systemd.settimeout(PATIENCE_S)
        rig.environment |= {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "400000"}
        process = rig.start("run", "--listen", rig.audio, "--publish", "ipc://events")

        def read_to(word):
            return list(iter(lambda: systemd.recv(4096), word))

        assert b"WATCHDOG=1" not in read_to(b"READY=1")
        read_to(b"WATCHDOG=1"), read_to(b"WATCHDOG=1")
        process.terminate()
        read_to(b"STOPPING=1")
        assert process.wait(PATIENCE_S) == 0


def test_the_manual_s_own_sender_is_heard(rig):
    example = Path(__file__).parents[2] / "docs" / "examples" / "sender.py"
    daemon = rig.daemon("--listen", rig.audio, *PATIENT)
    sender = rig.spawn(sys.executable, example, rig.audio)
    assert sender.wait(PATIENCE_S) == 0
    assert [event["effort_s"] for event in daemon.stored("bin")] == [10]
