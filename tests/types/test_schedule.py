import numpy as np
import pytest

from clickwatch.settings.types import TypeSettings
from clickwatch.types.clusterer import AMPLE_CLICKS, GROWTH, Clusterer, Evidence, Schedule
from clickwatch.types.summary import Cluster
from clickwatch.values.nodes import Node
from clickwatch.values.time import SECOND_US
from clickwatch.values.trains import Train
from made_clicks import START_US, made

DOLPHINS = [{"group": "dolphin"}]


def clustered(group, detections, click_count=100):
    schedule, node = Schedule(0), Node(0, 100, 10_000, 90_000, np.zeros(200), 0.1, "unknown", None, group=group)
    assert schedule.is_due(click_count, Evidence(detections=detections))
    schedule.note(click_count, [Cluster(node, [])])
    return schedule


@pytest.mark.parametrize(("group", "detections", "grows"), [("dolphin", DOLPHINS, True), (None, [], False)])
def test_growth_brings_a_clustering_unless_all_is_noise(group, detections, grows):
    schedule = clustered(group, detections)
    assert schedule.is_due(GROWTH * 100, Evidence(detections=detections)) == grows
    assert schedule.is_due(GROWTH * 100, Evidence(detections=[*detections, {"group": "sperm"}]))


def test_growth_brings_no_clustering_after_one_of_ample_clicks():
    schedule = clustered("dolphin", DOLPHINS, AMPLE_CLICKS)
    assert not schedule.is_due(GROWTH * AMPLE_CLICKS, Evidence([], DOLPHINS))


@pytest.mark.parametrize(
    ("ici_s", "seconds", "due"),
    [(0.1, (0, 10), False), (0.04, (0, 3), False), (0.04, (0, 10), True), (0.04, (12, 15), True)],
)
def test_among_ample_clicks_only_a_lasting_new_pace_brings_a_clustering(ici_s, seconds, due):
    train = Train(0, made(np.arange(*seconds, ici_s)), ici_s, group="dolphin")
    schedule = clustered("dolphin", DOLPHINS, AMPLE_CLICKS)
    assert schedule.is_due(2 * AMPLE_CLICKS, Evidence([train], DOLPHINS)) == due


def test_in_a_large_school_clicks_at_a_new_pace_add_up_until_they_bring_a_clustering():
    schedule, evidence, due = clustered("dolphin", DOLPHINS, AMPLE_CLICKS), Evidence([], DOLPHINS), []
    for start_s in (0, 15):
        evidence.trains.append(Train(0, made(start_s + np.arange(0, 6, 0.04)), 0.04, group="dolphin"))
        due.append(schedule.is_due(40_000, evidence))
    assert due == [False, True]


def test_clicks_after_a_provisional_detection_was_sent_are_not_noise():
    clicks = made(0.1 * np.arange(200))
    clicks.table["group"] = 1
    detection = {"group": "dolphin", "start_us": START_US, "end_us": START_US + SECOND_US, "final": False}
    (cluster,) = Clusterer(TypeSettings()).provisional(START_US, lambda: clicks, 200, Evidence([], [detection]))
    assert (cluster.node.group, cluster.node.click_count) == ("dolphin", 200)
