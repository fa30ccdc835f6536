"""Training and discovery."""

from collections import Counter
from dataclasses import replace

import msgpack
import numpy as np
import pytest

from clickwatch.settings.types import TypeSettings
from clickwatch.store.library_file import library_bytes
from clickwatch.types import edits
from clickwatch.types.classify import Classifier
from clickwatch.types.discovery import MAX_WAITING, discovered
from clickwatch.types.learn import sweep
from clickwatch.types.library import Library
from clickwatch.types.metric import SCATTER
from clickwatch.types.namer import Namer
from clickwatch.types.summary import Cluster
from clickwatch.types.training import Example, Known, train
from clickwatch.types.validation import left_out
from clickwatch.values.errors import InputError
from clickwatch.values.output import Output
from clickwatch.values.time import BIN_US
from listening import on_topic
from typed_bins import analysed, labels, made_nodes, scene_of, sketch

DEFAULTS = TypeSettings()


def site(seed=0, **counts):
    rng = np.random.default_rng(seed)
    return [replace(node, label=label) for label, count in counts.items() for node in made_nodes(label, count, rng)]


def learn(sites, settings, seed=0):
    return train(sites, settings, seed).library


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
    trials = sweep(site(B=60, D=60), TypeSettings(method="frasier-2017", runs=3), np.random.default_rng(0))
    assert (len(trials[0].clusters), trials[0].isolated) == (2, 0)
    assert trials[-1].isolated > 0.3


def test_certainty_falls_as_a_node_moves_away_from_its_type():
    library = learn([site(E=30, C=30)], DEFAULTS)
    (e,), (b,) = site(1, E=1), site(1, B=1)
    blends = [replace(e, spectrum_db=(1 - share) * e.spectrum_db + share * b.spectrum_db) for share in (0, 0.3, 0.4, 1)]
    *named, last = Classifier(library, DEFAULTS).name(blends)
    assert 1 >= named[0].certainty > named[1].certainty > (named[2].certainty or 0)
    assert last.label == "unknown"


def test_a_poor_fit_is_refused_in_clean_audio_but_named_where_the_sea_scatters_the_clicks():
    (node,) = site(1, F=1)
    nodes = [replace(node, traits={SCATTER: scatter}) for scatter in (0.05, 0.9)]
    verdicts = Classifier(learn([site(E=30)], DEFAULTS), DEFAULTS).name(nodes)
    assert [verdict.label for verdict in verdicts] == ["unknown", "T1"]


def test_trains_named_together_get_the_names_that_each_gets_alone():
    namer, nodes = Namer(DEFAULTS, edits.drop(sketch(), ["B"])), site(A=1, B=1, E=1)
    for verdicts in (namer.name_trains(nodes), [namer.name_trains([node])[0] for node in nodes]):
        assert [verdict and verdict.label for verdict in verdicts] == ["A", None, "E"]


def test_a_wider_separation_gives_fewer_types_in_the_sweep():
    counts = [len(trial.clusters) for trial in sweep(site(B=30, E=30, F=30), DEFAULTS, np.random.default_rng(0))]
    assert counts == sorted(counts, reverse=True)
    assert counts[0] == 3 > counts[-1]


@pytest.mark.parametrize("db_per_khz", [-0.15, 0.15])
def test_the_tilt_of_a_kilometre_of_sea_changes_no_label(db_per_khz):
    nodes = site(1, A=1, B=1, C=1, D=1, E=1, F=1, G=1)
    khz = np.arange(len(nodes[0].spectrum_db), dtype=np.float32) / 2
    tilted = [replace(node, spectrum_db=node.spectrum_db + db_per_khz * khz) for node in nodes]
    assert [verdict.label for verdict in Classifier(sketch(), DEFAULTS).name(tilted)] == list("ABCDEFG")


def test_slow_and_quick_dolphins_are_two_types_and_a_stray_member_moves_no_interval():
    quick, slow = site(E=20), [replace(node, modal_ici_s=node.modal_ici_s * 3.5) for node in site(1, E=10)]
    icis_s = [template.modal_ici_s for template in learn([quick + slow], DEFAULTS).templates]
    assert icis_s == pytest.approx([0.065, 0.22], rel=0.15)
    library = edits.add(Library(), "E", [slow[0], *quick[1:]])
    assert [verdict.label for verdict in Classifier(library, DEFAULTS).name([quick[0], slow[1]])] == ["E", "unknown"]


def test_groups_never_share_a_type():
    whales = [replace(node, group="beaked") for node in site(1, E=6)]
    library = learn([site(E=20) + whales], DEFAULTS)
    assert [(each.group, len(each.members)) for each in library.templates] == [("dolphin", 20), ("beaked", 6)]
    assert Classifier(edits.drop(library, ["T2"]), DEFAULTS).name(whales)[0].label == "unknown"


def again(library, **counts):
    return train([site(1, **counts)], DEFAULTS, known=Known(library))


def test_learning_again_keeps_each_types_label_and_names_and_says_what_changed():
    first = edits.change(learn([site(B=20, E=10, C=6)], DEFAULTS), "T1", species="Grampus griseus", name="Risso's")
    library, changes = again(first, E=40, D=30, B=10)
    assert (library.labels, contents(library)) == (["T2", "T4", "T1"], [{"E": 40}, {"D": 30}, {"B": 10}])
    assert [(each.id, each.species, each.name) for each in library.templates[::2]] == [
        (first["T2"].id, None, None),
        (first["T1"].id, "Grampus griseus", "Risso's"),
    ]
    assert changes == ["T3 is gone: it was not found again.", "T4 is new."]


def test_a_named_type_is_kept_when_only_its_neighbour_is_heard():
    first = edits.change(learn([site(E=20)], DEFAULTS), "T1", label="spinner")
    library, changes = again(first, F=30)
    assert dict(zip(library.labels, contents(library), strict=True)) == {"T1": {"F": 30}, "spinner": {"E": 20}}
    assert "spinner is kept as you made it." in changes


def test_a_type_that_held_two_is_split_unless_a_person_merged_it():
    merged = edits.change(edits.merge(learn([site(E=20, F=10)], DEFAULTS), ["T1", "T2"]), "T1", species="Stenella")
    assert contents(again(merged, E=20, F=40).library) == [{"E": 20, "F": 10}]
    library, changes = again(edits.change(merged, "T1", picked=False), E=20, F=40)
    assert (library["T1"].members[0].label, library["T2"].species) == ("E", "Stenella")
    assert changes == ["T2 has split from T1."]


def test_split_undoes_a_merge():
    first = learn([site(E=20, F=10)], DEFAULTS)
    library = edits.split(edits.merge(first, ["T1", "T2"]), "T1", ["common", "rare"])
    assert (library.labels, contents(library)) == (["common", "rare"], contents(first))
    assert library["common"].id == first["T1"].id


def test_a_few_listed_labels_name_their_whole_type_but_one_correction_does_not():
    nodes = site(B=20, E=20)
    listed = train([nodes[2:]], DEFAULTS, examples=[Example(node, "risso", True) for node in nodes[:2]]).library
    assert (listed.labels, contents(listed)) == (["risso", "T1"], [{"B": 20}, {"E": 20}])
    corrected = train([nodes[1:]], DEFAULTS, examples=[Example(nodes[0], "odd", False)]).library
    assert sorted(map(Counter.total, contents(corrected))) == [1, 19, 20]


def test_rejected_clusters_become_a_noise_type():
    examples = [Example(replace(node, label="noise"), "noise", False) for node in site(G=6)]
    library = train([site(B=10)], DEFAULTS, examples=examples).library
    assert [verdict.label for verdict in Classifier(library, DEFAULTS).name(site(1, B=1, G=1))] == ["T1", "noise"]
    assert train([site(B=10)], DEFAULTS, examples=examples, known=Known(library)).library.labels == ["T1", "N1"]


def test_accuracy_leaves_out_whole_encounters():
    examples = [
        Example(replace(node, start_us=node.start_us + 100 * encounter * BIN_US), label, True, encounter)
        for encounter, (kind, label) in enumerate(["Bx", "Bx", "Dx", "Ey"])
        for node in made_nodes(kind, 6, np.random.default_rng(encounter))
    ]
    pairs, untested = left_out(train([], DEFAULTS, examples=examples).library, examples, DEFAULTS)
    assert [pair.automatic for pair in pairs] == ["x"] * 12 + ["unknown"] * 6
    assert untested == ["y"]


def test_a_recurring_type_is_discovered_and_survives_restarts():
    scenes = [scene_of("B", number=number, seconds=5) for number in range(11)]
    before = analysed(scenes[:6])
    after = analysed(scenes[6:10], memory=before.memory)
    assert labels(before) + labels(after) == ["unknown"] * 9 + ["auto-1"]
    (event,) = on_topic(after.events, "discovery")
    assert (event["label"], event["bins"], event["first_us"]) == ("auto-1", 10, scenes[0].start_us)
    earlier = [(each["start_us"], each["node"], each["label"]) for each in on_topic(after.events, "relabel")]
    assert earlier == [(scene.start_us, 0, "auto-1") for scene in scenes[:9]]
    assert labels(analysed([scenes[10], scene_of("E", number=11)], memory=after.memory)) == ["auto-1", "unknown"]
    assert analysed(scenes[:10]).memory == after.memory


def discover(nodes, library=None):
    namer, output = Namer(DEFAULTS, library), Output()
    for node in nodes:
        output.add(namer.final(node.start_us, [Cluster(node, [])]))
    return output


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


def test_the_memory_of_format_1_still_names_bins_and_completes_its_waiting_type():
    def packed(nodes):
        return [(n.start_us, 200, n.low_hz, n.high_hz, n.spectrum_db.tobytes(), n.modal_ici_s, {}) for n in nodes]

    namer = Namer(DEFAULTS, None, msgpack.packb(([("auto-1", None, packed(site(B=10)))], packed(site(E=9)))))
    nodes = [replace(node, start_us=20 * BIN_US) for node in site(1, B=1, E=1)]
    output = namer.final(20 * BIN_US, [Cluster(node, []) for node in nodes])
    assert [node.label for node in output.nodes] == ["auto-1", "auto-2"]
    assert discovered(output.memory)["auto-1"].id == output.nodes[0].type_id
