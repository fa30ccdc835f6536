"""Real processes for the tests of live running: a daemon with a plain subscriber, and a sound server."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import msgpack
import zmq

from clickwatch.store.reader import StoreReader

PATIENCE_S = 240  # only ever spent on a failure, or on a first compile


def until(condition: Callable[[], object], what: str = ""):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting {what}"
        time.sleep(0.02)
    return result


class Rig(ExitStack):
    """Starts processes in a folder with a short path, as sockets need, and kills what is left of them."""

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="cw")))
        self.environment = dict(os.environ)
        self.context = zmq.Context()
        self.callback(self.context.destroy, 0)
        self.audio = f"ipc://{self.folder}/audio"

    def spawn(self, *command: object, **options) -> subprocess.Popen:
        process = subprocess.Popen(list(map(str, command)), env=self.environment, cwd=self.folder, **options)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def start(self, *arguments: object, **options) -> subprocess.Popen:
        return self.spawn(sys.executable, "-m", "clickwatch", *arguments, **options)

    def run(self, *arguments: object, **options) -> subprocess.CompletedProcess:
        process = self.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
        out, errors = process.communicate(timeout=PATIENCE_S)
        return subprocess.CompletedProcess(arguments, process.returncode, out, errors)

    def daemon(self, *arguments: object) -> "Daemon":
        return Daemon(self, *arguments)


class Daemon:
    """`clickwatch run`, read by plain pyzmq. It returns once the daemon is past starting."""

    def __init__(self, rig: Rig, *arguments: object) -> None:
        self.endpoint, self.store, self.log = f"ipc://{rig.folder}/events", rig.folder / "store", rig.folder / "log"
        self._socket = rig.context.socket(zmq.SUB)
        self._socket.rcvhwm = 0
        self._socket.subscribe("")
        self._socket.connect(self.endpoint)
        self.events: list[dict] = []
        self.latest: dict = {}
        with self.log.open("a") as log:
            self.process = rig.start("run", "--store", self.store, "--publish", self.endpoint, *arguments, stderr=log)
        self.status(lambda status: "state" in status and "starting" not in str(status["problems"]))

    def receive(self, timeout_s: float = 0.05) -> dict | None:
        if not self._socket.poll(round(timeout_s * 1000)):
            return None
        event = msgpack.unpackb(self._socket.recv_multipart()[1])
        if event["topic"] == "status":
            self.latest = event
        else:
            self.events.append(event)
        return event

    def next(self, condition: Callable[[dict], object]) -> dict:
        deadline = time.monotonic() + PATIENCE_S
        while not ((event := self.receive()) and condition(event)):
            assert event or self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, f"{self.latest}\n{self.log.read_text()}"
        return event

    def status(self, condition: Callable[[dict], object]) -> dict:
        return self.next(lambda event: event["topic"] == "status" and condition(event))

    def gap(self, final: bool) -> dict:
        return self.next(lambda event: event["topic"] == "gap" and event["final"] == final)

    def stored(self, topic: str = "") -> list[dict]:
        return list(StoreReader(self.store).events(topic))

    def stop(self) -> None:
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE_S) == 0, self.log.read_text()
        while self.receive(0.1):
            pass
        self._socket.close(0)


class SoundServer:
    """PulseAudio with a sink that PortAudio lists as the input `hydro`: real, paced capture with no sound card."""

    @staticmethod
    def missing() -> str | None:
        has_plugin = any(Path("/usr/lib").glob("*/alsa-lib/libasound_module_pcm_pulse.so"))
        has_portaudio = any(Path("/usr/lib").glob("*/libportaudio.so*"))
        if has_plugin and has_portaudio and shutil.which("pulseaudio") and shutil.which("paplay"):
            return None
        return "needs Debian's libportaudio2, pulseaudio, pulseaudio-utils and libasound2-plugins"

    def __init__(self, rig: Rig, rate: int = 200_000, channels: int = 1) -> None:
        self._rig, self._socket = rig, rig.folder / "pa"
        self._sink = f"module-null-sink sink_name=sea rate={rate} channels={channels} format=s16le norewinds=1"
        folder = str(rig.folder)
        numba_cache = {"XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))}
        rig.environment |= {"HOME": folder, "XDG_RUNTIME_DIR": folder, "PULSE_SERVER": f"unix:{self._socket}"}
        rig.environment |= numba_cache
        (rig.folder / ".asoundrc").write_text("pcm.hydro { type pulse; device sea.monitor; hint { show on } }\n")

    def start(self) -> None:
        protocol = f"module-native-protocol-unix socket={self._socket} auth-anonymous=1"
        options = ("-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm", "-L", self._sink, "-L", protocol)
        self.process = self._rig.spawn("pulseaudio", *options, stderr=subprocess.DEVNULL)
        until(self._socket.exists, "for PulseAudio")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self._socket.unlink()

    def play(self, file: Path) -> subprocess.Popen:
        return self._rig.spawn("paplay", "-d", "sea", file, stderr=subprocess.DEVNULL)
