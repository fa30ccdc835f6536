"""Audio that does not belong together is refused before anything is stored."""

import shutil

import pytest

from archive.recorder_files import NAME, NOON, RATE, named, noise, planned, spans_of, write
from archive.running import effort, events, run
from clickwatch.store.reader import StoreReader
from clickwatch.values.errors import InputError


@pytest.mark.parametrize(
    "names",
    [
        ("111.240601120000.wav", "222.240601120002.wav"),
        ("north/20240601_120000.WAV", "south/20240601_120000.WAV"),
        ("channelA_2024-06-01_12-00-00.wav", "channelB_2024-06-01_12-00-00.wav"),
        ("a_20240601_120000_ch1.wav", "a_20240601_120000_ch2.flac"),
    ],
)
def test_two_recorders_in_one_folder(tmp_path, names):
    for seed, name in enumerate(names):
        write(tmp_path / name, noise(6, seed=seed))
    with pytest.raises(InputError, match="different audio for the same time"):
        planned(tmp_path)


def test_copies_and_excerpts_are_one_recorder(tmp_path):
    sound = noise(8)
    write(tmp_path / NAME, sound)
    write(tmp_path / "backup" / named(0, ".flac"), sound, subtype="PCM_24")
    write(tmp_path / "best" / f"clip_{named(2)}", sound[round(2.7 * RATE) : 7 * RATE])
    assert spans_of(planned(tmp_path)) == [(0, 8)]


@pytest.fixture
def used(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("replay", write(tmp_path / "card" / NAME, noise(4, 2)))
    return tmp_path / "clickwatch-store"


def refusal(store, *arguments):
    before = events(store), StoreReader(store).files(), StoreReader(store).runs()
    (line,) = run("replay", *arguments, status=1).output.splitlines()
    assert (events(store), StoreReader(store).files(), StoreReader(store).runs()) == before
    return line


@pytest.mark.parametrize("name", [f"card/{NAME}", f"other/{NAME}", f"card/other_{named(1)}"])
def test_another_recorder_into_a_used_store(tmp_path, used, name):
    assert "other audio" in refusal(used, write(tmp_path / name, noise(9, seed=5)))


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("replay.zone=UTC-3", "count twice"),
        ("replay.channel=1", "each recorder or channel"),
        ("calibration.full_scale_db=170", "levels in dBFS"),
        ("types.discovery=false", "heard with types.discovery=True"),
    ],
)
def test_the_same_files_with_other_settings(used, setting, cause):
    assert cause in refusal(used, "card", "--set", setting)


def test_later_files_may_have_other_settings_but_not_another_unit(tmp_path, used):
    later = write(tmp_path / named(60), noise(1))
    assert "levels in dBFS" in refusal(used, later, "--set", "calibration.full_scale_db=170")
    assert "other settings: types.discovery" in run("replay", later, "--set", "types.discovery=false").output


def test_a_renamed_copy_adds_nothing_and_a_grown_file_its_end(tmp_path, used):
    assert "Nothing new" in run("replay", shutil.copy(f"card/{NAME}", f"bay_{NAME}")).output
    run("replay", write(tmp_path / "card" / NAME, noise(7, 2)))
    assert effort(used) == 7


def test_a_false_start_claims_no_time(tmp_path):
    path, store = write(tmp_path / NAME, noise(1)), tmp_path / "store"
    assert "2 channels" in run("replay", path, "--store", store, "--config", "towed-array", status=1).output
    run("replay", path, "--store", store, "--set", "replay.zone=UTC+1")
    assert [file.start_us for file in StoreReader(store).files()] == [NOON - 3600 * 10**6]
