import pickle
from itertools import pairwise

import numpy as np
import pytest

from clickwatch.pipeline.click_events import GRID_US, ClickQueue
from clickwatch.store.numbers import Numbers
from clickwatch.values.clicks import CLICK, Clicks
from clickwatch.values.events import EVENT_VERSION
from clickwatch_replay.simulate import START_US


@pytest.mark.parametrize("unknown_share", [0, 0.3, 1])
def test_packed_cells_hold_every_click_however_they_were_added(unknown_share):
    rng, table = np.random.default_rng(0), np.zeros(400, CLICK)
    table["time_us"] = START_US + np.cumsum(rng.geometric(np.repeat([1e-5, 1e-3], 200)))
    table["level_db"], table["clipped"] = rng.uniform(-90, 200, 400), rng.random(400) < 0.5
    table["peak_hz"], table["bandwidth_hz"], table["duration_us"] = rng.uniform(0, [5e5, 5e5, 5e3], (400, 3)).T
    table["bearing_deg"] = np.where(rng.random(400) < unknown_share, np.nan, rng.uniform(0, 180, 400))
    clicks, queue, events = Clicks(table, np.zeros((400, 1), np.uint8), np.zeros((400, 0), np.int8)), ClickQueue(), []
    for first, stop in pairwise([0, 1, 2, 150, 230, 231, 400]):
        queue.add(clicks[first:stop])
        events += queue.events(int(clicks.time_us[stop - 1]))
    events += queue.events(2 * START_US)

    sent = [packed.unpack() for packed in Numbers().assign(pickle.loads(pickle.dumps(events)), "here")]
    assert sent[0] == {"seq": 1, "topic_seq": 1, "station": "here", "version": EVENT_VERSION, **events[0]}
    cells = [{time_us // GRID_US for time_us in event["time_us"]} for event in sent]
    assert cells == [{cell} for cell in np.unique(clicks.time_us // GRID_US)]
    for name, decimals in {"time_us": 0, "peak_hz": 0, "duration_us": 0, "level_db": 2, "bearing_deg": 2}.items():
        expected = [None if np.isnan(value) else round(value, decimals) for value in table[name].tolist()]
        assert [value for event in sent for value in event[name]] == expected
    assert [value for event in sent for value in event["clipped"]] == table["clipped"].tolist()
    taken = [queue.take(int(time_us)) for time_us in (0, *clicks.time_us[[1, 1, 300]], 2 * START_US)]
    assert [each and len(each) for each in taken] == [None, 1, None, 299, 100]
