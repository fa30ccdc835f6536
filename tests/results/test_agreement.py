"""Every export, the report and the dashboard's data say the same of one store."""

import csv
import json
import random
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import loadmat

from clickwatch import MakaraCodes, open_store
from clickwatch.cli.main import clickwatch
from clickwatch.report import figures
from clickwatch.report.document import report
from clickwatch.results.detections import detection_rows
from clickwatch.results.summary import SummaryCache
from clickwatch.store.library_file import read_library, write_library
from clickwatch.store.writer import append_events
from clickwatch.types.library import Library
from clickwatch.values.clicks import GROUPS
from clickwatch.values.time import BIN_US, SECOND_US, floor_to
from clickwatch.web import edits, history, review
from clickwatch_replay.simulate import START_US, Scene, named_scenes

# Each scene's start and length in seconds, and its dolphins. The second crosses into another bin.
SCENES = [(10, 30, "B"), (880, 40, "BE"), (3610, 20, "E"), (7210, 10, "")]


def call(*arguments):
    result = CliRunner().invoke(clickwatch, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr(figures, "embedded", lambda figure: "")


@pytest.fixture(scope="module")
def audio(tmp_path_factory):
    """Files of ten seconds, in time order."""
    folder, files = tmp_path_factory.mktemp("audio"), []
    for start_s, seconds, kinds in SCENES:
        scene = Scene(seconds, start_us=START_US + start_s * SECOND_US)
        for kind in kinds:
            scene.dolphin(kind, ici_s=0.07 if kind == "B" else 0.09)
        files += scene.write(folder / str(start_s), file_s=10)
    return files


@pytest.fixture(scope="module")
def libraries(audio, tmp_path_factory):
    """Both know B and E; the second takes E for noise."""
    folder = tmp_path_factory.mktemp("libraries")
    call("replay", *audio[:3], *audio[7:9], "--store", folder / "store")
    for label, time in (("B", "12:00"), ("E", "13:00")):
        call("templates", "add", folder / "made.json", label, "--store", folder / "store", f"--bin=2024-06-01T{time}")
    b, e = read_library(folder / "made.json").templates
    write_library(Library((replace(b, species="Grampus griseus"), e)), folder / "first.json")
    write_library(Library((replace(b, species="Stenella"), replace(e, noise=True))), folder / "second.json")
    return folder / "first.json", folder / "second.json"


def correct(summary, cluster, label):
    form = {"start_us": cluster.part_us, "node": cluster.node, "label": cluster.automatic, "corrected": label}
    edits.save(summary, "correction", json.dumps(form))


def rows(store, table):
    frame = open_store(store).table(table).astype(object)
    return frame.where(frame.notna(), None).to_dict("records")


def pick(found, names):
    return [tuple(row[name] for name in names.split()) for row in found]


def report_table(page, first_head):
    body = re.search(rf"<thead><tr><th>{first_head}.*?<tbody>(.*?)</tbody>", page, re.S)
    lines = re.findall("<tr>(.*?)</tr>", body[1], re.S) if body else []
    return [[re.sub("<.*?>", "", cell) for cell in re.findall("<td.*?>(.*?)</td>", line, re.S)] for line in lines]


def test_a_gap_that_was_filled_is_gone_everywhere(audio, tmp_path):
    call("replay", audio[0], audio[2], "--store", tmp_path)
    call("replay", audio[1], "--store", tmp_path)
    shown = review.five_minutes(SummaryCache(tmp_path).summary(), START_US)
    assert shown["totals"]["effort_s"] == rows(tmp_path, "bins")[0]["effort_s"] == 30
    assert "gap" not in {event["topic"] for event in shown["events"]}
    assert rows(tmp_path, "gaps") == []
    clicks = sum(train["click_count"] for train in rows(tmp_path, "trains"))
    assert pick(rows(tmp_path, "encounters"), "click_count max_animals") == [(clicks, 1)]
    assert "The audio has no gaps" in report(tmp_path)


def test_a_species_outlasts_a_replay_without_its_library(audio, libraries, tmp_path):
    call("replay", *audio[:3], "--store", tmp_path, "--templates", libraries[0])
    call("replay", audio[-1], "--store", tmp_path)
    assert pick(rows(tmp_path, "types"), "label species") == [("B", "Grampus griseus")]
    assert review.gallery(SummaryCache(tmp_path).summary())[0]["species"] == "Grampus griseus"
    page = report(tmp_path)
    assert "Grampus griseus (B)" in page
    assert "compared with a library of 2" in page


def test_a_cluster_corrected_to_noise_leaves_no_encounter_and_no_animal(audio, tmp_path):
    call("replay", *audio[:3], "--store", tmp_path)
    cache, before = SummaryCache(tmp_path), rows(tmp_path, "encounters")
    (cluster,) = cache.summary().clusters
    assert pick(before, "max_animals") == [(1,)]
    correct(cache.summary(), cluster, "noise")
    assert rows(tmp_path, "encounters") == []
    assert pick(rows(tmp_path, "bins"), "max_animals") == [(0,)]
    assert set(pick(rows(tmp_path, "counts"), "count count_high")) == {(0, 0)}
    assert history.history(cache.summary())["encounter_count"] == 0
    assert "There were none" in report(tmp_path)
    correct(cache.summary(), cluster, cluster.automatic)
    assert rows(tmp_path, "encounters") == before


def test_one_of_two_animals_corrected_to_noise_leaves_the_other(audio, libraries, tmp_path):
    call("replay", *audio[3:7], "--store", tmp_path, "--templates", libraries[0])
    assert pick(rows(tmp_path, "encounters"), "max_animals") == [(2,)]
    call("reclassify", tmp_path, "--templates", libraries[1])
    clicks = sum(train["click_count"] for train in rows(tmp_path, "trains") if train["label"] == "B")
    about = pytest.approx(clicks, rel=0.03)  # an encounter counts the clicks of its detections, not of its trains
    assert pick(rows(tmp_path, "encounters"), "types max_animals click_count") == [("B", 1, about)]
    assert pick(rows(tmp_path, "bins"), "max_animals") == [(1,), (1,)]


def test_noise_corrected_to_an_animal_makes_an_encounter(audio, libraries, tmp_path):
    call("replay", *audio[7:9], "--store", tmp_path, "--templates", libraries[1])
    assert rows(tmp_path, "encounters") == []
    summary = SummaryCache(tmp_path).summary()
    correct(summary, summary.clusters[0], "E")
    assert pick(rows(tmp_path, "encounters"), "types max_animals final") == [("E", 1, True)]
    assert pick(rows(tmp_path, "bins"), "max_animals") == [(1,)]


def test_the_maps_rings_follow_corrections(tmp_path):
    (scene,) = named_scenes("survey", seconds=90, rate=96_000)
    scene.write(tmp_path / "audio")
    store = tmp_path / "store"
    call("replay", tmp_path / "audio", "--config", tmp_path / "audio" / "settings.yaml", "--store", store)
    cache = SummaryCache(store)
    for cluster in cache.summary().clusters:
        correct(cache.summary(), cluster, "pilot")
    located = [track["label"] for track in rows(store, "tracks") if track["distance_m"]]
    assert [ring["label"] for ring in history.history(cache.summary())["voyage"]["groups"]] == located == ["pilot"] * 2


def test_the_report_names_the_library_of_a_reclassify(audio, libraries, tmp_path):
    call("replay", *audio[:3], "--store", tmp_path)
    assert "No library was given" in report(tmp_path)
    call("reclassify", tmp_path, "--templates", libraries[0])
    page = report(tmp_path)
    assert "No library" not in page
    assert "labelled with the library first.json" in page


@pytest.mark.parametrize("seed", range(5))
def test_all_readers_agree_after_random_replays_relabels_and_corrections(audio, libraries, tmp_path, seed):
    rng, store = random.Random(seed), tmp_path / "store"
    cache, waiting = SummaryCache(store), rng.sample(audio, len(audio) - seed % 3)
    while waiting:
        size = rng.randint(2, 5)
        files, waiting, library = waiting[:size], waiting[size:], rng.choice([None, *libraries])
        call("replay", *files, "--store", store, *(["--templates", library] if library else []))
        if rng.random() < 0.3:
            call("reclassify", store, "--templates", rng.choice(libraries))
        found = [each for each in cache.summary().clusters if each.stored]
        for cluster in rng.sample(found, min(2, len(found))):
            correct(cache.summary(), cluster, rng.choice(["noise", "noise", "B", "X", cluster.automatic]))
        if found and rng.random() < 0.3:
            correct(cache.summary(), found[0]._replace(node=None, automatic=None), "Y")
        for row in rng.sample(detected := list(detection_rows(cache.summary().whole)), min(seed % 2, len(detected))):
            check = {"topic": "check", "start_us": row["minute_us"], "group": row["group"], "detected": True}
            append_events(store, [check | {"found": rng.choice(["noise", "beaked", row["group"]])}])
        if cache.summary().types and rng.random() < 0.5:
            naming = {"label": rng.choice(cache.summary().types), "name": "", "species": "Orcinus orca"}
            edits.save(cache.summary(), "naming", json.dumps(naming))
        check_dashboard(store, cache.summary())
    check_report(store)
    check_files(store, tmp_path / "out")


def present_types(store):
    """Bins' starts and labels."""
    minutes = [row for row in rows(store, "minutes") if row["dpm"] and row["label"] not in (None, "(species)")]
    return {(floor_to(row["start_us"], BIN_US), row["label"]) for row in minutes}


def check_dashboard(store, summary):
    bins, types, encounters = (rows(store, name) for name in ("bins", "types", "encounters"))
    period, gaps = history.history(summary), rows(store, "gaps")
    day = history.day(summary, period["start_us"])
    assert pick(day, "start_us effort_s masked_s click_count") == pick(bins, "start_us effort_s masked_s click_count")
    typed = present_types(store)
    for row, cell in zip(bins, day, strict=True):
        shown, fields = review.five_minutes(summary, row["start_us"]), "label group click_count"
        here = [each for each in types if each["start_us"] == row["start_us"]]
        assert pick([shown["totals"]], "effort_s max_animals") == pick([row], "effort_s max_animals")
        # Review also shows the clusters that were overruled, so that the check can be taken back.
        assert Counter(pick(shown["clusters"], fields)) >= Counter(pick([e for e in here if e["automatic"]], fields))
        present = {label for start_us, label in typed if start_us == row["start_us"]}
        assert set(cell["labels"]) == present == {each["label"] for each in here} - {"noise"}
        assert pick([event for event in shown["events"] if event["topic"] == "gap"], "start_us end_us") == pick(
            [gap for gap in gaps if gap["start_us"] < row["end_us"] and gap["end_us"] > row["start_us"]],
            "start_us end_us",
        )
        if all(each["label"] == "noise" for each in (*here, *shown["clusters"])):
            assert not [e for e in encounters if row["start_us"] <= e["start_us"] < row["end_us"] and not e["types"]]
    fields = "start_us end_us max_animals click_count"
    assert pick(period["encounters"][::-1], fields) == pick(encounters, fields)
    presence = [row for row in rows(store, "presence") if row["label"] != "(any)"]
    hours = {(each["label"], hour) for each in period["types"] for hour in each["hours"]}
    assert hours == {(row["label"], row["start_utc"].hour) for row in presence if row["present"]}
    minutes = [row for row in rows(store, "minutes") if not row["label"]]
    at, groups, places = np.nonzero(summary.minutes.present)
    shown = zip(summary.minutes.starts_us(at, places).tolist(), np.take(GROUPS, groups), strict=True)
    assert set(shown) <= set(pick([row for row in minutes if row["dpm"]], "start_us group"))
    for number, group in enumerate(GROUPS):
        audible_s = sum(row["audible_s"] for row in minutes if row["group"] == group)
        assert summary.minutes.audible_s[:, number].sum() == pytest.approx(audible_s, abs=0.1)
        clicks = sum(each["click_count"] for each in encounters if each["group"] == group)
        assert clicks == sum(row["click_count"] or 0 for row in minutes if row["group"] == group)
    assert set(pick(review.gallery(summary), "label species")) <= set(pick(presence, "label species"))


def check_report(store):
    page, types = report(store), [row for row in rows(store, "types") if row["label"] != "noise"]
    counted = []
    for label in {row["label"] for row in types}:
        own = [row for row in types if row["label"] == label]
        clicks = sum(row["click_count"] or 0 for row in own)
        counted.append((own[0]["species"] or "", str(len(set(pick(own, "start_us")))), f"{clicks:,}"))
    assert sorted((cells[1], cells[2], cells[5]) for cells in report_table(page, "Type")) == sorted(counted)
    listed = report_table(page, 'Start</th><th class="n">Length</th><th class="n">Most')
    encounters = pick(rows(store, "encounters"), "max_animals click_count")
    assert [(int(cells[2]), int(cells[3].replace(",", ""))) for cells in listed] == encounters
    assert sum(int(cells[1]) for cells in report_table(page, "Cause")) == len(rows(store, "gaps"))
    (day,), daily = report_table(page, "Day"), rows(store, "daily")
    shown = {"present": "{dpm}", "absent": "0", "possible": "?"}
    assert day[2:] == [shown.get(row["status"], "–").format(**row) for row in daily]
    groups = [(cells[3], cells[4]) for cells in report_table(page, "Group")]
    assert groups == [
        tuple("–" if count is None else str(count) for count in each) for each in pick(daily[:4], "dpm dph")
    ]
    for name in ("hourly", "minutes"):
        finer = Counter()
        for row in rows(store, name):
            finer[row["group"], row["label"], row["species"]] += row["dpm"] or 0
        assert list(finer.values()) == [row["dpm"] or 0 for row in daily]
    hourly = [row for row in rows(store, "hourly") if row["label"] not in (None, "(species)")]
    fields = "start_us label status effort_s audible_s"
    assert pick(hourly, fields) == pick([row for row in rows(store, "presence") if row["label"] != "(any)"], fields)
    animals = Counter(row["max_animals"] for row in rows(store, "bins"))
    assert {int(count): int(bins) for count, bins in report_table(page, "Most animals")} == animals


def check_files(store, out):
    results, trains = open_store(store), rows(store, "trains")
    out.mkdir()

    def written(name, kind=None, delimiter=",", **options):
        with results.export(out / name, kind, **options)[0].open(encoding="utf-8") as file:
            return list(csv.DictReader(file, delimiter=delimiter))

    species = {row["label"]: row["species"] or "" for row in rows(store, "presence")}
    labels = [(row["label"], species.get(row["label"], "")) for row in trains]
    assert pick(written("trains.selections.txt", delimiter="\t"), "Annotation Species") == labels
    assert pick(written("trains.csv"), "label") == pick(trains, "label")
    hours = [row for row in rows(store, "hourly") if not row["label"] and row["effort_s"]]
    assert [
        (row["detection_result_code"] == "NOT_DETECTED", int(row["detection_n_total"]))
        for row in written("makara.csv", "makara", makara=MakaraCodes("NEFSC"))
    ] == [(row["status"] == "absent", row["click_count"]) for row in hours]
    features = json.loads(results.export(out / "map.geojson")[0].read_text())["features"]
    fields = "types click_count max_animals"
    assert pick([each["properties"] for each in features], fields) == pick(rows(store, "encounters"), fields)
    known = sorted({*species, *(row["label"] for row in trains)} - {"(any)", "noise"})
    events = map(json.loads, results.export(out / "events.jsonl", types=known)[0].read_text().splitlines())
    animals = [row for row in trains if row["label"] != "noise"]
    assert pick([event for event in events if event["topic"] == "train"], "label") == pick(animals, "label")
    _, ids, false = map(loadmat, results.export(out / "A_TPWS1.mat"))
    clicks = Counter(results.table("clicks").label.dropna())
    assert len(false["zFD"]) == clicks.pop("noise", 0)
    names = [entry["Name"].item() for entry in ids["mySpID"][0]]
    assert Counter(names[int(number) - 1] for number in np.reshape(ids["zID"], (-1, 2))[:, 1]) == clicks
