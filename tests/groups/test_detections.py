"""From simulated audio to `detection` events, with no library and no setting touched."""

import numpy as np
import pytest

from clickwatch.pipeline.analysis import Analysis
from clickwatch.publish.describe import describe
from clickwatch.values.audio import Break
from clickwatch.values.clicks import GROUPS
from clickwatch.values.time import MINUTE_US, SECOND_US
from clickwatch_replay.simulate import RIGS, START_US, Scene, named_scenes
from listening import calibrated, detect, events_of, listen, on_topic, share_near, whole

ANIMALS = {
    "bottlenose": (200_000, "moored", 200, "dolphin"),
    "rissos_dolphin": (96_000, "towed", 400, "dolphin"),
    "harbour_porpoise": (384_000, "moored", 60, "nbhf"),
    "kogia": (500_000, "drifting", 60, "nbhf"),
    "cuviers": (200_000, "seafloor", 700, "beaked"),
    "gervais": (200_000, "seafloor", 400, "beaked"),
    "sperm_whale": (48_000, "towed", 4000, "sperm"),
}
NUISANCES = {
    "recorder_spikes": {},
    "memory_card": {},
    "chain": {},
    "sand": {},
    "shrimp": {"per_s": 40},
    "rain": {},
    "fish_knocks": {},
    "ship": {},
    "echosounder": {"khz": 18, "ping_s": 0.0003, "jitter_s": 0.0005, "roll_db": 8, "seabed_s": 0.03},
    "seal_scarer": {},
}


def finals(events, topic="detection"):
    return [event for event in on_topic(events, topic) if event["final"]]


def timed_events(scene):
    """Each with the seconds into the scene at which it was given out."""
    analysis, events = Analysis(calibrated()), []
    for heard in listen(scene.blocks(0.5)):
        analysis.take(heard)
        events += [{**event, "at_s": (heard.end_us - scene.start_us) / SECOND_US} for event in analysis.drain().events]
    analysis.finish()
    return events + analysis.drain().events


@pytest.mark.parametrize("kind", ANIMALS)
def test_each_animal_is_announced_in_time_as_its_own_group(kind):
    rate, rig, range_m, group = ANIMALS[kind]
    scene = Scene(12, rate, rig=RIGS[rig], noise_db=85)
    animal = scene.swimmer(kind, range_m=range_m, aspect_deg=5, start_s=1.3)
    events = timed_events(scene)
    provisional, final = on_topic(events, "detection")
    assert (provisional["group"], provisional["final"], final["group"], final["final"]) == (group, False, group, True)
    first_s = (animal.times_us[0] - scene.start_us) / SECOND_US
    assert provisional["at_s"] - first_s <= (6 if group in ("beaked", "sperm") else 3)
    assert [event["group"] for event in on_topic(events, "encounter")] == [group, group]
    assert {event["group"] for event in on_topic(events, "train")} - {None} == {group}


@pytest.mark.parametrize("kind", ANIMALS)
def test_most_clicks_look_like_their_group(kind):
    rate, _, _, group = ANIMALS[kind]
    scene = Scene(6, rate)
    times_us = scene.animal(kind, ringing_s=0.001).times_us
    clicks = detect([whole(scene)])
    assert share_near(times_us, clicks.time_us[clicks.table["group"] == 1 + GROUPS.index(group)]) > 0.9


def test_most_snaps_look_like_no_group():
    scene = Scene(5)
    scene.shrimp(per_s=50)
    assert np.mean(detect([whole(scene)]).table["group"] == 0) > 0.7


@pytest.mark.parametrize("seed", range(5))
def test_six_clicks_of_a_passing_beam_show_a_porpoise(seed):
    scene = Scene(4, 384_000, seed=seed)
    porpoise = scene.porpoise(ici_s=0.08, start_s=1, end_s=1.5)
    (event,) = finals(events_of([whole(scene)]))
    assert (event["group"], event["click_count"]) == ("nbhf", len(porpoise.times_us))
    assert len(porpoise.times_us) <= 7


def test_a_sperm_whales_later_pulses_and_ringing_are_not_counted():
    scene = Scene(15, 48_000)
    whale = scene.sperm_whale(ici_s=0.9, ringing_s=0.15, ringing_db=-3)
    (event,) = finals(events_of([whole(scene)]))
    assert (event["group"], event["click_count"]) == ("sperm", len(whale.times_us))


def test_a_dolphins_echoes_are_not_counted():
    scene = Scene(15, 96_000)
    dolphin = scene.dolphin("E", level_db=140, echo_s=0.02)
    (event,) = finals(events_of([whole(scene)]))
    assert event["click_count"] == pytest.approx(len(dolphin.times_us), rel=0.03)


@pytest.mark.parametrize("interval_s", [0.6, 1.8])
def test_a_slow_whale_with_a_loose_beat_is_found(interval_s):
    scene = Scene(30, 48_000)
    scene.sperm_whale(ici_s=interval_s, roughness=0.15)
    assert [event["group"] for event in finals(events_of([whole(scene)]))] == ["sperm"]


@pytest.mark.parametrize("rate", [48_000, 200_000])
@pytest.mark.parametrize("name", NUISANCES)
def test_a_nuisance_is_noise_with_a_reason_and_no_animal(name, rate):
    scene = Scene(15, rate)
    getattr(scene, name)(**NUISANCES[name])
    events = events_of([whole(scene)])
    assert not on_topic(events, ("detection", "encounter"))
    assert not any(event["count"] for event in on_topic(events, "animals"))
    assert all(event["label"] == "noise" and event["reason"] for event in on_topic(events, ("train", "type.")))


@pytest.mark.parametrize("every_s", [0.09, 0.4, 1.2, 2.7])
def test_a_sounder_that_looks_like_a_porpoise_is_known_by_its_clock(every_s):
    scene = Scene(20, 384_000)
    scene.echosounder(khz=125, ping_s=0.0001, every_s=every_s, jitter_s=0.0005, roll_db=8, seabed_s=0.03)
    assert not on_topic(events_of([whole(scene)]), "detection")


def test_a_porpoise_is_heard_beside_such_a_sounder():
    scene = Scene(10, 384_000)
    scene.echosounder(khz=120, ping_s=0.0001, every_s=0.3, jitter_s=0.0005)
    porpoise = scene.porpoise(start_s=5, end_s=6)
    (event,) = finals(events_of([whole(scene)]))
    assert event["click_count"] == pytest.approx(len(porpoise.times_us), abs=2)


def test_each_group_has_its_own_detections_and_encounter():
    (scene,) = named_scenes("coast", seconds=30)
    events = events_of(scene.blocks())
    for topic in ("detection", "encounter"):
        assert sorted(event["group"] for event in finals(events, topic)) == ["nbhf", "sperm"]
    assert [event["max_animals"] for event in finals(events, "encounter")] == [1, 1]
    assert "sperm, " in describe(finals(events)[0] | {"seq": 1})


def test_each_minute_has_one_final_event_even_across_a_short_gap():
    scene = Scene(24, 96_000, start_us=START_US + 50 * SECOND_US)
    scene.dolphin("E")
    block = whole(scene)
    first, second = finals(events_of([block.cut(0, 4 * 96_000), block.cut(5 * 96_000)]))
    assert first["start_us"] < START_US + 51 * SECOND_US
    assert first["end_us"] < START_US + MINUTE_US <= second["start_us"]


def test_a_minute_that_closed_during_a_gap_is_not_sent_again_after_a_crash():
    scene = Scene(5, 96_000)
    scene.dolphin("E")
    first, second = Analysis(calibrated()), Analysis(calibrated())
    for item in [*listen([whole(scene)]), Break("unplugged")]:
        first.take(item)
    first.wait(START_US + 70 * SECOND_US)
    stored = first.drain()
    second.restore(stored.checkpoint, stored.heard)
    second.finish()
    (final,), events = finals(stored.events), second.drain().events
    assert not on_topic(events, "detection")
    assert [event["click_count"] for event in finals(events, "encounter")] == [final["click_count"]]


@pytest.mark.parametrize(("seed", "seconds"), [(178, 75), (307, 45)])
def test_a_recorders_spikes_are_no_dolphin_when_a_ships_noise_blurs_their_level(seed, seconds):
    scene = Scene(seconds, 96_000, seed=seed)
    scene.recorder_spikes()
    scene.ship()
    assert not on_topic(events_of(scene.blocks()), "detection")


@pytest.mark.parametrize(("seed", "kind"), list(enumerate("ABCDEFG")))
def test_each_type_of_dolphin_is_announced_within_three_seconds(seed, kind):
    scene = Scene(8, seed=seed)
    first_s = (scene.dolphin(kind, start_s=3 + seed / 7).times_us[0] - scene.start_us) / SECOND_US
    announced_s = on_topic(timed_events(scene), "detection")[0]["at_s"]
    assert announced_s // 1 - first_s <= 3  # it is sent on the second, and this audio comes in half seconds


def test_the_survey_ships_echosounder_is_noise_beside_dolphins():
    (scene,) = named_scenes("survey", seconds=16, rate=200_000)
    pings_us = scene.sources[-1].times_us
    trains = on_topic(events_of(scene.blocks()), "train")
    assert {each["label"] for each in trains if share_near(each["click_times_us"], pings_us, 1000) > 0.5} == {"noise"}


@pytest.mark.parametrize("sperm_whale", [False, True])
def test_pilot_whales_off_their_beam_count_as_dolphins_and_hide_no_sperm_whale(sperm_whale):
    counts = []
    for seed in range(4):
        scene = Scene(18, 96_000, rig=RIGS["moored"], seed=seed)
        for _ in range(2):
            scene.swimmer("pilot_whale", range_m=300)
        if sperm_whale:
            scene.swimmer("sperm_whale", range_m=2000)
        counts += [event["groups"] for event in on_topic(events_of(scene.blocks()), "animals")[2:]]
    assert {"sperm" in each for each in counts} == {sperm_whale}
    assert sperm_whale or counts.count({"dolphin": 2}) >= 0.7 * len(counts)


@pytest.mark.parametrize("start_s", [7, 8.5, 10, 11.5])
def test_a_school_does_not_delay_a_beaked_whale_by_more_than_one_rest(start_s):
    announced_s = []
    for dolphins in (0, 3):
        scene = Scene(22, rig=RIGS["seafloor"], seed=3)
        scene.swimmer("cuviers", range_m=300, start_s=start_s)
        for _ in range(dolphins):
            scene.swimmer("common_dolphin", range_m=300)
        detections = on_topic(timed_events(scene), "detection")
        announced_s.append(next(event["at_s"] for event in detections if event["group"] == "beaked"))
    assert announced_s[1] <= announced_s[0] + 3


def test_dolphins_over_a_reef_get_an_exact_count():
    counts = []
    for seed in range(4):
        scene = Scene(18, 96_000, rig=RIGS["moored"], seed=seed)
        scene.swimmer("common_dolphin", range_m=200), scene.swimmer("common_dolphin", range_m=250)
        scene.shrimp(per_s=45, ringing_s=0.001)
        counts += [(event["count"], event["at_least"]) for event in on_topic(events_of(scene.blocks()), "animals")]
    assert counts.count((2, False)) >= 0.85 * len(counts)


@pytest.mark.parametrize(("whale", "seed"), [("cuviers", 1), ("cuviers", 2), ("blainvilles", 0), (None, 1)])
def test_a_beaked_whale_is_found_among_dolphins_that_outnumber_it_at_its_pitch(whale, seed):
    scene = Scene(20, rig=RIGS["seafloor"], seed=seed)
    if whale:
        scene.swimmer(whale, range_m=400, start_s=5)
    for _ in range(3):
        scene.swimmer("common_dolphin", range_m=300)
    groups = {event["group"] for event in finals(events_of(scene.blocks()))}
    assert groups == ({"dolphin", "beaked"} if whale else {"dolphin"})
