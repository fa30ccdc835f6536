"""Noise waits for its commit, and animals do not."""

from clickwatch.service.commits import BULKY_CLICKS, BURST_COMMITS, NOISE_S
from clickwatch.service.station import Station
from clickwatch_replay.simulate import Scene
from stations import Clock, at, settings


def test_a_reef_is_synced_rarely_and_a_dolphin_on_it_at_once(tmp_path, monkeypatch):
    scene, clock, commits = Scene(seconds=100, rate=96_000), Clock(), []
    scene.shrimp(per_s=30)
    scene.dolphin("B", start_s=85, level_db=142)
    with Station(settings(), tmp_path, live=True, alarm=True, clock=clock) as station:
        write, gather, made_s = station.store.write, station._commits.add, {}

        def noting_commits(output, *rest):
            commits.append((clock.now_s, {event["topic"] for event in output.events}))
            return write(output, *rest)

        def noting_events(output, clips):
            for event in output.events:
                made_s.setdefault(event["topic"], clock.now_s)
            gather(output, clips)

        monkeypatch.setattr(station.store, "write", noting_commits)
        monkeypatch.setattr(station._commits, "add", noting_events)
        for block in scene.blocks(0.1):
            clock.now_s = (block.end_us - at(0)) / 1e6
            station.feed(block)

    def between(start_s, end_s):
        return sum(start_s <= at_s < end_s for at_s, _ in commits)

    assert between(0, 5) >= 20  # the first clicks after a silence might be an animal's
    assert between(0, 20) <= BURST_COMMITS + 3
    assert between(20, 80) <= 60 / NOISE_S + 1
    for topic in ("detection", "alarm"):
        assert next(at_s for at_s, topics in commits if topic in topics) == made_s[topic] < 95
    assert between(95, 100) >= 20


def test_a_replay_stores_a_bin_of_many_clicks_as_it_closes_however_little_time_has_passed(tmp_path):
    scene = Scene(seconds=400, rate=96_000)
    scene.shrimp(per_s=100)
    with Station(settings(), tmp_path, clock=Clock()) as station:
        for block in scene.blocks(10):
            station.feed(block)
        (stored,) = station.reader.events("bin")
    assert stored["click_count"] >= BULKY_CLICKS
