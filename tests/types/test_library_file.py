import json
import runpy
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clickwatch.settings.types import TypeSettings
from clickwatch.store.library_file import library_bytes, parse_library, read_library, write_library
from clickwatch.types import edits
from clickwatch.types.classify import Classifier
from clickwatch.types.library import check_label
from clickwatch.values.errors import InputError
from typed_bins import sketch


def small():
    return library_bytes(edits.drop(sketch(), "ACDEFG"))


def test_a_library_survives_its_file(tmp_path):
    library = edits.change(sketch(), "B", species="Grampus griseus $µ$", noise=True)
    write_library(library, tmp_path / "library")
    assert library_bytes(read_library(tmp_path / "library")) == library_bytes(library)
    assert [path.name for path in tmp_path.iterdir()] == ["library"]
    assert parse_library(b"\xef\xbb\xbf" + small()).labels == ["B"]


def test_the_shipped_sketch_is_what_its_script_makes():
    made = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "make_sketch_library.py"))["sketch"]()
    assert "sketch" in sketch().description
    for label in "ABCDEFG":
        assert np.allclose(made[label].spectrum_db, sketch()[label].spectrum_db, atol=0.02)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version":2', b'"version":3', "upgrade clickwatch"),
        (b'"label":"B"', b'"label":"B.1"', "cannot be a label"),
        (b'"high_hz":70000', b'"high_hz":60000', "do not fit its band"),
        (b'"spectrum_db":[', b'"spectrum_db":[NaN,', "damaged"),
        (b'"traits":{}', b'"traits":' + b"[" * 10_000, "damaged"),
        (b"]}\n", b"", "damaged"),
        (b'"group":null', b'"group":"seal"', "damaged"),
        (b'"types":[', b'"types":[' + b"{}," * 100_000, "more values"),
    ],
    ids=["newer", "label", "band", "nan", "nested", "cut short", "group", "many objects"],
)
def test_a_bad_file_is_refused_in_one_line(tmp_path, old, new, message):
    (tmp_path / "bad").write_bytes(small().replace(old, new))
    with pytest.raises(InputError, match=f"bad: .*{message}") as caught:
        read_library(tmp_path / "bad")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"spectrum_db":[', b'"spectrum_db":[' + b"null," * 50_000),
        (b'"members":[', b'"members":[' + b"0," * 100_000),
        (b'"traits":{}', b'"traits":{%s"x":0}' % b"".join(b'"%d":[],' % key for key in range(1_000))),
    ],
    ids=["nulls", "members", "traits"],
)
def test_many_faults_cost_no_more_memory_than_one(old, new):
    content = small().replace(old, new)
    parse_library(small())  # builds the validator
    tracemalloc.start()
    with pytest.raises(InputError, match="damaged"):
        parse_library(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * len(content)


@given(
    st.sampled_from(["label", "low_hz", "high_hz", "members", "species", "traits", "modal_ici_s", "spectrum_db"]),
    st.none() | st.floats() | st.text() | st.lists(st.floats()) | st.dictionaries(st.just("drift"), st.floats(-1, 1)),
)
def test_any_changed_field_is_refused_or_usable(field, value):
    record = json.loads(small())
    for part in [record["types"][0]] if field in record["types"][0] else record["types"][0]["members"]:
        part[field] = value
    try:
        library = parse_library(json.dumps(record).encode())
    except InputError:
        return
    (verdict,) = Classifier(library, TypeSettings()).name(sketch()["B"].members[:1])
    assert verdict.label in (library.labels[0], "unknown")
    assert verdict.template or field == "modal_ici_s"


@pytest.mark.parametrize("label", ["", "a.b", "a b", "Noise", "unknown", "-x", "x" * 41, "a\n"])
def test_labels_must_fit_in_a_topic(label):
    with pytest.raises(InputError):
        check_label(label)
