"""What checks do to results, and the error rates that they give."""

import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import binomtest

from clickwatch.cli.main import clickwatch
from clickwatch.results.bin_states import bin_states
from clickwatch.results.detections import changed_detections, detection_rows, validated_count
from clickwatch.results.error_rates import check_rows, exact_interval, rate_rows
from clickwatch.results.evidence import ItemEvidence
from clickwatch.results.queue import Item, Queue, random_ranks
from clickwatch.results.summary import SummaryCache
from clickwatch.store.set_aside import SALVAGED, SET_ASIDE
from clickwatch.store.writer import append_events
from clickwatch.values.clicks import GROUPS
from clickwatch.values.errors import InputError
from clickwatch.values.time import MINUTE_US
from clickwatch.web.edits import save
from made_survey import Source, make_survey, minute_us

WHOLE = {"seed": 0, "start_us": None, "end_us": None}


class Analyst:
    """Saves as the page does."""

    def __init__(self, folder):
        self.folder, self.summary = folder, SummaryCache(folder).summary

    @property
    def whole(self):
        return self.summary().whole

    def save(self, topic, **fields):
        return save(self.summary(), topic, json.dumps({"author": "Ana", **fields}).encode())

    def minute(self, start_us, found, group="dolphin", **more):
        self.save("check", start_us=start_us, group=group, found=found, **more)

    def cluster(self, start_us, node, label, found, **more):
        labels = {"label": label, "corrected": found or label, "confirmed": found == label}
        self.save("correction", start_us=start_us, node=node, **labels, **more)

    def relabel(self, start_us, node, label):
        append_events(
            self.folder, [{"topic": "relabel", "start_us": start_us, "node": node, "label": label, "certainty": 0.7}]
        )

    def detections(self):
        """Both ways of reading them must agree."""
        rows = {
            ((row["minute_us"] - minute_us(0)) // MINUTE_US, row["group"]): row for row in detection_rows(self.whole)
        }
        summary = self.summary()
        bins, groups, minutes = np.nonzero(summary.minutes.present)
        numbers = (summary.minutes.starts_us(bins, minutes) - minute_us(0)) // MINUTE_US
        assert {(number, GROUPS[group]) for number, group in zip(numbers, groups, strict=True)} == rows.keys()
        return {key: (row["click_count"], row["validated_count"]) for key, row in rows.items()}

    def labels(self):
        return [each.label for each in self.whole.clusters()]


def test_checks_of_minutes_change_presence_and_can_be_taken_back(tmp_path):
    ana = Analyst(make_survey(tmp_path, {0: [Source("B", (0, 1, 2))], 1: []}))
    published = ana.detections()
    ana.minute(minute_us(0, 0), "dolphin")
    ana.minute(minute_us(0, 1), "noise")
    ana.minute(minute_us(0, 2), "beaked")
    ana.minute(minute_us(1, 3), "sperm", group="sperm")
    ana.minute(minute_us(1, 4), "noise")
    assert ana.detections() == {(0, "dolphin"): (50, 50), (2, "beaked"): (50, 50), (8, "sperm"): (0, 0)}
    assert changed_detections(ana.whole) == {minute_us(0, 1), minute_us(0, 2), minute_us(1, 3)}
    rows = check_rows(ana.whole)
    assert [row["verdict"] for row in rows] == ["confirmed", "rejected", "relabelled", "missed", "confirmed"]
    assert all(row["author"] == "Ana" and row["entered_us"] > minute_us(1) for row in rows)
    for row in rows:
        ana.minute(row["start_us"], None, group=row["group"])
    assert (ana.detections(), check_rows(ana.whole)) == (published, [])


def test_clusters_are_noise_while_all_their_groups_detections_are_rejected(tmp_path):
    ana = Analyst(make_survey(tmp_path, {0: [Source("B", (0, 1)), Source("E", (1,), "beaked")]}))
    ana.minute(minute_us(0, 0), "noise")
    assert ana.labels() == ["B", "E"]
    ana.minute(minute_us(0, 1), "noise")
    assert ana.labels() == ["noise", "E"]
    assert Queue("cluster", "time").unchecked(ana.summary(), 9)[1:] == (2, 2)  # nobody has looked at it
    ana.minute(minute_us(0, 1), None)
    assert ana.labels() == ["B", "E"]
    assert ana.detections().keys() == {(1, "dolphin"), (1, "beaked")}


def test_detections_follow_a_corrected_cluster_unless_they_were_checked_themselves(tmp_path):
    sources = [Source("B", (0, 1, 2)), Source("unknown", (1,), clicks_a_minute=20), Source("noise", (4,), None)]
    ana = Analyst(make_survey(tmp_path, {0: sources, 1: [Source("E", (0,), "beaked")]}))
    ana.minute(minute_us(0, 2), "dolphin")
    ana.cluster(minute_us(0), 0, "B", "noise")
    ana.cluster(minute_us(0), 2, "noise", "E")
    assert ana.detections() == {
        (1, "dolphin"): (20, 0),
        (2, "dolphin"): (50, 50),
        (4, "beaked"): (50, 0),
        (5, "beaked"): (50, 0),
    }


def test_a_confirmation_survives_relabelling(tmp_path):
    ana = Analyst(make_survey(tmp_path, {0: [Source("B"), Source("unknown"), Source("unknown"), Source("B")]}))
    for node, label in enumerate(("B", "unknown", "unknown")):
        ana.cluster(minute_us(0), node, label, label, sample=WHOLE)
    for node, label in enumerate(("E", "E", "noise", "E")):
        ana.relabel(minute_us(0), node, label)
    assert ana.labels() == ["B", "E", "unknown", "E"]  # to confirm `unknown` says only that it is an animal
    assert [validated_count(ana.whole, each) for each in ana.whole.clusters()] == [50, 50, 50, 0]
    assert [(row["label"], row["wrong"], row["since_relabelled"]) for row in rate_rows(ana.whole)] == [
        ("B", 0, 1),
        ("unknown", 0, 2),
    ]


def test_a_bin_holds_several_missed_types(tmp_path):
    ana = Analyst(make_survey(tmp_path, {0: []}))
    for label in ("B", "E", "F"):
        ana.save("correction", start_us=minute_us(0), label=None, corrected=label)
    ana.save("correction", start_us=minute_us(0), label=None, corrected=None, removed="E")
    assert ana.labels() == ["B", "F"]


def test_rates_come_from_the_random_sample_alone(tmp_path):
    """Every fifth detection is false, and has few clicks."""
    false, true = Source(None, (0,), clicks_a_minute=5), Source(None, (1, 2, 3, 4))
    ana = Analyst(make_survey(tmp_path, {number: [false, true] for number in range(40)}))

    def check(queue, count, **more):
        items = queue.unchecked(ana.summary(), count)[0]
        found = ["dolphin" if item.start_us % (5 * MINUTE_US) else "noise" for item in items]
        for item, each in zip(items, found, strict=True):
            ana.minute(item.start_us, each, **more)
        return found.count("noise")

    assert check(Queue("detection", "uncertain"), 40) == 40
    assert rate_rows(ana.whole) == []
    wrong = check(Queue("detection", "random"), 30, sample=WHOLE) + check(
        Queue("detection", "random"), 30, sample=WHOLE
    )
    first_hour = {"start_us": minute_us(0), "end_us": minute_us(12)}
    check(Queue("detection", "random", **first_hour), 7, sample=WHOLE | first_hour)
    whole, part = rate_rows(ana.whole)
    assert (whole["checked"], whole["wrong"], whole["rate"], part["checked"]) == (60, wrong, wrong / 60, 7)
    assert 0 < whole["rate_low"] < 0.2 < whole["rate_high"] < 0.4


@pytest.mark.parametrize(("wrong", "checked"), [(0, 1), (0, 100), (3, 40), (40, 40)])
def test_intervals_are_exact(wrong, checked):
    assert exact_interval(wrong, checked) == pytest.approx(tuple(binomtest(wrong, checked).proportion_ci()))


def test_every_minute_is_as_likely_to_be_sampled():
    keys = minute_us(0) + MINUTE_US * np.arange(50)
    drawn = np.concatenate([np.argsort(random_ranks(keys, seed))[:10] for seed in range(2000)])
    assert np.abs(np.bincount(drawn) - 400).max() < 4 * np.sqrt(400 * 0.8)


def test_queues_hold_what_is_asked_for_in_a_repeatable_order(tmp_path):
    bins = {
        0: [Source("B", certainty=0.9), Source("unknown", (1,), "beaked"), Source("noise", (2,), None)],
        1: [Source("B", certainty=0.6), Source("unknown", (0, 1))],
    }
    summary = SummaryCache(make_survey(tmp_path, bins)).summary()

    def items(*given, **more):
        return [(item.start_us, item.which) for item in Queue(*given, **more).unchecked(summary, 99)[0]]

    assert items("cluster", "uncertain", label="B") == [(minute_us(1), 0), (minute_us(0), 0)]
    assert items("cluster", "time", label="unknown") == [(minute_us(0), 1), (minute_us(1), 1)]
    assert items("cluster", "time", "beaked", "unknown") == [(minute_us(0), 1)]
    assert items("detection", "time", "dolphin", start_us=minute_us(1)) == [(minute_us(1, 0), 0), (minute_us(1, 1), 0)]
    assert len(items("quiet", "random", "dolphin")) == 7
    assert items("quiet", "random", "nbhf") == []  # they could not have been heard
    every = items("quiet", "random")
    assert every != items("quiet", "random", seed=1) != sorted(every) == sorted(items("quiet", "random", seed=1))
    assert items("quiet", "random", "sperm") == [each for each in every if each[1] == GROUPS.index("sperm")]


def test_each_item_has_its_own_clicks_even_without_stored_audio(tmp_path):
    sources = [Source("unknown"), Source("unknown", group="beaked", clicks_a_minute=9), Source(None, (0,), None, 4)]
    whole = SummaryCache(make_survey(tmp_path, {0: sources})).summary().whole
    for kind, which, count in (("cluster", 0, 50), ("cluster", 1, 9), ("detection", 2, 9), ("quiet", 3, 4)):
        found = ItemEvidence(whole, Item(kind, minute_us(0), which))
        assert (len(found.own), len(found.clicks), found.clip.recorded) == (count, 63, False)
        assert np.isin(found.clip.click_times_us, found.own.time_us).all()
    assert ItemEvidence(whole, Item("quiet", minute_us(0, 1), 0)).clip is None
    with pytest.raises(InputError, match="no such quiet"):
        ItemEvidence(whole, Item("quiet", minute_us(0), 0))


def test_what_was_salvaged_from_a_damaged_store_can_be_checked_too(tmp_path):
    ana = Analyst(make_survey(tmp_path, {2: [Source("B")]}))
    assert ana.detections().keys() == {(10, "dolphin")}
    make_survey(tmp_path / SET_ASIDE / "0001" / SALVAGED, {0: [Source("B", (0, 1))]})
    assert len(ItemEvidence(ana.whole, Item("detection", minute_us(0), 0)).own) == 50
    ana.minute(minute_us(0), "noise")
    assert ana.detections().keys() == {(1, "dolphin"), (10, "dolphin")}


def test_checks_reach_the_tables_makara_and_the_report(tmp_path):
    ana = Analyst(make_survey(tmp_path / "store", {0: [Source("B", (0, 1, 2))]}))
    for minute, found in enumerate(("dolphin", "noise")):
        ana.minute(minute_us(0, minute), found, sample=WHOLE)

    def run(command, name, *options):
        result = CliRunner().invoke(clickwatch, [command, str(ana.folder), "--out", str(tmp_path / name), *options])
        assert result.exit_code == 0, result.output
        return (tmp_path / name).read_text()

    def rows(*options):
        return list(csv.DictReader(run("export", f"{options[1]}.csv", *options).splitlines()))

    (rate,) = rows("--table", "error_rates")
    assert (rate["group"], rate["checked"], rate["wrong"], float(rate["rate"])) == ("dolphin", "2", "1", 0.5)
    assert [row["author"] for row in rows("--table", "checks")] == ["Ana", "Ana"]
    assert {row["dpm"] for row in rows("--table", "daily") if row["group"] == "dolphin"} == {"2"}
    detected = [
        row for row in rows("--format", "makara", "--organization", "X") if row["detection_result_code"] == "DETECTED"
    ]
    assert [(row["detection_n_validated"], row["detection_n_total"]) for row in detected] == [("50", "100")]
    assert "1.3 % to 98.7 %" in run("report", "report.html")


def test_time_that_turns_out_to_have_been_masked_is_not_quiet(tmp_path):
    masked = {"topic": "masked", "start_us": minute_us(0), "end_us": minute_us(2), "groups": ["dolphin"]}
    append_events(make_survey(tmp_path, {0: [], 1: [], 2: []}), [masked])
    summary = SummaryCache(tmp_path).summary()
    assert [Queue("quiet", "random", group).unchecked(summary, 1)[2] for group in ("dolphin", "sperm")] == [5, 15]
    assert bin_states(summary).masked_s.tolist() == [300, 300, 0]
    assert bin_states(summary, group="sperm").masked_s.tolist() == [0, 0, 0]
    assert bin_states(summary, group="nbhf").masked_s.tolist() == [300, 300, 300]
