"""`init`, the units, `check` on a pipe, and the warm-up."""

import re
import shutil
import subprocess
import sys
from importlib import resources

import pytest
from click.testing import CliRunner

from clickwatch.cli.main import clickwatch
from clickwatch.settings.load import load_settings, preset_names, setting_fields
from clickwatch_replay.simulate import Scene

COMPILES_AFTER_WARM_UP = """
import dataclasses, gc, numba, numpy
from clickwatch.audio.live import Layout
from clickwatch.service.station import Station
from clickwatch.service.warm_up import other_layouts, warm_up
from clickwatch.values.audio import FULL_SCALE
from clickwatch.settings.load import load_settings
from clickwatch_replay.simulate import Scene

def compiled():
    kernels = (each for each in gc.get_objects() if isinstance(each, numba.core.registry.CPUDispatcher))
    return {(each.py_func.__name__, signature) for each in kernels for signature in each.signatures}

scene = Scene(seconds=30, channels=2)
scene.dolphin("B", bearing_deg=40), scene.dolphin("E", bearing_deg=100), scene.shrimp(), scene.echosounder()
blocks = list(scene.blocks(0.1))
settings = load_settings(None, ["array.spacing_m=2.12"])
warm_up(settings, Layout.of(settings, 200_000), None, other_layouts(settings))
before = compiled()
with Station(settings, "store", live=True) as station:
    for block in blocks:
        station.feed(block)
    others = (48_000, "int32", 2), (96_000, "float32", 3), (500_000, "int32", 2)
    for number, (rate, dtype, channels) in enumerate(others):
        other = Scene(seconds=6, rate=rate, channels=channels, start_us=scene.start_us + (number + 1) * 40_000_000)
        other.sperm_whale(), other.porpoise() if rate > 300_000 else other.shrimp()
        for block in other.blocks(0.5):
            samples = (block.samples * (FULL_SCALE[numpy.dtype(dtype)] / 2**15)).astype(dtype)
            samples.flags.writeable = False  # as from a socket
            station.feed(dataclasses.replace(block, samples=samples))
    station.finish()
assert station.summary.clicks > 300
assert not compiled() - before, sorted(name for name, _ in compiled() - before)
"""


def invoke(*arguments):
    return CliRunner().invoke(clickwatch, list(map(str, arguments)))


@pytest.mark.parametrize("preset", preset_names())
def test_init_writes_the_preset_with_every_setting_ready_to_uncomment(tmp_path, preset):
    file, name = tmp_path / "new.yaml", 'Ría "7": #1'
    assert invoke("init", file, "--preset", preset, "--set", f"station={name}", "--device", "hw:1,0").exit_code == 0
    expected = load_settings(preset, [f"station={name}", "capture.device=hw:1,0"]).model_dump()
    assert load_settings(file).model_dump() == expected
    text = re.sub(r"^( *)#(?=\w)", r"\1", file.read_text(encoding="utf-8"), flags=re.MULTILINE)
    assert all(f"{key.rpartition('.')[2]}: " in text for key, _ in setting_fields())
    file.write_text(text, encoding="utf-8")
    assert load_settings(file).model_dump() == expected


def test_init_keeps_the_paths_of_a_config_in_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.yaml").write_text("position: {nmea: gps.nmea}")
    assert invoke("init", "etc/new.yaml", "--config", "old.yaml").exit_code == 0
    assert load_settings("etc/new.yaml").position.nmea == str(tmp_path / "gps.nmea")


def test_init_replaces_nothing_unasked(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("station: mine")
    assert "--force" in invoke("init", file).output
    assert file.read_text() == "station: mine"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze, from Debian's systemd")
def test_the_units_verify_as_shipped_and_as_written(tmp_path):
    assert invoke("init", tmp_path / "100% odd" / "c.yaml", "--systemd", tmp_path).exit_code == 0
    for folder in (resources.files("clickwatch_systemd"), tmp_path):
        units = [folder / "clickwatch.service", folder / "clickwatch-capture.service"]
        result = subprocess.run(["systemd-analyze", "verify", *map(str, units)], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        assert "clickwatch" not in result.stderr
    assert f'--config "{tmp_path}/100%% odd/c.yaml"' in units[0].read_text()


@pytest.mark.parametrize("name", ["clickwatch.service", "clickwatch-capture.service"])
def test_a_unit_loads_the_module_of_each_group_of_devices_that_it_allows(name):
    text = (resources.files("clickwatch_systemd") / name).read_text()
    modules = {"alsa": "snd", "ttyUSB": "usbserial", "ttyACM": "cdc_acm"}
    for group in re.findall(r"DeviceAllow=char-(\w+)", text):
        for key in ("Wants", "After"):
            assert re.search(rf"^{key}=.*modprobe@{modules[group]}\.service", text, re.MULTILINE)


def test_a_service_with_its_own_cache_reads_what_was_compiled_in_the_installation(rig):
    (rig.folder / "hot.py").write_text(
        "from clickwatch.values.jit import kernel\n@kernel\ndef f(x):\n    return x + 1\n"
    )
    rig.environment.pop("NUMBA_CACHE_DIR", None)
    for hits in (0, 1):
        script = f"import hot; assert hot.f(1) == 2; assert len(hot.f.stats.cache_hits) == {hits}"
        assert rig.spawn(sys.executable, "-c", script).wait() == 0
        rig.environment["NUMBA_CACHE_DIR"] = str(rig.folder / "cache")


@pytest.mark.parametrize(("noise_db", "verdict"), [(92, "can hear dolphins"), (130, "only very near ones")])
def test_check_judges_the_noise(rig, noise_db, verdict):
    (rig.folder / "raw").write_bytes(Scene(seconds=2, noise_db=noise_db).samples().tobytes())
    with (rig.folder / "raw").open("rb") as raw:
        settings = ("--set", "calibration.full_scale_db=165", "--set", "position.nmea=serial:unplugged")
        result = rig.run("check", "--stdin", "--rate", 200_000, *settings, stdin=raw)
    assert "warn  no position from serial:unplugged" in result.stdout
    assert verdict in result.stdout
    assert result.returncode == (noise_db > 100)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run"], "--device NAME"),
        (["run", "--device", "x"], "--rate"),
        (["run", "--device", "x", "--rate", 44_100], "48000"),
        (["run", "--device", "x", "--listen", "5555"], "not both"),
        (["run", "--listen", "nonsense"], "not an endpoint"),
        (["status", "ipc://none", "--timeout", 0.1], "no status"),
    ],
)
def test_a_mistake_gets_one_line(rig, arguments, cause):
    result = rig.run(*arguments)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr
    assert not list(rig.folder.iterdir())


def test_nothing_is_left_to_compile_after_the_warm_up(rig):
    process = rig.spawn(sys.executable, "-c", COMPILES_AFTER_WARM_UP, stderr=subprocess.PIPE, text=True)
    assert process.communicate()[1] == ""
