"""Counting from audio, the public function and the plot."""

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from clickwatch.api.grouping import group_clicks
from clickwatch.cli.main import clickwatch
from clickwatch.values.errors import InputError
from clickwatch_replay.simulate import Scene


def bursts(rate=1_000_000, samples=150):
    """Two animals' snippets, one after the other rather than in time order."""
    rng, t = np.random.default_rng(0), (np.arange(samples) - samples / 2) / rate
    times, waves = [], []
    for ici_s, khz, height in ((0.05, 35, 9000), (0.07, 60, 3000)):
        times += list(np.cumsum(rng.normal(ici_s, 0.02 * ici_s, 80)) - 2)
        pulse = height * np.exp(-((t / 20e-6) ** 2)) * np.cos(2000 * np.pi * khz * t)
        waves += list((pulse + rng.normal(0, 20, (80, samples))).astype(np.int16))
    return np.array(times), waves


@pytest.mark.parametrize("config", [None, "hamilton-2021"])
@pytest.mark.parametrize(("rate", "samples"), [(1_000_000, 150), (192_000, 512)])
def test_snippets_are_grouped(config, rate, samples):
    times, waves = bursts(rate, samples)
    grouping = group_clicks(times, np.array(waves), rate, config=config)
    assert (grouping.count, grouping.at_least) == (2, False)
    assert grouping.labels.tolist() == [0] * 80 + [1] * 80
    assert [group.ici_s for group in grouping.groups] == pytest.approx([0.05, 0.07], rel=0.02)
    assert grouping.groups[1].clicks.tolist() == list(range(80, 160))


def test_ragged_snippets_and_unix_times():
    times, waves = bursts(192_000, 512)
    waves = [wave[200 : 400 + index] for index, wave in enumerate(waves)]
    assert group_clicks(times + 1.7e9, waves, 192_000).labels.tolist() == [0] * 80 + [1] * 80


def test_a_known_group_gets_a_train_from_five_slow_clicks():
    times, waves = [0, 0.4, 0.92, 1.35, 1.85], bursts(192_000, 512)[1][:5]
    assert group_clicks(times, waves, 192_000).count == 0
    grouping = group_clicks(times, waves, 192_000, group="beaked")
    assert (grouping.count, grouping.labels.tolist()) == (1, [0] * 5)


def test_no_clicks_and_simultaneous_clicks_are_no_animals():
    assert group_clicks([], [], 96_000).count == 0
    assert group_clicks(np.zeros(160), bursts()[1], 1_000_000).labels.tolist() == [-1] * 160


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"times_s": [0.0]}, "1 times but 2 waveforms"),
        ({"times_s": [0, np.nan]}, "finite"),
        ({"times_s": ["a", "b"]}, "row of numbers"),
        ({"waveforms": [np.arange(9), np.zeros(9)]}, "waveform 1"),
        ({"waveforms": [np.full(9, np.nan), np.arange(9)]}, "waveform 0"),
        ({"waveforms": [1, 2]}, "waveform 0"),
        ({"rate": 96}, "96 Hz"),
        ({"band_hz": (60_000, 90_000)}, "band_hz"),
        ({"group": "whale"}, "beaked"),
        ({"bearings_deg": [1]}, "1 bearings_deg"),
        ({"overrides": ["trains.use_levl=false"]}, "use_level"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        group_clicks(**{"times_s": [0, 1], "waveforms": [np.arange(9)] * 2, "rate": 96_000} | change)


def plot(tmp_path, scene, *options):
    soundfile.write(tmp_path / "clip$_$.wav", scene.samples(), scene.rate)
    return CliRunner().invoke(
        clickwatch, ["plot", str(tmp_path / "clip$_$.wav"), "--out", str(tmp_path / "trains.png"), *options]
    )


def test_dolphins_are_counted_among_echoes_shrimp_and_a_ship(tmp_path):
    scene = Scene(10, 96_000, seed=3)
    scene.dolphin("E", level_db=146, echo_s=0.004, ringing_s=0.002, fade_every_s=6)
    scene.dolphin("B", level_db=142, buzz_every_s=5)
    scene.shrimp(per_s=8)
    scene.ship()
    scene.echosounder(every_s=0.3)
    result = plot(tmp_path, scene)
    assert result.exit_code == 0 and "animals 2." in result.output
    assert (tmp_path / "trains.png").read_bytes().startswith(b"\x89PNG")


def test_a_sperm_whale_is_one_animal(tmp_path):
    scene = Scene(20, 96_000)
    scene.sperm_whale(ici_s=0.8, level_db=150)
    assert "trains 1, animals 1." in plot(tmp_path, scene, "--from", "2").output


def test_silence_is_drawn_too(tmp_path):
    assert "clicks 0, trains 0, animals 0." in plot(tmp_path, Scene(2, 96_000)).output


@pytest.mark.parametrize("options", [("--from", "5"), ("--from", "nan"), ("--seconds", "0"), ("--out", "a.doc")])
def test_bad_options_are_named(tmp_path, options):
    result = plot(tmp_path, Scene(1, 96_000), *options)
    assert result.exit_code == 1 and f"{options[0]} should" in result.output
