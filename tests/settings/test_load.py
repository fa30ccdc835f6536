import pytest

from clickwatch.settings import Settings
from clickwatch.settings.load import load_settings, preset_names, setting_fields
from clickwatch.values.errors import InputError

CLEAN = "station: Bøy 7\ndetector:\n  low_hz: 12000\n  threshold_sigmas: 6.5\n"


def from_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "settings.yaml").write_bytes(text.encode(encoding))
    return load_settings(tmp_path / "settings.yaml")


@pytest.mark.parametrize("preset", preset_names())
def test_presets_load(preset):
    assert isinstance(load_settings(preset), Settings)


def test_the_recorder_preset_is_the_defaults():
    assert load_settings("recorder-200k") == Settings()


def test_overrides_win_over_the_file():
    settings = load_settings("frasier-2017", ["detector.low_hz=1.2e4", "detector.edge_db=null", "station=a: b #c"])
    assert (settings.detector.low_hz, settings.detector.edge_db, settings.station) == (12_000, None, "a: b #c")
    assert settings.detector.min_level_db == 120


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN, "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN + "calibration:\n  # full_scale_db: 170\n", "utf-8"),
        ("station: 'Bøy 7'\ndetector.low_hz: 12e3\ndetector.threshold_sigmas: 6.5", "utf-8"),
    ],
)
def test_files_as_people_save_them(tmp_path, text, encoding):
    assert from_text(tmp_path, text, encoding) == from_text(tmp_path, CLEAN)


@pytest.mark.parametrize("name", ["010", "NO", "2024-06-01", "1.10"])
def test_text_stays_as_typed(tmp_path, name):
    assert from_text(tmp_path, f"station: {name}").station == name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("detector:\n  treshold_sigmas: 6", "did you mean detector.threshold_sigmas"),
        ("full_scale_db: 170", "did you mean calibration.full_scale_db"),
        ("detector:\n  low_hz: 5", "detector.low_hz is '5': it should be greater than or equal to 2000"),
        ("detector:\n  low_hz: .nan", "detector.low_hz"),
        ("detector:\n  low_hz: 12,000", "detector.low_hz is '12,000'"),
        ("detector:\n  low_hz: 88000", "high_hz must be"),
        ("station: a\nstation: b", "line 2: station is given twice"),
        ("detector.low_hz: 9000\ndetector:\n  low_hz: 8000", "given twice"),
        ("detector:\n\tlow_hz: 9000", "line 2"),
        ("just words", "key: value"),
        ("a: &a [1]\nb: [*a, *a]", "aliases"),
        ("a: " + "[" * 100_000, "nesting"),
        ("#" * 300_000, "too large"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_settings_get_one_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as raised:
        from_text(tmp_path, text)
    assert "\n" not in str(raised.value)


def test_a_line_that_cannot_be_read_is_shown(tmp_path):
    with pytest.raises(InputError, match=r"line 2: .* in '\\tzone: UTC'"):
        from_text(tmp_path, "replay:\n\tzone: UTC")


def test_an_unknown_config_lists_the_presets():
    with pytest.raises(InputError, match="frasier-2017"):
        load_settings("fraiser")


def test_every_setting_is_described():
    assert [key for key, field in setting_fields() if not field.description] == []
