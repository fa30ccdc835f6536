"""Capture through real PortAudio, from a sound server that is taken away and brought back."""

import signal

import numpy as np
import psutil
import pytest

from clickwatch.store.reader import StoreReader
from clickwatch_replay.simulate import Scene
from live_rig import PATIENCE_S, SoundServer, until

pytestmark = pytest.mark.skipif(SoundServer.missing() is not None, reason=SoundServer.missing() or "")

DEVICE = ("--device", "hydro", "--rate", 200_000, "--set", "capture.open_timeout_s=120")
ICI_S = 0.1


def sea(rig, rate=200_000):
    scene = Scene(seconds=120, rate=rate)
    scene.dolphin("B", ici_s=ICI_S, roughness=0, drift=0)
    return scene.write(rig.folder / f"sea{rate}")[0]


def hear_clicks(daemon, server, file):
    """Plays until a train has been heard."""
    player = server.play(file)
    for _ in range(8):
        daemon.next(lambda event: event["topic"] == "clicks")
    return player


def clicks_in(store):
    return np.array([time_us for event in StoreReader(store).events("clicks") for time_us in event["time_us"]])


def test_the_daemon_outlasts_its_device(rig):
    server, file = SoundServer(rig), sea(rig)
    daemon = rig.daemon(*DEVICE, "--record", "raw")
    assert "hydro" in until(lambda: daemon.stored("gap"))[0]["cause"]
    daemon.status(lambda status: not status["healthy"] and "hydro" in status["problems"][0])

    server.start()
    daemon.status(lambda status: "channel 0 is dead: every sample is zero" in status["problems"])
    hear_clicks(daemon, server, file)
    status = daemon.status(lambda status: status["healthy"])
    assert status["channels"][0]["reaches_hz"] == 100_000
    assert status["noise_db"] == pytest.approx(-73, abs=4)

    server.kill()
    daemon.gap(final=False)
    daemon.status(lambda status: status["state"] == "not listening")
    server.start()
    hear_clicks(daemon, server, file)

    (child,) = psutil.Process(daemon.process.pid).children()
    child.suspend()
    daemon.next(lambda event: event.get("cause") == "device stalled" and event["final"])
    assert not child.is_running()
    children = psutil.Process(daemon.process.pid).children()
    daemon.next(lambda event: event["topic"] == "clicks")
    daemon.stop()
    assert not any(child.is_running() for child in children)

    *closed, last = daemon.stored("gap")
    assert (last["cause"], last["end_us"]) == ("daemon stopped", None)
    deaf_s = sum(gap["end_us"] - gap["start_us"] for gap in closed if gap["final"]) / 1e6
    effort_s = sum(event["effort_s"] for event in daemon.stored("bin"))
    assert effort_s + deaf_s == pytest.approx((last["start_us"] - closed[0]["start_us"]) / 1e6, abs=0.1)

    live = clicks_in(daemon.store)
    assert np.median(np.diff(live)) == pytest.approx(ICI_S * 1e6, rel=2e-3)
    assert rig.run("replay", "raw", "--store", "again").returncode == 0
    apart_us = np.abs(clicks_in(rig.folder / "again")[:, None] - live)
    assert min((apart_us.min(axis=0) < 1_000).mean(), (apart_us.min(axis=1) < 1_000).mean()) > 0.95


def test_capture_reports_a_stall_of_its_own_and_its_death(rig):
    server = SoundServer(rig, channels=2)
    server.start()
    daemon = rig.daemon("--listen", rig.audio, "--set", f"capture.sender_timeout_s={PATIENCE_S}")
    capture = rig.start("capture", "--to", rig.audio, "--channels", 2, *DEVICE, "--set", "capture.spool_s=1")
    hear_clicks(daemon, server, sea(rig))
    assert len(daemon.status(lambda status: status["healthy"])["channels"]) == 2

    capture.send_signal(signal.SIGSTOP)
    daemon.status(lambda status: "no sender" in str(status["problems"]))
    capture.send_signal(signal.SIGCONT)
    daemon.status(lambda status: status["drops"] and status["dropped_s"] > 1 and status["state"] == "listening")

    children = psutil.Process(capture.pid).children()
    capture.kill()
    daemon.status(lambda status: status["state"] == "not listening")
    until(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))


def test_devices_and_check(rig):
    server = SoundServer(rig)
    server.start()
    assert "200000" in rig.run("devices").stdout.partition("hydro\n")[2].split("\n")[1]
    silent = rig.run("check", *DEVICE, "--seconds", 1)
    assert silent.returncode == 1
    assert "is dead" in silent.stdout
    server.play(sea(rig))
    until(lambda: "This set-up can hear dolphins." in rig.run("check", *DEVICE, "--seconds", 2).stdout)


def test_check_sees_through_a_sound_server_that_resamples(rig):
    server = SoundServer(rig, rate=48_000)
    server.start()
    server.play(sea(rig, 48_000))
    until(lambda: "FAIL  channel 0 is resampled" in rig.run("check", *DEVICE, "--seconds", 2).stdout)
