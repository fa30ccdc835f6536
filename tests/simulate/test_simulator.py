"""The simulator's audio agrees with its own truth."""

import json
import tracemalloc
from itertools import islice

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from clickwatch.cli.commands import simulate
from clickwatch.cli.main import clickwatch
from clickwatch_replay.simulate import SCENES, Scene, Voyage


def snippets(scene, source, reach=200):
    audio = np.pad(scene.samples().astype(float), ((reach, reach), (0, 0)))
    firsts = np.rint((source.times_us - scene.start_us) * scene.rate / 1e6).astype(int)
    return np.stack([audio[first : first + 2 * reach].T for first in firsts])


def envelope(waves):
    return np.abs(np.fft.ifft(np.fft.rfft(waves), waves.shape[-1]))


def busy(**options):
    scene = Scene(**options)
    scene.dolphin("B", ringing_s=0.002, echo_s=0.01, buzz_every_s=1, fade_every_s=2)
    for add in (scene.sperm_whale, scene.beaked_whale, scene.shrimp, scene.ship, scene.echosounder):
        add()
    scene.swimmer("bottlenose")
    scene.whistles()
    return scene


@pytest.mark.parametrize("block_s", [0.013, 1, 1.7, 60])
def test_blocks_of_any_size_hold_the_same_unbroken_audio(block_s):
    scene = busy(seconds=3.3, rate=96_000, channels=2)
    blocks = list(scene.blocks(block_s))
    assert np.array_equal(np.concatenate([block.samples for block in blocks]), scene.samples())
    assert [block.start_us for block in blocks] + [scene.end_us] == [scene.start_us] + [b.end_us for b in blocks]


def test_the_seed_decides_the_audio():
    one, same, other = (busy(seconds=1, seed=seed).samples() for seed in (1, 1, 2))
    assert np.array_equal(one, same)
    assert not np.array_equal(one, other)


@pytest.mark.parametrize(
    ("kind", "peak_khz"), list(zip("ABCDEFG", [27.1, 33.2, 21.7, 42.2, 32.3, 30.3, 36.5], strict=True))
)
def test_clicks_have_their_true_time_and_level_and_the_published_peak(kind, peak_khz):
    scene = Scene(5)
    dolphin = scene.dolphin(kind, level_db=150)
    waves = snippets(scene, dolphin)[:, 0]
    assert np.abs(envelope(waves).argmax(axis=1) - 200).max() <= 2
    assert 20 * np.log10(np.ptp(waves, axis=1) / 2**15) + 165 == pytest.approx(dolphin.levels_db, abs=0.2)
    assert np.abs(np.fft.rfft(waves)).mean(axis=0).argmax() / 2 == pytest.approx(peak_khz, abs=1)


def test_noise_has_its_level():
    assert 20 * np.log10(Scene(2, noise_db=100).samples().std() / 2**15) + 165 == pytest.approx(100, abs=0.1)


def test_a_sound_from_ahead_reaches_channel_0_first():
    scene = Scene(1, rate=500_000, channels=2, spacing_m=1.5)
    peaks = envelope(snippets(scene, scene.dolphin(bearing_deg=60, level_db=150), 400)).argmax(axis=2)
    assert peaks[:, 1] - peaks[:, 0] == pytest.approx(250, abs=2)


def test_a_passed_dolphin_is_abeam_when_it_should_be():
    scene = Scene(100, channels=2, voyage=Voyage(speed_kn=3600 / 1852 * 5))
    dolphin = scene.passed_dolphin(abeam_s=50, distance_m=-200)
    bearings = np.interp([10, 50, 90], (dolphin.times_us - scene.start_us) / 1e6, dolphin.bearings_deg)
    assert bearings == pytest.approx([45, 90, 135], abs=0.01)


def test_a_year_long_scene_starts_in_little_memory():
    tracemalloc.start()
    blocks = sum(1 for _ in islice(busy(seconds=3e7).blocks(), 30))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert blocks == 30
    assert peak < 100e6


@pytest.mark.parametrize("name", sorted({*SCENES, *simulate.SCENES}))
def test_the_command_writes_each_scene(name, tmp_path):
    result = CliRunner().invoke(clickwatch, ["simulate", str(tmp_path), "--scene", name, "--seconds", "1"])
    assert result.exit_code == 0, result.output
    scenes = json.loads((tmp_path / "truth.json").read_text())["scenes"]
    assert [soundfile.info(path).duration for path in tmp_path.glob("sim_*Z.wav")] == [1] * len(scenes)


def test_the_command_overwrites_nothing(tmp_path):
    (tmp_path / "settings.yaml").write_text("station: mine")
    result = CliRunner().invoke(clickwatch, ["simulate", str(tmp_path)])
    assert result.exit_code == 1
    assert "not empty" in result.output
