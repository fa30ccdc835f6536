"""Training and discovery."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from clickwatch.settings.types import TypeSettings
from clickwatch.store.library_file import library_bytes
from clickwatch.types import edits
from clickwatch.types.classify import Classifier
from clickwatch.types.discovery import MAX_WAITING, Discovery, discovered
from clickwatch.types.learn import learn, sweep
from clickwatch.types.library import Library
from clickwatch.values.errors import InputError
from listening import on_topic
from typed_bins import analysed, labels, made_nodes, scene_of, sketch

DEFAULTS = TypeSettings()


def site(seed=0, **counts):
    rng = np.random.default_rng(seed)
    return [replace(node, label=label) for label, count in counts.items() for node in made_nodes(label, count, rng)]


def contents(library):
    return [Counter(member.label for member in template.members) for template in library.templates]


def test_rare_and_similar_types_are_learned_beside_a_common_one():
    assert contents(learn([site(F=900, E=40, B=7, D=6)], DEFAULTS)) == [{"F": 200}, {"E": 40}, {"B": 7}, {"D": 6}]


def test_sites_are_sampled_evenly():
    library = learn([site(A=500), site(G=30)], TypeSettings(nodes_per_site=40))
    assert contents(library) == [{"A": 40}, {"G": 30}]


def test_training_is_seeded():
    sites, settings = [site(A=60, E=60)], TypeSettings(nodes_per_site=50)
    first, again, other = (library_bytes(replace(learn(sites, settings, seed), settings={})) for seed in (1, 1, 2))
    assert first == again != other


def test_too_little_data_says_how_much_is_needed():
    noise = [replace(node, label="noise") for node in site(E=9)]
    with pytest.raises(InputError, match="at least 2 more five-minute bins"):
        learn([site(A=3) + noise], DEFAULTS)
    with pytest.raises(InputError, match="needs 5 summary nodes that agree"):
        learn([site(A=2, B=2, D=2, E=2)], DEFAULTS)


def test_the_published_recipe_learns_and_names():
    settings = TypeSettings(method="frasier-2017", pruning=0.7)
    library = learn([site(B=40), site(D=30), site(E=15)], settings)
    assert contents(library) == [{"B": 40}, {"D": 30}]
    assert [verdict.label for verdict in Classifier(library, settings).name(site(1, D=1, B=1))] == ["T2", "T1"]


def test_hard_pruning_isolates_nodes_in_the_published_sweep():
    trials = sweep([site(B=60, D=60)], TypeSettings(method="frasier-2017", runs=3))
    assert (len(trials[0].clusters), trials[0].isolated) == (2, 0)
    assert trials[-1].isolated > 0.3


def test_certainty_falls_as_a_node_moves_away_from_its_type():
    library = learn([site(E=30, C=30)], DEFAULTS)
    (e,), (b,) = site(1, E=1), site(1, B=1)
    blends = [replace(e, spectrum_db=(1 - share) * e.spectrum_db + share * b.spectrum_db) for share in (0, 0.2, 0.3, 1)]
    *named, last = Classifier(library, DEFAULTS).name(blends)
    assert 1 >= named[0].certainty > named[1].certainty > (named[2].certainty or 0)
    assert last.label == "unknown"


def test_a_type_whose_clicks_drift_within_a_bin_accepts_more():
    (e,), (g,) = site(E=1), site(G=1)
    steady, drifting = (edits.add(Library(), "E", [replace(e, traits={"drift": drift})]) for drift in (0, 0.3))
    assert [Classifier(each, DEFAULTS).name([g])[0].label for each in (steady, drifting)] == ["unknown", "E"]


def test_a_recurring_type_is_discovered_and_survives_restarts():
    scenes = [scene_of("B", number=number, seconds=5) for number in range(11)]
    before = analysed(scenes[:6])
    after = analysed(scenes[6:10], memory=before.memory)
    assert labels(before) + labels(after) == ["unknown"] * 9 + ["auto-1"]
    (event,) = on_topic(after.events, "discovery")
    assert (event["label"], event["bins"], event["first_us"]) == ("auto-1", 10, scenes[0].start_us)
    assert labels(analysed([scenes[10], scene_of("E", number=11)], memory=after.memory)) == ["auto-1", "unknown"]
    assert analysed(scenes[:10]).memory == after.memory


def discover(nodes, library=None):
    discovery = Discovery(DEFAULTS, None)
    if library:
        discovery.beside(library)
    for node in nodes:
        discovery.learn([node], discovery.classifier.name([node]))
    return discovery


def test_interleaved_similar_types_are_discovered_once_each():
    nodes = site(E=150, F=150)
    nodes.sort(key=lambda node: node.start_us)
    library = discovered(discover(nodes).memory)
    named = Classifier(library, DEFAULTS).name(site(1, E=20, F=20))
    assert library.labels == ["auto-1", "auto-2"]
    assert [verdict.label for verdict in named] == ["auto-1"] * 20 + ["auto-2"] * 20


def test_discovery_avoids_the_librarys_labels():
    library = edits.change(edits.drop(sketch(), ["B"]), "A", label="auto-1")
    assert discovered(discover(site(B=10), library).memory).labels == ["auto-2"]


def test_many_nodes_of_few_bins_make_no_type_and_memory_stays_bounded():
    nodes = [replace(node, start_us=0) for node in site(B=MAX_WAITING + 50)]
    memory = discover(nodes).memory
    assert not discovered(memory).templates
    assert len(memory) == len(discover(nodes[:MAX_WAITING]).memory)
