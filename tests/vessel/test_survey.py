"""Positions, tracks and distances, from trains with the simulator's true times and bearings."""

import json

import msgpack
import numpy as np
import pytest

from clickwatch.navigation.nmea import Decoder
from clickwatch.settings.load import load_settings
from clickwatch.values.fixes import FIX
from clickwatch.values.time import SECOND_US
from clickwatch.values.trains import PART_US, Train
from clickwatch.vessel.earth import offset
from clickwatch.vessel.ship import is_cavitation
from clickwatch.vessel.survey import Survey
from clickwatch.vessel.tracks import steady_bearings
from clickwatch_replay.simulate import START_US, Scene, Voyage
from listening import on_topic
from made_clicks import hump, made


def at(seconds):
    return START_US + round(seconds * SECOND_US)


def survey(fixes=(), *overrides):
    settings = load_settings("towed-array", ["position.nmea=gps.log", *overrides])
    stage = Survey(settings.array, settings.position)
    stage.locate(np.array(list(fixes), FIX))
    return stage


def link(stage, clicks, label=None):
    if bearings := steady_bearings(clicks.time_us, clicks.table["bearing_deg"]):
        stage.link(clicks.time_us.tolist(), bearings, label)


def fixes_of(scene):
    return Decoder().feed("\n".join(scene.sentences()).encode())


def trains_in(scene, start_us):
    rng = np.random.default_rng(start_us)
    for source in scene.sources:
        inside = (source.times_us >= start_us) & (source.times_us < start_us + PART_US)
        if inside.any():
            bearings = source.bearings_deg[inside] + rng.normal(0, 0.5, inside.sum())
            clicks = made(np.zeros(inside.sum()), bearing_deg=bearings)
            clicks.table["time_us"] = source.times_us[inside]
            yield Train(int(clicks.time_us[0]), clicks, 0.1), source.label


def run(scene, *overrides, fixes=None, restart_s=None):
    fixes = fixes_of(scene) if fixes is None else fixes
    stage, events = survey(fixes, *overrides), []
    for now_us in range(scene.start_us + SECOND_US, scene.end_us + 1, SECOND_US):
        if now_us % PART_US == 0:
            for train, label in trains_in(scene, now_us - PART_US):
                link(stage, train.clicks, label)
        events += stage.step(now_us)
        if restart_s and now_us == at(restart_s):
            memory, stage = msgpack.unpackb(msgpack.packb(stage.memory)), survey(fixes, *overrides)
            stage.step(now_us)
            stage.recall(memory)
    return events + stage.flush()


def tracks(scene, *overrides, **options):
    return [track for track in on_topic(run(scene, *overrides, **options), "track") if track["final"]]


def passing(distance_m=300, abeam_s=150, seconds=300, voyage=None, **options):
    scene = Scene(seconds, voyage=voyage or Voyage(snake_deg=1.5))
    scene.passed_dolphin("B", abeam_s=abeam_s, distance_m=distance_m, **options)
    return scene


@pytest.mark.parametrize("distance_m", [25, -120, 600, -1500])
@pytest.mark.parametrize("start", [(27.5, -88.5), (-65, 179.995)])
def test_a_pass_gives_its_distance_and_both_places(distance_m, start):
    voyage = Voyage(latitude=start[0], longitude=start[1], snake_deg=1.5)
    (track,) = tracks(passing(distance_m, voyage=voyage, fade_every_s=40, fade_s=10))
    assert track["distance_m"] == pytest.approx(abs(distance_m), rel=0.1)
    assert track["abeam_us"] == pytest.approx(at(150), abs=3 * SECOND_US)
    then = np.array([150 - 274 / (10 * 1852 / 3600)])
    true = voyage.degrees((voyage.ship(then) + 1j * distance_m * voyage.heading(then))[0])
    right, mirror = ("starboard", "port") if distance_m > 0 else ("port", "starboard")
    assert abs(offset(true, tuple(track[right].values()))) < 10 + 0.03 * abs(distance_m)
    assert abs(offset(true, tuple(track[mirror].values()))) == pytest.approx(2 * abs(distance_m), rel=0.15)


def test_a_receiver_that_gives_no_course_still_gives_distance():
    scene = passing()
    (track,) = tracks(scene, fixes=[fix._replace(course_deg=np.nan, speed_m_s=np.nan) for fix in fixes_of(scene)])
    assert track["distance_m"] == pytest.approx(300, rel=0.1)


def test_crossing_tracks_keep_their_animals():
    scene = passing(700, abeam_s=140)
    scene.passed_dolphin("E", abeam_s=160, distance_m=-100)
    found = {track["label"]: track["distance_m"] for track in tracks(scene)}
    assert found == pytest.approx({"B": 700, "E": 100}, rel=0.05)


@pytest.mark.parametrize(("turn_at_s", "turn_deg"), [(70, 60), (80, -40), (90, 20), (20, 180)])
def test_no_distance_in_a_turn(turn_at_s, turn_deg):
    found = tracks(passing(voyage=Voyage(turn_at_s=turn_at_s, turn_deg=turn_deg)))
    assert [(track["distance_m"], track["no_distance"]) for track in found] == [(None, "turn")]


def test_a_turn_that_has_not_reached_the_array_spoils_nothing():
    track = tracks(passing(100, voyage=Voyage(turn_at_s=145, turn_deg=90)))[0]
    assert track["distance_m"] == pytest.approx(100, rel=0.05)


@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        (passing(100, abeam_s=900), "too little sweep"),
        (passing(9000), "too little sweep"),
        (passing(swim_m_s=10), "bearings do not cross"),
        (passing(30, voyage=Voyage(speed_kn=1)), "no position or way"),
    ],
)
def test_no_distance_where_the_geometry_cannot_give_one(scene, reason):
    assert [(track["distance_m"], track["no_distance"]) for track in tracks(scene)] == [(None, reason)]


def test_a_track_is_updated_and_then_ends_by_itself():
    events = run(passing(seconds=450, end_s=200))
    finals = [track["final"] for track in on_topic(events, "track")]
    assert finals == [False] * 14 + [True]
    assert events[-1]["topic"] == "position"


def test_a_restart_changes_nothing():
    scene = passing()
    assert run(scene, restart_s=140) == run(scene)


def test_an_hour_on_the_bow_is_one_small_track():
    scene = Scene(3600, voyage=Voyage())
    scene.dolphin("C", bearing_deg=5)
    (track,) = tracks(scene)
    assert len(track["times_us"]) <= 60
    assert track["times_us"][-1] - track["times_us"][0] > 3590 * SECOND_US


def test_a_train_with_scattered_bearings_joins_no_track():
    clicks = made(np.arange(50) / 10, bearing_deg=np.random.default_rng(0).uniform(0, 180, 50))
    assert steady_bearings(clicks.time_us, clicks.table["bearing_deg"]) == []


def test_a_position_is_carried_forward_but_never_stale():
    stage = survey([(at(0), 10, 20, 0, 5), (at(100), 11, 20, 0, 5), (at(102), *[np.nan] * 4)])
    assert stage.place(at(10)) == {"latitude": pytest.approx(10 + 50 / 111_195), "longitude": 20, "course_deg": 0}
    assert [stage.place(at(seconds))["latitude"] for seconds in (-1, 16, 100, 102)] == [None, None, 11, None]


def test_a_lost_fix_is_published_once():
    stage = survey([(at(0), 10, 20, 0, 0)])
    positions = [event for second in range(60) for event in stage.step(at(second))]
    assert [(event["latitude"], event["course_deg"]) for event in positions] == [(10, None), (10, None), (None, None)]


def test_fixes_given_early_or_just_in_time_agree():
    fixes, live = fixes_of(passing(seconds=60)), survey()
    logged = survey(fixes)
    for fix in fixes:
        live.locate(np.array([fix], FIX))
        assert live.place(fix.time_us + 500_000) == logged.place(fix.time_us + 500_000)


def test_a_fixed_station_has_its_place_and_no_course():
    stage = survey((), "position.nmea=null", "position.latitude=-3.5", "position.longitude=7")
    assert stage.place(at(0)) == {"latitude": -3.5, "longitude": 7, "course_deg": None}


@pytest.mark.parametrize("seed", range(5))
def test_a_propeller_is_known_by_rhythm_or_by_spectrum(seed):
    slips = np.random.default_rng(seed).normal(0, 0.004, 120)
    shaft, animal = np.arange(120) / 11 + slips, np.cumsum(1 / 11 + slips)
    assert is_cavitation(made(shaft))
    assert is_cavitation(made(animal, spectra_db=hump(5, 30)))
    assert not is_cavitation(made(animal))


@pytest.mark.parametrize("seed", range(4))
def test_a_course_that_swings_in_a_seaway_is_no_turn(seed):
    scene, rng = passing(seed * 200 + 100), np.random.default_rng(seed)
    fixes = [fix._replace(course_deg=fix.course_deg + rng.normal(0, 5)) for fix in fixes_of(scene)]
    (track,) = tracks(scene, fixes=fixes)
    assert track["distance_m"] == pytest.approx(seed * 200 + 100, rel=0.1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_wild_bearings_and_fixes_give_only_finite_events(seed):
    rng = np.random.default_rng(seed)
    jumps = rng.normal(0, rng.choice([0, 1e-5, 1]), (300, 2))
    stage = survey([(at(second), *(jumps[second] + 80), rng.uniform(0, seed**2), 5) for second in range(300)])
    events, bearing = [], 90
    for second in range(0, 300, 2):
        start, bearing = bearing, np.clip(bearing + rng.normal(0, rng.choice([0.1, 5, 60])), 0, 180)
        clicks = made(
            second + np.linspace(0, rng.choice([0.01, 2, 15]), 90), bearing_deg=np.linspace(start, bearing, 90)
        )
        link(stage, clicks)
        events += stage.step(at(second))
        json.dumps(stage.memory, allow_nan=False)
    assert on_topic(json.loads(json.dumps(events + stage.flush(), allow_nan=False)), "track")
