import numpy as np
import pytest

from clickwatch.settings import Settings
from clickwatch.settings.load import load_settings
from clickwatch.values.errors import InputError

HZ = np.array([0, 10_000, 30_000, 50_000, 200_000])


def calibration(folder, text=None, *overrides, name="curve.csv"):
    if text is not None:
        (folder / name).write_bytes(text.encode())
        overrides += (f"curve={folder / name}",)
    return load_settings(None, [f"calibration.{override}" for override in overrides]).calibration


def test_parts(tmp_path):
    parts = calibration(tmp_path, None, "sensitivity_db=-170", "gain_db=20", "peak_volts=2.5")
    assert parts.calibrated
    assert parts.full_scale_at(HZ) == pytest.approx(157.96, abs=0.005)


@pytest.mark.parametrize(
    "text",
    [
        "10000,170.5\n50000,174.5\n",
        "10000, 170.5\n50000, 174.5\n",
        "\ufeffFrequency (Hz),Level (dB)\r\n10000,170.5\r\n50000,174.5\r\n,\r\n",
        "Hydrophone 1234, 2024\n\nFrequenz;dB\n10000;170,5\n50000;174,5",
        "kHz\tdB re 1 µPa\n10\t170.5\n50\t174.5\n",
        "# freq (kHz)  level (dB)\n  50  174.5 \n  10  170.5 # checked\n 10 199\n",
        'Hz,dB\n"10,000",170.5\n"50,000",174.5\n',
        "Hz;dB\n10.000;170,5\n50.000;174,5\n",
        '"Probe on a 5 m cable\n10000\t 170.5\n50000 \t174.5\n',
        'Probe on a 5" cable,\nHz,dB\n10000,170.5\n50000,174.5\n',
        "row,dB,Hz,phase\n1,170.5,1e4,3\n2,174.5,5e4,4\n",
    ],
)
def test_curves_as_people_save_them(tmp_path, text):
    assert calibration(tmp_path, text).full_scale_at(HZ).tolist() == [170.5, 170.5, 172.5, 174.5, 174.5]


@pytest.mark.parametrize(
    ("name", "levels", "overrides", "expected"),
    [
        ("683_HARP.TF", (70, 74), (), 162.31),
        ("a.tf", (30, 34), ("bits=24",), 170.47),
        ("a.csv", (70, 74), ("curve_kind=per_count",), 162.31),
        ("a.csv", (-168, -172), ("gain_db=20", "peak_volts=2.5"), 157.96),
        ("a.csv", (0, -4), ("curve_kind=response", "full_scale_db=176"), 178),
    ],
)
def test_kinds_of_curve(tmp_path, name, levels, overrides, expected):
    curve = calibration(tmp_path, "10000 {}\n50000 {}".format(*levels), *overrides, name=name)
    assert curve.full_scale_at(HZ)[2] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("text", "overrides", "message"),
    [
        (None, ("full_scale_db=-176",), "negated"),
        (None, ("sensitivity_db=-170",), "needs peak_volts"),
        (None, ("full_scale_db=176", "gain_db=6"), "only with sensitivity"),
        (None, ("curve=missing.csv",), "No such file"),
        ("10000,170\n50000,174", ("full_scale_db=176",), "only one"),
        ("10000,70\n50000,74", (), "curve_kind"),
        ("10,170\n50,174", (), "kHz"),
        ("10.000;170\n50.000;174", (), "line 1.*thousands"),
        ("10000,170\n30000,n/a\n50000,174", (), "line 2"),
        ("10000,170,5\n50000,174,5", (), "3 columns"),
        ("Hz,dB\n", (), "two or more"),
    ],
)
def test_doubt_is_an_error(tmp_path, text, overrides, message):
    with pytest.raises(InputError, match=message):
        calibration(tmp_path, text, *overrides)


def test_a_curve_is_found_beside_the_settings_and_outlives_its_file(tmp_path):
    (tmp_path / "a.csv").write_text("10000,170\n50000,174")
    (tmp_path / "a.yaml").write_bytes("\ufeffcalibration:\r\n  curve: a.csv\r\n".encode())
    stored = load_settings(tmp_path / "a.yaml").model_dump_json()
    (tmp_path / "a.csv").unlink()
    assert Settings.model_validate_json(stored).calibration.full_scale_at(HZ)[2] == 172
