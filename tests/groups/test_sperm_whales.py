"""Sperm whales with no plain, slow rhythm, and what must not pass for one."""

import numpy as np
import pytest

from clickwatch.groups.presence import Presence, presence_in
from clickwatch.values.time import MINUTE_US, SECOND_US
from clickwatch_replay.simulate import RIGS, Scene
from listening import detect


def announced(scene):
    """For each group, the seconds into the scene at which it is first announced."""
    clicks, presence, first_s = detect(scene.blocks()), Presence(), {}
    for second in range(1, round(scene.seconds) + 1):
        now_us = scene.start_us + second * SECOND_US
        for event in presence.step(clicks.between(now_us - SECOND_US, now_us), now_us):
            first_s.setdefault(event["group"], second)
    return first_s


def assert_only_sperm_whales(scene, within_s=6):
    first_s = announced(scene)
    assert list(first_s) == ["sperm"]
    assert first_s["sperm"] <= within_s


@pytest.mark.parametrize("rate", [48_000, 96_000])
@pytest.mark.parametrize("intervals_s", [(0.4, 0.4, 0.2, 0.2), (0.08,) * 4, (0.15, 0.15), (0.05,) * 8])
def test_codas_alone_show_a_sperm_whale(intervals_s, rate):
    scene = Scene(10, rate)
    scene.codas(intervals_s=intervals_s)
    assert_only_sperm_whales(scene)


def test_codas_are_heard_over_a_reef():
    scene = Scene(10, 48_000)
    scene.codas(level_db=150)
    scene.shrimp(per_s=60)
    assert_only_sperm_whales(scene)


@pytest.mark.parametrize(("level_db", "after_s"), [(140, 0), (118, 8)])
def test_a_creak_is_no_dolphin_if_it_is_loud_or_follows_regular_clicks(level_db, after_s):
    scene = Scene(16, 48_000)
    scene.sperm_whale(ici_s=0.075, level_db=level_db, start_s=after_s)
    if after_s:
        scene.sperm_whale(ici_s=0.6, end_s=after_s)
    assert_only_sperm_whales(scene)


def test_a_dolphin_is_still_heard_beside_a_sperm_whale():
    scene = Scene(12, 96_000)
    scene.sperm_whale(ici_s=0.6)
    scene.dolphin("E", start_s=6)
    assert list(announced(scene)) == ["sperm", "dolphin"]


@pytest.mark.parametrize("ringing", [{}, {"ringing_s": 0.12, "ringing_db": -3}])
@pytest.mark.parametrize("whales", [2, 5])
def test_several_whales_and_their_echoes_are_announced_in_time(whales, ringing):
    scene = Scene(10, 48_000, rig=RIGS["seafloor"], noise_db=85)
    for ici_s in np.linspace(0.55, 0.9, whales):
        scene.swimmer("sperm_whale", range_m=2500, ici_s=ici_s, roughness=0.08, **ringing)
    assert_only_sperm_whales(scene)


@pytest.mark.parametrize("seed", [13, 21, 24])
def test_pilot_whales_that_face_away_are_no_sperm_whales(seed):
    scene = Scene(25, 48_000, seed=seed, rig=RIGS["seafloor"], noise_db=88)
    scene.wind(noise_db=95)
    for aspect_deg in (60, 120):
        scene.swimmer("pilot_whale", range_m=500, aspect_deg=aspect_deg)
    assert "sperm" not in announced(scene)


@pytest.mark.parametrize("seed", range(3))
def test_a_fishs_runs_of_knocks_are_no_codas(seed):
    """Cutting out the tone changes the knocks' look."""
    scene = Scene(20, 96_000, seed=seed, noise_db=88)
    scene.wind(noise_db=95)
    scene.seal_scarer()
    scene.fish_knocks(every_s=0.105)
    assert not announced(scene)


def among_dolphins(kind, seed):
    scene = Scene(16, 96_000, seed=seed, rig=RIGS[("seafloor", "moored", "towed")[seed % 3]], noise_db=88)
    for range_m in (200, 450):
        scene.swimmer(kind, range_m=range_m)
    return scene


@pytest.mark.parametrize(("kind", "seed"), [("killer_whale", 2), ("pilot_whale", 2), ("pilot_whale", 3)])
def test_louder_dolphins_at_another_pitch_do_not_hide_a_sperm_whale(kind, seed):
    scene = among_dolphins(kind, seed)
    scene.swimmer("sperm_whale", range_m=5000, start_s=4)
    assert announced(scene)["sperm"] <= 13


@pytest.mark.parametrize(("kind", "seed"), [("killer_whale", 1), ("killer_whale", 2), ("pilot_whale", 1)])
def test_faint_codas_are_not_taken_for_dolphins_echoes(kind, seed):
    scene = among_dolphins(kind, seed)
    scene.codas(level_db=132, start_s=4)
    assert "sperm" in announced(scene)


@pytest.mark.parametrize(("kind", "seed"), [("killer_whale", 27), ("killer_whale", 1), ("pilot_whale", 1)])
def test_pieces_of_a_big_dolphins_train_are_no_sperm_whale(kind, seed):
    assert list(announced(among_dolphins(kind, seed))) == ["dolphin"]


def test_killer_whales_clicks_are_not_counted_as_a_sperm_whales():
    scene = among_dolphins("killer_whale", 2)
    whale = scene.swimmer("sperm_whale", range_m=5000, start_s=4)
    events = presence_in(detect(scene.blocks())).close(scene.start_us + MINUTE_US)
    (count,) = (event["click_count"] for event in events if event["group"] == "sperm")
    assert count <= 2 * len(whale.times_us)  # with no tracker, the surface's echo counts too
