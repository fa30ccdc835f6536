from clickwatch.values.time import BIN_US, SECOND_US
from clickwatch.web.colours import TypeColours
from clickwatch.web.now import Now
from made_deployment import START_US, bin_event, type_event


def at(now, seconds):
    now.take({"topic": "status", "heard_until_us": START_US + seconds * SECOND_US})
    return now.summary()


def test_a_type_stands_until_the_next_bin_has_had_time_to_name_it():
    now = Now()
    for label in ("noise", "B", "E"):
        now.take(type_event(START_US, label))
    now.take(type_event(START_US + BIN_US, "E", final=False))
    assert at(now, 330)["heard"] == ["B", "E", "noise"]
    assert at(now, 400)["heard"] == ["E"]
    now.take(type_event(START_US + BIN_US, "E", final=False, retracted=True))
    assert at(now, 400)["heard"] == []


def test_a_count_lapses_and_masking_is_told():
    now = Now()
    now.take(
        {"topic": "animals", "start_us": START_US, "end_us": START_US + 3 * SECOND_US, "count": 2, "at_least": False}
    )
    assert at(now, 8)["animals"]["count"] == 2
    now.take(bin_event(START_US, masked_s=200))
    assert (at(now, 304)["animals"], at(now, 304)["masked"]) == (None, True)


def test_effort_entered_after_the_fact_does_not_replace_the_latest():
    now = Now()
    now.take({"topic": "effort", "topic_seq": 1, "time_us": 2, "on": True})
    now.take({"topic": "effort", "topic_seq": 2, "time_us": 1, "on": False})
    assert now.summary()["effort"]["on"]


def test_a_page_gets_each_click_once_and_only_the_last_minute():
    now = Now()
    for second in range(200):
        clicks = {"time_us": [second * SECOND_US], "level_db": [130], "bearing_deg": [None]}
        now.take({"topic": "clicks", "seq": None, **clicks})
    number, events = now.trace_after(0)
    assert len(events) == 65
    assert now.trace_after(number - 2) == (number, events[-2:])
    assert now.trace_after(number) == (number, [])


def test_only_what_is_clicking_now_is_named():
    def clicking(seconds, label=None, **groups):
        end_us = START_US + seconds * SECOND_US
        if label:
            now.take({"topic": "train", "group": "dolphin", "label": label, "end_us": end_us})
        now.take({"topic": "animals", "end_us": end_us, "count": sum(groups.values()), "groups": groups})
        return [each["label"] or each["group"] for each in at(now, seconds + 4)["clicking"]]

    now = Now()
    assert clicking(3, dolphin=1) == ["dolphin"]
    assert clicking(15, "T1", dolphin=1, sperm=1) == ["T1", "sperm"]
    assert clicking(20, "T3", dolphin=2) == ["T1", "T3"]
    assert clicking(23, dolphin=1) == ["T3"]
    now.take(type_event(START_US, "T1"))
    assert clicking(200, dolphin=2) == ["dolphin"]
    now.take({"topic": "detection", "group": "nbhf", "end_us": START_US + 250 * SECOND_US})
    assert at(now, 252)["clicking"] == [{"group": "nbhf", "label": None}]
    assert at(now, 270)["clicking"] == []


def test_a_type_keeps_its_colour_whatever_is_heard_later_or_elsewhere():
    colours, labels = TypeColours(), ["T3", "T1", "Gg", "auto-1", "Dd", "B", "Zc"]
    given = [colours.of(labels[:count]) for count in range(1, 8)]
    assert all(each.items() <= given[-1].items() for each in given)
    assert len(set(given[-1].values())) == 7
    assert TypeColours().of(["T1", "T2", "T3"]).items() >= given[1].items()
