"""Choosing a device, the callback's ring, and judging the samples."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import resample_poly

from clickwatch.audio.child import BlockRing
from clickwatch.audio.live import Layout
from clickwatch.audio.portaudio import choose
from clickwatch.audio.quality import InputMonitor
from clickwatch.settings.load import load_settings
from clickwatch.values.audio import Block
from clickwatch.values.errors import InputError
from clickwatch_replay.simulate import Scene, named_scenes

DEVICES = [{"name": name} for name in ("default", "hydro2", "UltraMic 384K: USB Audio (hw:1,0)", "USB Audio (hw:2,0)")]


def judged(samples, rate=200_000):
    monitor = InputMonitor()
    monitor.add(Block.starting(samples, rate, 0))
    return monitor.measure(10_000, 90_000)


def noise(frames, rms):
    return np.random.default_rng(0).normal(0, rms, frames)


def test_a_device_is_chosen_by_whole_words_and_never_by_guess():
    assert choose("ultramic", DEVICES) is DEVICES[2]
    assert choose("hw:2,0", DEVICES) is DEVICES[3]
    with pytest.raises(InputError, match=r"no input is named 'hydro'.*hydro2"):
        choose("hydro", DEVICES)
    with pytest.raises(InputError, match="no input is named '1'"):
        choose("1", DEVICES)
    with pytest.raises(InputError, match="several"):
        choose("USB Audio", DEVICES)


def test_the_ring_marks_the_block_after_a_loss():
    ring = BlockRing(1, slots=2)

    def give(data, overflow=False):
        ring.callback(data, 1, None, SimpleNamespace(input_overflow=overflow))

    def take():
        report = ring.take(0)
        return report["samples"], report["lost"]

    give(b"a"), give(b"b"), give(b"c")
    assert [take(), take()] == [(b"a", False), (b"b", False)]
    give(b"d")
    assert take() == (b"d", True)
    give(b"e", overflow=True), give(b"f"), give(b"g")
    assert [take(), take()] == [(b"f", True), (b"g", False)]


@pytest.mark.parametrize(
    ("modules", "heavy"),
    [("audio.child", "numpy"), ("audio.sender, clickwatch.cli.commands.capture, clickwatch.settings.load", "numba")],
)
def test_capture_stays_light(modules, heavy):
    script = f"import sys, clickwatch.{modules}; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_each_channel_is_judged_alone():
    frames = 20_000
    rows = [noise(frames, 328), np.zeros(frames), np.full(frames, 7), noise(frames, 20_000).clip(-32768, 32767)]
    channels = judged(np.stack(rows, axis=1).astype(np.int16))
    assert [channel.state for channel in channels] == ["ok", "dead", "constant", "clipping"]
    assert channels[0].level_dbfs == pytest.approx(-40, abs=0.2)
    assert channels[3].clipped_share == pytest.approx(0.105, abs=0.01)


def test_integers_read_as_floats_do_not_pass_for_sound():
    assert judged(noise(40_000, 30).astype(np.int16).view(np.float32))[0].state == "clipping"


@pytest.mark.parametrize("rms", [3, 3000])
@pytest.mark.parametrize(("source", "rate"), [(44_100, 96_000), (48_000, 96_000), (48_000, 200_000), (48_000, 10**6)])
def test_resampled_input_is_noticed(source, rate, rms):
    (channel,) = judged(resample_poly(noise(source // 4, rms), rate, source).round().astype(np.int16), rate)
    assert channel.state == "resampled"


@pytest.mark.parametrize("rate", [48_000, 96_000, 200_000, 500_000])
@pytest.mark.parametrize("name", ["encounter", "reef", "ship", "quiet"])
def test_the_sea_is_not_taken_for_a_fault(name, rate):
    scene = named_scenes(name, 0, 2, rate)[0]
    assert {judged(block.samples, rate)[0].state for block in scene.blocks(0.25)} == {"ok"}


def test_a_steep_background_with_a_loud_tone_is_not_resampled():
    brown = np.cumsum(noise(20_000, 30)) + 5_000 * np.sin(np.arange(20_000) * 0.5)
    assert judged((brown + Scene(seconds=0.1).samples()[:, 0]).astype(np.int16))[0].state == "ok"


def test_channels_are_passed_on_in_the_order_given():
    def layout(*overrides):
        return Layout.of(load_settings(None, ["capture.channel_order=[3, 1]", *overrides]), 96_000)

    assert layout("capture.channels=4").samples(np.arange(8, dtype=np.int16).tobytes()).tolist() == [[3, 1], [7, 5]]
    with pytest.raises(InputError, match="counts from 0"):
        layout("capture.channels=3")
