import numpy as np
import pytest

from clickwatch.settings.types import TypeSettings
from clickwatch.types.clusterer import GROWTH, Clusterer, Evidence, Schedule
from clickwatch.types.summary import Cluster
from clickwatch.values.nodes import Node
from clickwatch.values.time import SECOND_US
from made_clicks import START_US, made

DOLPHINS = [{"group": "dolphin"}]


def clustered(group, detections):
    schedule, node = Schedule(0), Node(0, 100, 10_000, 90_000, np.zeros(200), 0.1, "unknown", None, group=group)
    assert schedule.is_due(100, Evidence(detections=detections))
    schedule.note(100, [Cluster(node, [])])
    return schedule


@pytest.mark.parametrize(("group", "detections", "grows"), [("dolphin", DOLPHINS, True), (None, [], False)])
def test_growth_brings_a_clustering_unless_all_is_noise(group, detections, grows):
    schedule = clustered(group, detections)
    assert schedule.is_due(GROWTH * 100, Evidence(detections=detections)) == grows
    assert schedule.is_due(GROWTH * 100, Evidence(detections=[*detections, {"group": "sperm"}]))


def test_clicks_after_a_provisional_detection_was_sent_are_not_noise():
    clicks = made(0.1 * np.arange(200))
    clicks.table["group"] = 1
    detection = {"group": "dolphin", "start_us": START_US, "end_us": START_US + SECOND_US, "final": False}
    (cluster,) = Clusterer(TypeSettings()).provisional(START_US, lambda: clicks, 200, Evidence([], [detection]))
    assert (cluster.node.group, cluster.node.click_count) == ("dolphin", 200)
