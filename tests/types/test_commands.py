"""train, templates and reclassify, as users run them."""

import shutil

import pytest
from click.testing import CliRunner

from clickwatch.cli.main import clickwatch
from clickwatch.results.reclassify import current_nodes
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
    folder = tmp_path_factory.mktemp("types") / "store"
    with Station(calibrated("types.discovery_bins=6"), folder) as station:
        for number, kind in enumerate(KINDS):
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
    assert [node.label for node in StoreReader("store").nodes()] == before
    assert "0 of 11" in run("reclassify store --templates library")
    assert [event["previous"] for event in StoreReader("store").events("relabel")] == before


def test_discovered_types_are_listed_saved_and_applied_to_earlier_bins():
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
    correction = {"topic": "correction", "start_us": START_US + 3 * BIN_US, "label": "unknown", "corrected": "E"}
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
