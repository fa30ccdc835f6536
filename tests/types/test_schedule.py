import numpy as np
import pytest

from clickwatch.types.clusterer import GROWTH, SETTLED_CLICKS, Evidence, Schedule
from clickwatch.types.summary import Cluster
from clickwatch.values.nodes import Node

DOLPHINS = [{"group": "dolphin"}]


@pytest.mark.parametrize(
    ("group", "count", "detections", "grows"),
    [("dolphin", 100, DOLPHINS, True), ("dolphin", SETTLED_CLICKS, DOLPHINS, False), (None, 100, [], False)],
)
def test_growth_alone_brings_a_clustering_only_while_animals_have_few_clicks(group, count, detections, grows):
    schedule, node = Schedule(0), Node(0, count, 10_000, 90_000, np.zeros(200), 0.1, "unknown", None, group=group)
    assert schedule.is_due(count, Evidence(detections=detections))
    schedule.note(count, [Cluster(node, [])])
    assert schedule.is_due(GROWTH * count, Evidence(detections=detections)) == grows
    assert schedule.is_due(GROWTH * count, Evidence(detections=[*detections, {"group": "sperm"}]))
