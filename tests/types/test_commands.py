"""train, templates and reclassify, as users run them."""

import csv
import shutil

import pytest
from click.testing import CliRunner

from clickwatch.cli.main import clickwatch
from clickwatch.results.reclassify import current_nodes
from clickwatch.results.selection import Selection
from clickwatch.service.station import Station
from clickwatch.store.library_file import read_library
from clickwatch.store.own_labels import read_own_labels
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import append_events
from clickwatch.types.agreement import Pair, pair_up
from clickwatch.values.errors import InputError
from clickwatch.values.time import BIN_US
from clickwatch_replay.simulate import START_US
from listening import calibrated
from typed_bins import scene_of

KINDS = "BE" * 5 + "E"
SKETCH = "gulf-of-mexico-sketch"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return hear(tmp_path_factory.mktemp("types") / "store", KINDS)


def hear(folder, kinds, first=0, templates=None):
    with Station(calibrated("types.discovery_bins=6"), folder, templates) as station:
        for number, kind in enumerate(kinds, first):
            for block in scene_of(kind, number=number, seconds=5).blocks():
                station.feed(block)
        station.finish()
    return folder


@pytest.fixture(autouse=True)
def beside_a_store(recorded, tmp_path, monkeypatch):
    shutil.copytree(recorded, tmp_path / "store")
    monkeypatch.chdir(tmp_path)


def run(line, *more, status=0):
    result = CliRunner().invoke(clickwatch, [*line.split(), *more], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def labels_now():
    return [node.label for _, node in current_nodes(StoreReader("store"))]


def test_train_then_reclassify_keeps_the_earlier_labels(tmp_path):
    assert "Learned from 11" in run("train store --out library --sweep sweep.png")
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")
    before = labels_now()
    assert "11 of 11 nodes would get" in run("reclassify store --templates library --dry-run")
    assert labels_now() == before
    run("reclassify store --templates library")
    assert labels_now() == [{"E": "T1", "B": "T2"}[kind] for kind in KINDS]
    assert [node.label for node in StoreReader("store").nodes()] == ["unknown"] * 10 + ["auto-1"]
    assert "0 of 11" in run("reclassify store --templates library")
    assert [event["previous"] for event in StoreReader("store").events("relabel") if event["library"]] == before


def name(label, species):
    append_events("store", [{"topic": "naming", "time_us": 0, "label": label, "name": "ours", "species": species}])


def species_now():
    selection = Selection(StoreReader("store"))
    return [selection.naming(cluster.label)["species"] for cluster in selection.clusters()]


@pytest.mark.parametrize("options", ["--out library", "--out other", "--out other --fresh"])
def test_a_species_stays_with_its_clicks_when_another_type_becomes_the_commonest(options):
    run("train store --out library")
    run("reclassify store --templates library")
    name("T1", "Stenella")
    hear("store", "BBB", len(KINDS))
    run(f"train store {options}")
    run(f"reclassify store --templates {options.split()[1]}")
    assert species_now() == [{"E": "Stenella", "B": None}[kind] for kind in KINDS + "BBB"]


def test_a_number_that_passes_to_another_animal_leaves_the_name_behind():
    run("templates add first T1 --store store --bin 2024-06-01T12:00")
    run("templates add second T1 --store store --bin 2024-06-01T12:05")
    hear("store", "B", 12, "first")
    name("T1", "Grampus griseus")
    hear("store", "E", 13, "second")
    assert species_now()[-2:] == ["Grampus griseus", None]
    assert labels_now()[-2:] == [f"T1-{read_library('first')['T1'].id[:4]}", "T1"]


def test_the_name_of_a_discovered_type_goes_into_libraries():
    name("auto-1", "Stenella")
    run("train store --out library")
    run("templates save store --out saved")
    for template in (read_library("library")["auto-1"], read_library("saved")["auto-1"]):
        assert (template.name, template.species) == ("ours", "Stenella")


@pytest.mark.parametrize("edit", ["rename mine B risso", "merge mine A B --into risso"])
def test_earlier_hours_and_corrections_follow_a_type_that_is_renamed(edit, tmp_path):
    run(f"templates save {SKETCH} --out mine")
    hear("named", "BE", 0, "mine")
    append_events("named", [{"topic": "correction", "start_us": START_US + BIN_US, "label": "E", "corrected": "B"}])
    run(f"templates {edit}")
    hear("named", "B", 12, "mine")
    assert [cluster.label for cluster in Selection(StoreReader("named")).clusters()] == ["risso"] * 3
    run("export named --table presence --out presence.csv")
    rows = list(csv.DictReader((tmp_path / "presence.csv").read_text("utf-8-sig").splitlines()))
    assert [row["status"] for row in rows if row["label"] in ("risso", "B")] == ["present", "present"]


def test_train_keeps_an_edited_library_and_never_replaces_another_file(tmp_path):
    run(f"templates drop {SKETCH} A B C E F G --out mine")
    run("train store --out mine")
    run("templates species mine T2", "Grampus griseus")
    run("templates split mine T1 some others")
    assert "D is kept" in run("train store --out mine")
    library = read_library("mine")
    assert (sorted(library.labels), library["T2"].species) == (["D", "T2", "others", "some"], "Grampus griseus")
    (tmp_path / "notes").write_text("notes")
    assert "--fresh" in run("train store --out notes", status=1)
    assert (tmp_path / "notes").read_text() == "notes"


def test_train_learns_from_a_table_and_from_corrections(tmp_path):
    hear("store", "BB", 30)
    times = ("12:00", "12:10", "14:30")
    (tmp_path / "own.csv").write_text("start,label\n" + "".join(f"2024-06-01 {time},risso\n" for time in times))
    fix = {"topic": "correction", "node": 0, "label": "auto-1", "corrected": "spinner"}
    append_events("store", [fix | {"start_us": START_US + number * BIN_US} for number in (1, 3, 5, 7, 9)])
    output = run("train store --out library --labels own.csv")
    assert {each.label: len(each.members) for each in read_library("library").templates} == {"risso": 7, "spinner": 6}
    assert "left out in turn: 3 of 3" in output
    assert "only one encounter: spinner" in output


def test_discovered_types_name_earlier_bins_and_are_listed_and_saved():
    assert labels_now() == [{"E": "auto-1", "B": "unknown"}[kind] for kind in KINDS]
    assert "auto-1" in run("templates list store")
    run("templates save store --out found.json")
    assert read_library("found.json").labels == ["auto-1"]
    run("reclassify store --templates store")
    assert labels_now() == [{"E": "auto-1", "B": "unknown"}[kind] for kind in KINDS]


def test_editing_a_library(tmp_path):
    run(f"templates drop {SKETCH} A C --out mine")
    run("templates merge mine E F --into stenella")
    run("templates rename mine B risso")
    run("templates species mine risso", r"Grampus $\griseus$")
    run("templates noise mine G")
    run("templates plot mine risso G --out types.svg")
    library = read_library("mine")
    assert library.labels == ["risso", "D", "stenella", "G"]
    assert (library["risso"].species, library["G"].noise) == (r"Grampus $\griseus$", True)
    assert len(library["stenella"].members) == 48
    assert "Modal interval" in (tmp_path / "types.svg").read_text()


def test_a_type_from_one_picked_bin_names_the_others():
    run("templates add mine risso --store store --bin 2024-06-01T12:03")
    run("reclassify store --templates mine")
    assert labels_now() == [{"B": "risso", "E": "unknown"}[kind] for kind in KINDS]
    run("templates add mine risso --store store --bin 2024-06-01T12:00/2024-06-01T12:30 --type risso")
    assert len(read_library("mine")["risso"].members) == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("templates rename mine A B", "both be called B"),
        ("templates rename mine A noise", "reserved"),
        ("templates drop mine Z", "no type 'Z'"),
        ("templates merge mine A A", "two or more"),
        ("templates split mine A A B", "both be called B"),
        ("templates drop store auto-1", "give --out"),
        ("templates add mine X --store store --bin 2024-06-02T12:00", "no such cluster"),
        ("templates plot mine --out plot.doc", "must end in"),
        ("train store --out mine --set types.min_nodes=20", "9 more five-minute bins"),
        ("train nowhere --out mine", "nowhere"),
        ("reclassify store --templates missing", "no such library"),
        ("reclassify store", "no labels of your own"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(tmp_path, line, message):
    run(f"templates save {SKETCH} --out mine")
    before = (tmp_path / "mine").read_bytes()
    (said,) = run(line, status=1).splitlines()
    assert message in said
    assert (tmp_path / "mine").read_bytes() == before


def test_own_labels_and_corrections_are_compared(tmp_path):
    (tmp_path / "own.csv").write_text("start,label\n2024-06-01 12:00,B\n2024-06-01 12:06,E\n2024-06-01 12:10,F\n")
    correction = {"topic": "correction", "start_us": START_US + 3 * BIN_US, "label": "auto-1", "corrected": "E"}
    append_events("store", [correction])
    output = run(f"reclassify store --templates {SKETCH} --labels own.csv --plot agreement.pdf")
    rows = [line.split() for line in output.splitlines()]
    assert rows[rows.index(["B", "E"]) + 1 :][:3] == [["B", "1", "0"], ["E", "0", "2"], ["F", "1", "0"]]
    assert "Agreement: 3 of 4 (75.0%)" in output
    assert (tmp_path / "agreement.pdf").exists()


def test_a_bins_labels_are_paired_with_its_nodes():
    nodes = [("noise", None), ("E", 0.9), ("G", 0.6), ("unknown", None)]
    assert pair_up(["E"], nodes) == [Pair("E", "E", 0.9), Pair("(none)", "G", 0.6)]
    assert pair_up(["A", "B", "E"], nodes)[1:] == [Pair("A", "G", 0.6), Pair("B", "unknown", None)]
    assert pair_up(["A"], []) == [Pair("A", "(none)", None)]


@pytest.mark.parametrize(
    "text",
    [
        "start,label\n2024-06-01T12:00:00Z,B\n",
        "\ufeffMy labels\r\n\r\nNotes;Label;Start (UTC)\r\nclear, loud; B ;2024-06-01 12:04\r\n;;\r\n",
        f"start_us\ttype\n{START_US}\tB\n",
        'time,label\n"2024-06-01T14:01+02:00","B"',
    ],
)
def test_labels_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "own.csv").write_bytes(text.encode())
    assert read_own_labels(tmp_path / "own.csv") == {START_US: ["B"]}


@pytest.mark.parametrize("row", ["01/06/2024 12:00,B", "2024-06-01,B", "2024-06-01T12:00,B,E", ",B"])
def test_a_doubtful_row_is_refused_by_its_line(tmp_path, row):
    (tmp_path / "own.csv").write_text(f"start,label\n{row}\n")
    with pytest.raises(InputError, match="line 2"):
        read_own_labels(tmp_path / "own.csv")
