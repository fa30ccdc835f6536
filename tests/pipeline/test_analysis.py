import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwatch.pipeline.analysis import Analysis, interpreter, measurer
from clickwatch.pipeline.measurements import BinSummary, Clusters, Count, Detection, Tick, TrainSummary
from clickwatch.settings.load import load_settings
from clickwatch.types.library import Library, Template
from clickwatch.values.audio import Break
from clickwatch.values.nodes import Node
from clickwatch.values.output import Output
from clickwatch.values.packed_event import PackedEvent
from clickwatch.values.time import BIN_US, SECOND_US
from clickwatch.values.trains import MEMORY_US, SETTLE_US
from clickwatch_replay.simulate import START_US, Scene, named_scenes
from listening import as_block, calibrated, cut_at, detect, events_of, listen, on_topic, whole

RATE = 96_000


def at(seconds):
    return START_US + round(seconds * SECOND_US)


def sea(start_s, seconds, dolphins=0, **options):
    scene = Scene(seconds=seconds, rate=RATE, start_us=at(start_s), seed=round(start_s), **options)
    for _ in range(dolphins):
        scene.dolphin("E", level_db=140)
    return whole(scene)


def fields(events, topic, *names):
    return [tuple(event[name] for name in names) for event in on_topic(events, topic)]


@pytest.fixture(scope="module")
def crossing():
    """Eighty seconds over the edge of a bin."""
    scene = Scene(seconds=80, rate=RATE, start_us=at(250), seed=5)
    scene.dolphin("E", level_db=140, end_s=12)
    scene.dolphin("E", level_db=140, start_s=14, fade_every_s=9)
    scene.dolphin("B", level_db=137, start_s=47, ringing_s=0.002)
    scene.shrimp(per_s=3)
    block = whole(scene)
    return block, events_of([block])


def test_every_kind_of_event_comes(crossing):
    _, events = crossing
    assert {event["topic"].split(".")[0] for event in events} == {
        "clicks",
        "detection",
        "train",
        "animals",
        "bin",
        "type",
        "encounter",
    }
    assert fields(events, "bin", "start_us", "effort_s", "max_animals")[1] == (at(300), 30, 2)
    times = [time for event in on_topic(events, "clicks") for time in event["time_us"]]
    assert times == sorted(set(times))
    assert sum(event["click_count"] for event in on_topic(events, "bin")) == len(times)
    assert all(
        event["time_us"][0] // 200_000 == event["time_us"][-1] // 200_000 for event in on_topic(events, "clicks")
    )


@settings(max_examples=8)
@given(points=st.lists(st.integers(0, 80 * RATE), max_size=300))
def test_any_block_size_gives_the_same_events(crossing, points):
    block, events = crossing
    assert events_of(cut_at(block, points)) == events


def test_a_run_started_part_way_agrees_after_its_lead_in(crossing):
    block, events = crossing
    late = events_of([block.cut((50 - MEMORY_US // SECOND_US) * RATE - 12_347)])

    def second_bin(events):
        """The id of a train is the time of its first click, which the late run has not heard."""
        return [
            {**event, "id": None}
            for event in events
            if event["topic"] != "encounter" and (event.get("start_us") or event["time_us"][0]) >= at(300)
        ]

    assert len(second_bin(events)) > 100
    assert second_bin(late) == second_bin(events)


def measured(block):
    stage = measurer(calibrated())
    return [each for item in listen([block]) for each in stage.take(item)] + list(stage.finish())


def plain(value):
    if isinstance(value, Node):
        return plain(list(vars(value).values()))
    if isinstance(value, TrainSummary):
        value = value._replace(id=None)  # its first click, which a late start has not heard
    if isinstance(value, list | tuple):
        return type(value), [plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def test_measuring_from_a_lead_in_gives_the_same_values(crossing):
    block, _ = crossing
    first_bin_closed = Tick(at(300) + SETTLE_US, listening=True)
    streams = measured(block), measured(block.cut((50 - MEMORY_US // SECOND_US) * RATE))
    early, late = (stream[list(map(plain, stream)).index(plain(first_bin_closed)) :] for stream in streams)
    assert set(map(type, late)) == {Tick, PackedEvent, Count, Detection, TrainSummary, BinSummary, Clusters}
    assert {each.final for each in late if isinstance(each, Clusters)} == {False, True}
    assert plain(late) == plain(early)


def test_small_pickled_measurements_are_all_that_the_second_half_needs(crossing):
    block, events = crossing
    sent = pickle.dumps([each for each in measured(block) if not isinstance(each, PackedEvent)])
    assert len(sent) < len(pickle.dumps(detect([block]))) / 10
    stage, output = interpreter(calibrated()), Output()
    stage.take(pickle.loads(sent), output)
    assert output.events + stage.finish(block.end_us) == [event for event in events if event["topic"] != "clicks"]


@pytest.mark.parametrize("crash_s", [5.3, 49.9, 52, 54.1, 61])
def test_restoring_from_a_checkpoint_carries_on_exactly(crossing, crash_s):
    block, events = crossing
    heard = listen(cut_at(block, range(0, len(block), RATE // 10)))
    first, second = Analysis(calibrated()), Analysis(calibrated())
    for stretch in heard[: round(crash_s * 10)]:
        first.take(stretch)
    stored = first.drain()
    second.restore(stored.checkpoint, [old for old in stored.heard if old.end_us > stored.checkpoint.needs_from_us])
    for stretch in heard:
        second.take(stretch)
    second.finish()
    assert stored.events + second.drain().events == events


def test_silence_gives_a_bin_and_a_break_gives_a_gap():
    events = events_of([sea(10, 5), sea(100, 5), sea(905, 2)])
    assert fields(events, "bin", "start_us", "effort_s", "click_count") == [(at(0), 10, 0), (at(900), 2, 0)]
    assert fields(events, "gap", "start_us", "end_us", "final") == [
        (at(15), None, False),
        (at(15), at(100), True),
        (at(105), None, False),
        (at(105), at(905), True),
    ]
    assert {event["topic"] for event in events} == {"bin", "gap"}


def test_audio_that_is_all_zeros_is_a_gap_and_never_a_quiet_bin():
    events = events_of([as_block(np.zeros(3 * RATE, np.int16), RATE)])
    assert [event["topic"] for event in events] == ["gap", "gap"]
    assert fields(events, "gap", "start_us", "end_us", "cause")[1] == (at(0), at(3), "dead input")


def test_overlapping_audio_counts_once(crossing):
    block, events = crossing
    again = events_of([block.cut(0, 8 * RATE + 777), block.cut(5 * RATE)])
    assert fields(again, "bin", "effort_s", "click_count") == fields(events, "bin", "effort_s", "click_count")
    assert not on_topic(again, "gap")


def test_a_change_of_rate_is_no_gap():
    events = events_of([sea(0, 2), whole(Scene(seconds=2, rate=200_000, start_us=at(2)))])
    assert [(event["topic"], event["effort_s"]) for event in events] == [("bin", 4)]


@pytest.mark.parametrize("is_calibrated", [True, False])
def test_loud_noise_is_masked_time(is_calibrated):
    block = sea(0, 10, noise_db=lambda seconds: np.where(seconds < 6, 85, 112))
    (event,) = on_topic(events_of([block], calibrated() if is_calibrated else load_settings()), "bin")
    assert event["masked_s"] == pytest.approx(4, abs=1)
    assert event["level_reference"] == ("dB re 1 uPa" if is_calibrated else "dBFS")
    assert event["reference_count"] == (0 if is_calibrated else None)


@pytest.mark.parametrize("even", [True, False])
def test_a_storm_of_impulses_is_counted_and_masks(even):
    rng = np.random.default_rng(0)
    samples = rng.normal(0, 1e-4, 400_000).astype(np.float32)
    starts = np.arange(10, 399_990, 20) if even else rng.choice(399_990, 20_000)
    for offset, height in enumerate([0.01, -0.03, 0.02]):
        samples[starts + offset] += height
    (event,) = on_topic(events_of([as_block(samples)], load_settings()), "bin")
    assert event["masked_s"] == 2
    assert event["click_count"] + event["thinned_count"] == pytest.approx(20_000, rel=0.01 if even else 0.4)


def test_a_loud_ringing_buzz_is_no_storm():
    scene = Scene(seconds=12, seed=3)
    scene.dolphin("C", level_db=160, ringing_s=0.002, buzz_every_s=4, echo_s=0.003)
    (event,) = on_topic(events_of([whole(scene)]), "bin")
    assert event["thinned_count"] == 0


def test_the_ship_is_not_counted_as_an_animal():
    (scene,) = named_scenes("survey")
    events = events_of(scene.blocks(), calibrated("array.spacing_m=2.12"))
    assert max(event["count"] for event in on_topic(events, "animals")) == 2


def test_a_type_marked_as_noise_is_not_counted():
    analysis = Analysis(calibrated())
    for item in listen([sea(0, 20, 1)]):
        analysis.take(item)
    analysis.finish()
    false_source = Template("pump", tuple(analysis.drain().nodes), noise=True)
    analysis = Analysis(calibrated(), Library((false_source,)))
    for item in listen([sea(0, 20, 1)]):
        analysis.take(item)
    analysis.finish()
    events = analysis.drain().events
    assert {event["label"] for event in on_topic(events, "train")} == {"noise"}
    assert fields(events, "bin", "max_animals") == [(0,)]


def test_an_encounter_closes_after_its_quiet_time():
    scene = Scene(seconds=66, rate=RATE)
    dolphin = scene.dolphin("E", level_db=140, start_s=2, end_s=8)
    opened, closed = on_topic(events_of([whole(scene)], calibrated("bins.encounter_gap_s=30")), "encounter")
    assert (opened["final"], opened["end_us"]) == (False, None)
    assert (closed["final"], closed["truncated"], closed["max_animals"]) == (True, False, 1)
    assert [closed["start_us"], closed["end_us"]] == pytest.approx(dolphin.times_us[[0, -1]], abs=200_000)


def test_an_encounter_spans_a_duty_cycle_and_is_truncated_by_a_long_gap():
    events = events_of([sea(0, 5, 1), sea(600, 5, 1), sea(3_600, 5, 1)])
    closed = [event for event in on_topic(events, "encounter") if event["final"]]
    assert [(event["start_us"] // BIN_US, event["end_us"] // BIN_US, event["truncated"]) for event in closed] == [
        (at(0) // BIN_US, at(600) // BIN_US, True),
        (at(3_600) // BIN_US, at(3_600) // BIN_US, True),
    ]


def test_while_the_input_is_down_the_bin_still_closes():
    analysis = Analysis(calibrated())
    for item in [*listen([sea(0, 3)]), Break("unplugged")]:
        analysis.take(item)
    analysis.wait(at(299))
    assert fields(analysis.drain().events, "", "topic", "cause") == [("gap", "unplugged")]
    analysis.wait(at(301))
    assert fields(analysis.drain().events, "", "topic", "effort_s") == [("bin", 3)]


def test_after_a_clean_stop_the_rest_of_the_bin_is_kept_apart():
    first, second = Analysis(calibrated()), Analysis(calibrated())
    for item in listen([sea(0, 4, 1)]):
        first.take(item)
    first.finish()
    stored = first.drain()
    second.restore(stored.checkpoint, stored.heard)
    for item in listen([sea(20, 3)]):
        second.take(item)
    second.finish()
    events = second.drain().events
    assert [event["topic"] for event in events] == ["gap", "gap", "bin"]
    assert fields(events, "bin", "start_us", "end_us", "effort_s", "click_count") == [(at(4), at(300), 3, 0)]
