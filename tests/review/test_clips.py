"""Every cluster and every detection has a clip of its own."""

import io

import numpy as np
import pytest
import soundfile

from clickwatch.detect.listener import Listener
from clickwatch.results.evidence import ItemEvidence
from clickwatch.results.queue import Item
from clickwatch.results.summary import SummaryCache
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.store.evidence import Evidence
from clickwatch.store.writer import StoreWriter
from clickwatch.values.clicks import GROUPS
from clickwatch.values.nodes import Node
from clickwatch.values.output import Output
from clickwatch.web.evidence import sound
from clickwatch_replay.simulate import Scene


@pytest.mark.parametrize("block_s", [0.1, 7])
def test_two_unknown_clusters_and_each_detection_get_their_own_audio(tmp_path, block_s):
    scene = Scene(seconds=70, rate=96_000)
    sources = {"dolphin": scene.dolphin("B", level_db=150), "beaked": scene.dolphin("E", start_s=13, end_s=16)}
    evidence, listener, found = Evidence(clip_s=1), Listener(Settings()), {group: [] for group in sources}
    for block in scene.blocks(block_s):
        evidence.add_audio(block)
        for heard in listener.feed(block):
            for group, source in sources.items():
                own = np.abs(heard.clicks.time_us[:, None] - source.times_us).min(axis=1) < 100
                heard.clicks.table["group"][own] = 1 + GROUPS.index(group)
                found[group] += heard.clicks.time_us[own].tolist()
            evidence.add_heard(heard)
    times = {group: np.array(each) for group, each in found.items()}
    nodes = [
        Node(scene.start_us, len(each), 0, 0, np.empty(0), None, "unknown", None, {}, each) for each in times.values()
    ]
    second_minute = times["dolphin"] >= scene.start_us + 60e6
    minutes = {
        "dolphin/minute 0": times["dolphin"][~second_minute],
        "dolphin/minute 1": times["dolphin"][second_minute],
        "beaked/minute 0": times["beaked"],
    }
    events = [
        {"topic": "detection", "group": key.split("/")[0], "start_us": own[0], "end_us": own[-1], "final": True}
        for key, own in ((key, times_us.tolist()) for key, times_us in minutes.items())
    ]
    with StoreWriter(tmp_path, Settings()) as store:
        store.write(Output(), evidence.clips(nodes, scene.start_us + 300_000_000, events))

    owners = minutes | {"unknown": times["dolphin"], "unknown/cluster 1": times["beaked"]}
    assert store.reader.clip_index() == [(scene.start_us, "unknown")]
    clips = {key: store.reader.clip(bin_us, key) for bin_us, key in store.reader.clip_keys()}
    assert clips.keys() == owners.keys()
    assert clips["unknown"].start_us != clips["unknown/cluster 1"].start_us
    samples = scene.samples()[:, 0]
    for key, clip in clips.items():
        first, length = round((clip.start_us - scene.start_us) * 0.096), 48_000 if key in minutes else 96_000
        assert np.array_equal(clip.samples, samples[first : first + length])
        assert len(clip.click_times_us) >= 2
        assert np.isin(clip.click_times_us, owners[key]).all()
        assert clip.start_us <= clip.click_times_us[0] <= clip.click_times_us[-1] < clip.start_us + length / 0.096


def test_a_station_keeps_audio_of_each_detection_in_its_own_band(tmp_path):
    scene = Scene(12, 384_000)
    sources = {"nbhf": scene.porpoise(end_s=5), "dolphin": scene.dolphin("B", start_s=6, level_db=145)}
    with Station(Settings(), tmp_path) as station:
        for block in scene.blocks():
            station.feed(block)
        station.finish()
    summary = SummaryCache(tmp_path).summary()
    for group, source in sources.items():
        item = Item("detection", scene.start_us, GROUPS.index(group))
        clip = ItemEvidence(summary.whole, item).clip
        assert (clip.recorded, clip.key) == (True, f"{group}/minute 0")
        assert np.abs(clip.click_times_us[:, None] - source.times_us).min(axis=1).max() < 100
        samples, rate = soundfile.read(io.BytesIO(sound(summary, *item, slowed=True)))
        pitch_hz, slowing = np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples), len(samples) / rate / 0.5
        assert 2_000 < pitch_hz < 5_000
        assert (pitch_hz * slowing > 110_000) == (group == "nbhf")
