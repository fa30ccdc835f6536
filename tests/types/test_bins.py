"""Clustering and naming, from simulated audio."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clickwatch.settings.detector import DetectorSettings
from clickwatch.settings.types import TypeSettings
from clickwatch.types import edits
from clickwatch.types.band import Band
from clickwatch.types.clusterer import Clusterer, Evidence
from clickwatch.types.clusters import OWN_BEAT
from clickwatch.types.intervals import find_beat
from clickwatch.types.library import Library
from clickwatch.types.namer import Namer
from clickwatch.types.summary import BinClicks
from clickwatch.values.errors import InputError
from clickwatch.values.time import BIN_US
from clickwatch.values.trains import Train
from clickwatch_replay.simulate import RIGS, Scene
from listening import detect, on_topic
from made_clicks import START_US, hump, made, mixed
from typed_bins import analysed, finals, labels, scene_of, sketch


def dolphins(start_us=START_US, trains=()):
    return Evidence(trains, [{"group": "dolphin", "start_us": start_us, "end_us": start_us + BIN_US, "final": True}])


def close(clicks, trains=(), library=None, **overrides):
    """As a bin in which dolphins were detected, and all clicks look like theirs."""
    settings, clicks.table["group"] = TypeSettings(**overrides), 1
    clusters = Clusterer(settings).final(START_US, clicks, dolphins(trains=trains))
    return Namer(settings, library).final(START_US, clusters)


def school(*kinds, rig="seafloor", number=0):
    scene = Scene(10, start_us=START_US + number * BIN_US, seed=number, rig=RIGS[rig])
    for place, kind in enumerate(kinds):
        scene.swimmer(kind, range_m=250 + 60 * place, aspect_deg=(10, 70, -35, 120)[place % 4])
    return scene


def steady(count, ici_s, centre_khz, start_s=0.0, **fields):
    ripple = np.random.default_rng(count).normal(0, 1.5, (count, len(hump())))
    return made(start_s + np.arange(count) * ici_s, spectra_db=hump(centre_khz, 6) + ripple, **{"snr_db": 45} | fields)


@pytest.mark.parametrize("rate", [200_000, 96_000])
def test_a_200_khz_library_names_both_types_in_a_bin(rate):
    output = analysed([scene_of("E", "E", "B", "shrimp", rate=rate, ringing_s=0.001)], sketch())
    named = {event["label"]: event for event in finals(output)}
    assert named.keys() == {"E", "B", "noise"}
    assert named["E"]["modal_ici_s"] == pytest.approx(0.065, rel=0.2)
    assert named["B"]["modal_ici_s"] == pytest.approx(0.125, rel=0.2)
    assert named["B"]["species"] == "Risso's dolphin"
    assert len(named["B"]["spectrum_db"]) == len(named["B"]["template_spectrum_db"])
    assert [event["node"] for event in finals(output)] == list(range(len(output.nodes)))
    assert {"E", "B"} <= {train["label"] for train in on_topic(output.events, "train")}


def test_a_library_is_refused_where_it_shares_too_little_band():
    with pytest.raises(InputError, match="10-70 kHz and the audio 10-24 kHz"):
        sketch().require_bands(DetectorSettings().bands_at(48_000))


@pytest.mark.parametrize("rig", ["seafloor", "towed", "moored"])
@pytest.mark.parametrize("kind", "BE")
def test_a_school_at_any_angle_is_one_cluster_with_its_echoes(kind, rig):
    output = analysed([school(*kind * 4, rig=rig)])
    (node,) = (node for node in output.nodes if node.group)
    heard = sum(len(event["time_us"]) for event in on_topic(output.events, "clicks"))
    assert len(node.click_times_us) > 0.9 * heard
    assert node.modal_ici_s == pytest.approx(sketch()[kind].modal_ici_s, rel=0.25)


def test_two_schools_at_sea_are_parted():
    nodes = [node for node in analysed([school(*"BEEB")]).nodes if node.group]
    assert sorted(node.modal_ici_s for node in nodes) == pytest.approx([0.065, 0.125], rel=0.25)


@pytest.mark.parametrize("kinds", ["AC", "EF", "DG"])
def test_two_types_with_one_interval_are_parted(kinds):
    output = analysed([scene_of(*kinds * 2, seconds=25)], sketch())
    assert sorted(labels(output)) == list(kinds)


@pytest.mark.parametrize("kind", ["sperm_whale", "A"])
def test_snaps_and_a_chain_stay_out_of_an_animals_count(kind):
    scene = Scene(30, rig=RIGS["seafloor" if kind == "sperm_whale" else "towed"])
    scene.swimmer(kind, range_m=400, aspect_deg=10)
    (alone,) = finals(analysed([scene]))
    scene.shrimp(per_s=15)
    scene.chain()
    (event,) = (event for event in finals(analysed([scene])) if event["group"])
    assert event["click_count"] == pytest.approx(alone["click_count"], rel=0.1)


def test_types_from_the_seafloor_name_a_towed_array_and_refuse_a_third():
    library = Library()
    for kind in "BE":
        heard = analysed([school(*kind * 3, number=number) for number in range(3)]).nodes
        library = edits.add(library, kind, [node for node in heard if node.group])
    output = analysed([school(*kind * 3, rig="towed", number=9 + at) for at, kind in enumerate("BED")], library)
    assert [label for label in labels(output) if label != "noise"] == ["B", "E", "unknown"]


def test_a_beaked_whale_does_not_vanish_into_dolphins():
    scene = scene_of(seconds=40)
    scene.dolphin("E", end_s=5)
    scene.beaked_whale(start_s=19)
    found = {event["group"]: event["click_count"] for event in finals(analysed([scene]))}
    assert found == {"dolphin": pytest.approx(75, abs=15), "beaked": pytest.approx(60, abs=10)}


def test_a_porpoises_short_pass_gets_a_type_that_does_not_bar_slower_audio():
    def passing(number):
        scene = scene_of(number=number, seconds=4, rate=384_000)
        scene.porpoise(start_s=1, end_s=1.5)
        return scene

    (node,) = analysed([passing(0)], sketch()).nodes
    assert (node.label, node.group, node.low_hz) == ("unknown", "nbhf", 100_000)
    assert node.click_count <= 10
    library = edits.add(sketch(), "porpoise", [node])
    library.require_bands(DetectorSettings().bands_at(96_000))
    edits.drop(library, "ABCDEFG").require_bands(DetectorSettings().bands_at(384_000))
    assert labels(analysed([passing(1), scene_of("B", number=2, rate=96_000)], library)) == ["porpoise", "B"]


def test_echoes_are_members_but_stay_out_of_the_count():
    clicks, echoes = steady(60, 0.1, 30), steady(60, 0.1, 24, start_s=0.004)
    (node,) = close(mixed(clicks, echoes), [Train(1, clicks, 0.1, group="dolphin", echo_times_us=echoes.time_us)]).nodes
    assert (node.click_count, len(node.click_times_us)) == (60, 120)
    assert np.array_equal(node.spectrum_db, close(clicks).nodes[0].spectrum_db)


def test_a_dense_group_is_one_type_with_one_animals_interval():
    (event,) = (e for e in finals(analysed([scene_of(*"FFFFFF")])) if e["label"] != "noise")
    assert event["modal_ici_s"] == pytest.approx(0.065, rel=0.15)


def test_every_click_of_a_large_bin_gets_its_cluster_and_the_rare_type_survives():
    common, rare = steady(12_000, 0.024, 36), steady(50, 0.15, 20, start_s=100.0005)
    nodes = close(mixed(common, rare)).nodes
    assert [node.click_count for node in nodes] == [12_000, 50]
    assert np.array_equal(nodes[1].click_times_us, rare.time_us)


@pytest.mark.parametrize("label", "ABCDEFG")
def test_a_type_that_the_library_lacks_is_unknown(label):
    assert labels(analysed([scene_of(label)], edits.drop(sketch(), [label]))) == ["unknown"]


@pytest.mark.parametrize("label", "ABCDEFG")
def test_a_type_that_the_library_holds_is_certain(label):
    (event,) = finals(analysed([scene_of(label)], sketch()))
    assert event["label"] == label
    assert event["certainty"] > 0.9


@pytest.mark.parametrize("source", ["shrimp", "ship", "echosounder"])
def test_false_sources_are_noise_and_open_no_encounter(source):
    output = analysed([scene_of(source, seconds=20)], sketch())
    assert set(labels(output)) == {"noise"}
    assert all(event["reason"] for event in finals(output))
    assert not on_topic(output.events, "encounter")


@pytest.mark.parametrize("kinds", ["", "BE"])
def test_a_storm_of_snaps_neither_hides_dolphins_nor_passes_for_them(kinds):
    scene = scene_of(*kinds, seconds=40, rate=96_000, level_db=140)
    scene.shrimp(per_s=250, level_db=130)
    assert sorted(labels(analysed([scene], sketch()))) == [*kinds, "noise"]


def test_random_times_have_no_steady_beat():
    rng = np.random.default_rng(0)
    assert all(find_beat(np.sort(rng.integers(0, 30 * 10**6, 200))).strength < OWN_BEAT for _ in range(500))


def test_whales_get_types_of_their_own():
    def whales(number):
        return scene_of("sperm_whale", "beaked_whale", number=number, seconds=40)

    first = analysed([whales(0)], sketch())
    assert labels(first) == ["unknown", "unknown"]
    library = sketch()
    for number, node in enumerate(first.nodes):
        library = edits.add(library, f"whale{number}", [node])
    species = {event["species"] for event in finals(analysed([whales(1)], library))}
    assert species == {"perhaps sperm whale", "perhaps beaked whale"}


def test_a_late_arrival_is_announced_within_15_s():
    scene = scene_of("E", "E", seconds=60)
    scene.dolphin("B", start_s=41)
    events = analysed([scene], sketch()).events
    for label, began_s in (("E", 0), ("B", 41)):
        first = next(row for row, event in enumerate(events) if event["topic"] == f"type.{label}.")
        heard_us = on_topic(events[:first], "clicks")[-1]["time_us"][-1]
        assert not events[first]["final"]
        assert began_s < (heard_us - scene.start_us) / 1e6 <= began_s + 15


def test_snaps_raise_few_false_alarms_and_do_not_delay_a_late_arrival():
    scene = scene_of(seconds=150, rate=96_000)
    scene.shrimp(per_s=30)
    scene.dolphin("B", start_s=131)
    early = [event["label"] for event in on_topic(analysed([scene], sketch()).events, "type.") if not event["final"]]
    assert "B" in early
    assert early.count("noise") <= 8


def test_a_label_that_proves_wrong_is_retracted():
    scene = scene_of("E")
    clicks, start_us = detect(scene.blocks()), scene.start_us
    clusterer, namer = Clusterer(TypeSettings()), Namer(TypeSettings(), sketch())

    def look():
        clusters = clusterer.provisional(start_us, lambda: clicks, len(clicks), dolphins(start_us))
        events = namer.provisional(start_us, clusters) if clusters else []
        return [(event["topic"], event["retracted"], event["final"]) for event in events]

    assert look() == [("type.E.", False, False)]
    assert look() == []
    clusterer.hurry()
    namer.use(edits.change(sketch(), "E", label="stenella"))
    assert look() == [("type.E.", True, False), ("type.stenella.", False, False)]
    namer.use(edits.change(sketch(), "E", noise=True))
    events = namer.final(start_us, clusterer.final(start_us, clicks, dolphins(start_us))).events
    closed = [(event["topic"], event["retracted"], event["final"]) for event in events]
    assert closed == [("type.stenella.", True, False), ("type.noise.", False, True)]


def test_clusters_with_one_label_become_one_like_the_cluster_of_all_their_clicks():
    clicks = detect(scene_of("E", seconds=20).blocks())
    heard, rows = BinClicks(START_US, clicks, [], TypeSettings()), np.arange(len(clicks))
    band = Band(10_000, 90_000)
    *parts, (whole, _) = (heard.summary(each, band, "dolphin") for each in (rows[70:], rows[:70], rows))
    (node,) = Namer(TypeSettings(), sketch()).final(START_US, parts).nodes
    assert (node.label, node.click_count) == ("E", len(clicks))
    assert np.array_equal(node.click_times_us, whole.click_times_us)
    assert node.modal_ici_s == pytest.approx(whole.modal_ici_s, rel=0.1)
    assert node.spectrum_db[band.columns] == pytest.approx(whole.spectrum_db[band.columns], abs=1)


def test_clipped_clicks_count_but_stay_out_of_the_spectrum():
    clean, clipped = steady(60, 0.1, 30), steady(90, 0.1, 36, start_s=6, clipped=True, snr_db=60)
    both = mixed(clean, clipped)
    (node,) = close(both, [Train(1, both, 0.1)]).nodes
    assert node.click_count == 150
    assert np.array_equal(node.spectrum_db, close(clean).nodes[0].spectrum_db)


@pytest.mark.parametrize("method", ["adaptive", "frasier-2017"])
def test_tracked_only_leaves_out_clicks_off_a_bearing_track(method):
    on, off = steady(400, 0.1, 30), steady(300, 0.07, 18, start_s=0.0005)
    trains = [Train(1, on, 0.1, tracked=True), Train(2, off, 0.07)]
    nodes = close(mixed(on, off), trains, tracked_only=True, method=method).nodes
    assert nodes
    assert all(np.isin(node.click_times_us, on.time_us).all() for node in nodes)


def test_the_published_preset_names_a_bin():
    output = analysed([scene_of("E", seconds=25)], sketch(), preset="frasier-2017")
    assert set(labels(output)) == {"E"}
    assert finals(output)[0]["modal_ici_s"] in (0.055, 0.065, 0.075)
    assert len(finals(output)) == len(on_topic(output.events, "type."))


@given(st.floats(0.03, 1.5), st.integers(1, 3), st.booleans(), st.integers(0, 99))
def test_the_beat_is_found_among_other_animals_and_echoes(ici_s, animals, echo, seed):
    rng = np.random.default_rng(seed)
    own = [ici_s * (rng.uniform() + np.cumsum(rng.normal(rng.uniform(0.93, 1.07), 0.02, 300))) for _ in range(animals)]
    times_s = np.concatenate(own + [times + 0.004 for times in own] * echo)
    assert find_beat((np.sort(times_s) * 1e6).astype(np.int64)).ici_s == pytest.approx(ici_s, rel=0.15)


@given(st.integers(0, 300), st.sampled_from([0, 1, 255]), st.booleans(), st.sampled_from(["adaptive", "frasier-2017"]))
def test_any_clicks_give_disjoint_finite_nodes(count, spread, clipped, method):
    rng = np.random.default_rng(count)
    clicks = made(np.cumsum(rng.integers(1, 10 ** rng.integers(1, 7), count)) / 1e6, clipped=clipped)
    clicks.spectra[:] = rng.integers(0, spread + 1, clicks.spectra.shape)
    nodes = close(clicks, library=sketch() if count % 2 else Library(), method=method, min_clicks=10).nodes
    members = [time for node in nodes for time in node.click_times_us]
    assert len(members) == len(set(members)) == sum(node.click_count for node in nodes)
    assert all(np.isfinite(node.spectrum_db).all() for node in nodes)


def test_trains_give_the_interval_when_they_explain_more_than_a_faint_beat():
    rng = np.random.default_rng(0)
    tracked = np.cumsum(150_000 * rng.lognormal(0, 0.15, 300))  # too rough to show among the rest
    faint = 50_000_000 + 240_000 * np.arange(100)
    times_us = np.concatenate([tracked, faint, rng.uniform(0, 3e8, 600)]).astype(np.int64)
    order = np.argsort(times_us)
    clicks = detect(scene_of("E", seconds=1).blocks())[np.zeros(len(order), int)]
    clicks.table["time_us"] = times_us[order]
    heard = BinClicks(0, clicks, [Train(1, clicks[np.flatnonzero(order < 300)], 0.15)], TypeSettings())
    assert find_beat(clicks.time_us).ici_s == pytest.approx(0.24, rel=0.1)
    assert heard.ici_s(np.arange(len(clicks))) == pytest.approx(0.15, rel=0.1)
