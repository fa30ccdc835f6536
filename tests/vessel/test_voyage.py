"""A simulated voyage through the commands: replay, the log and the map."""

import json
import shutil

import pytest
from click.testing import CliRunner

from clickwatch.cli.main import clickwatch
from clickwatch.report.document import report
from clickwatch.store.reader import StoreReader
from clickwatch.values.errors import InputError
from clickwatch.vessel.log import sighting_event
from clickwatch_replay.simulate import START_US, Scene, Voyage, named_scenes
from listening import calibrated, events_of, on_topic


def call(*arguments, status=0):
    result = CliRunner().invoke(clickwatch, list(map(str, arguments)))
    assert result.exit_code == status, result.output
    return result.output


def replayed(folder):
    call("replay", folder, "--config", folder / "settings.yaml", "--store", folder / "store")
    return folder / "store"


def features(store, kind):
    call("export", store, "--format", "geojson", "--out", store / "map.geojson")
    collection = json.loads((store / "map.geojson").read_text(encoding="utf-8"))
    return [feature for feature in collection["features"] if feature["properties"]["kind"] == kind]


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    folder, (scene,) = tmp_path_factory.mktemp("survey"), named_scenes("survey", seconds=90, rate=96_000)
    scene.write(folder, file_s=40)
    return scene, replayed(folder)


@pytest.fixture
def store(surveyed, tmp_path):
    return shutil.copytree(surveyed[1], tmp_path / "store")


def test_replay_gives_places_and_distances(surveyed):
    scene, store = surveyed
    events = list(StoreReader(store).events(("bin", "train", "encounter")))
    assert {event["topic"] for event in events} == {"bin", "train", "encounter"}
    for event in events:
        assert (event["latitude"], event["longitude"]) == pytest.approx((27.5, -88.5), abs=0.005)
        assert event["course_deg"] == pytest.approx(60, abs=3)
    distances = sorted(track["properties"]["distance_m"] for track in features(store, "track"))
    assert distances == pytest.approx([abs(source.facts["distance_m"]) for source in scene.sources[:2]], rel=0.1)
    assert f">{distances[0]:.0f} m<" in report(store)
    assert features(store, "encounter")[0]["geometry"]["coordinates"] == pytest.approx([-88.5, 27.5], abs=0.005)


@pytest.mark.parametrize("bow_rider", [False, True])
def test_the_ship_is_noise_and_a_bow_rider_is_not(bow_rider):
    scene = Scene(30, channels=2)
    scene.ship(noise_db=96, per_s=60, bearing_deg=4)
    scene.echosounder(bearing_deg=3)
    if bow_rider:
        scene.dolphin("E", bearing_deg=4, ringing_s=0.001)
    events = events_of(scene.blocks(), calibrated(preset="towed-array"))
    assert on_topic(events, "train")
    assert bool(on_topic(events, "encounter")) == bool(on_topic(events, "track")) == bow_rider


def test_a_sighting_shows_beside_the_types_heard(store):
    labels = {event["label"] for event in StoreReader(store).events("type.") if event["final"]} - {"noise"}
    call("log", "sighting", "Risso’s dolphin", "--group-size", 12, "--at", "2024-06-01T12:00:40Z", "--store", store)
    call("log", "sighting", "orca", "--at", "2024-06-01T09:00", "--store", store)
    before, during = call("log", "show", "--store", store).splitlines()
    assert before.startswith("2024-06-01 09:00:00Z  orca; not listening  [entry ")
    assert during.startswith("2024-06-01 12:00:40Z  Risso’s dolphin (12); heard ")
    unplaced, placed = features(store, "sighting")
    assert unplaced["geometry"] is None
    assert placed["geometry"]["coordinates"] == pytest.approx([-88.4982, 27.5009], abs=1e-4)
    assert set(placed["properties"]["types_heard"]) == labels != set()


def test_the_trackline_is_split_by_effort(store):
    call("log", "effort", "off", "--at", "2024-06-01T12:01:00Z", "--note", "rain", "--store", store)
    call("log", "effort", "on", "--at", "2024-06-01T12:00:20Z", "--store", store)
    lines = [(line["properties"]["on_effort"], line["properties"]["end"][14:]) for line in features(store, "trackline")]
    assert lines == [(None, "00:20Z"), (True, "01:00Z"), (False, "01:30Z")]


def test_the_trackline_is_not_drawn_across_a_lost_fix_or_the_antimeridian(tmp_path):
    Scene(150, 48_000, voyage=Voyage(course_deg=90, latitude=0, longitude=179.995)).write(tmp_path)
    lines = (tmp_path / "gps.nmea").read_text().splitlines(keepends=True)
    (tmp_path / "gps.nmea").write_text("".join(lines[:30] + lines[70:]))
    spans = [line["properties"] for line in features(replayed(tmp_path), "trackline")]
    times = [(span["start"][14:19], span["end"][14:19]) for span in spans]
    assert times == [("00:00", "00:40"), ("01:10", "01:40"), ("01:50", "02:30")]


def test_a_store_with_no_position_gives_an_empty_map_and_says_why(tmp_path):
    Scene(1).write(tmp_path)
    assert "position.nmea" in call("export", replayed(tmp_path), "--format", "geojson", "--out", tmp_path / "a.geojson")
    assert json.loads((tmp_path / "a.geojson").read_text())["features"] == []


@pytest.mark.parametrize(
    "arguments", [[" "], ["orca", "--group-size", 0], ["orca", "--at", "2999-01-01"], ["a\x1b[2J"]]
)
def test_a_bad_entry_is_refused_in_one_line(store, arguments):
    assert call("log", "sighting", *arguments, "--store", store, status=1).count("\n") == 1
    assert call("log", "show", "--store", store) == "The log is empty.\n"


@pytest.mark.parametrize("group_size", [True, 2.5, "3"])
def test_a_group_size_from_a_form_must_be_a_whole_number(group_size):
    with pytest.raises(InputError, match="group size"):
        sighting_event(START_US, "orca", group_size)
