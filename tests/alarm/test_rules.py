"""The alarm's steps, from made-up events and listening."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clickwatch.alarm.alarms import Alarms
from clickwatch.alarm.hearing import Stretch
from clickwatch.settings.alarm import AlarmSettings
from clickwatch.values.clicks import GROUPS
from made_deployment import type_event
from stations import at


class Sea:
    def __init__(self, **settings):
        self.alarms, self.now_s, self.events = Alarms(AlarmSettings(**settings)), 0, []

    def listen(self, seconds, deaf_to=()):
        for self.now_s in range(self.now_s + 1, self.now_s + seconds + 1):  # noqa: B020
            audible_s = {group: float(group not in deaf_to) for group in GROUPS}
            self.alarms.listen(Stretch(at(self.now_s - 1), at(self.now_s), audible_s, dict.fromkeys(deaf_to, "noise")))
        return self

    def skip(self, seconds):
        self.alarms.take({"topic": "gap", "cause": "unplugged"})
        self.now_s += seconds
        return self

    def detect(self, group="dolphin", last_s=None, final=False, retracted=False):
        time_us = at(self.now_s if last_s is None else last_s)
        span = {"start_us": time_us, "end_us": time_us}
        self.alarms.take({"topic": "detection", "group": group, "final": final, "retracted": retracted, **span})
        return self

    def acknowledge(self, raised_s):
        self.alarms.take({"topic": "acknowledgement", "time_us": at(self.now_s), "raised_us": at(raised_s)})
        return self

    @property
    def steps(self):
        self.events += self.alarms.drain()
        return [((step["time_us"] - at(0)) / 1e6, step["state"], step["subject"]) for step in self.events]


def test_it_rises_at_once_and_clears_twenty_minutes_after_the_last_click():
    sea = Sea().listen(10).detect().listen(5).acknowledge(10).listen(49).detect(last_s=40, final=True).listen(1_300)
    assert sea.steps == [(10, "raised", "dolphin"), (15, "acknowledged", "dolphin"), (1_240, "cleared", "dolphin")]
    assert [step["all_clear"] for step in sea.events] == [False, False, True]


def test_there_is_no_all_clear_while_another_group_stands():
    sea = Sea().listen(10).detect().listen(100).detect("sperm").listen(1_300)
    assert sea.steps[2:] == [(1_210, "cleared", "dolphin"), (1_310, "cleared", "sperm")]
    assert [step["all_clear"] for step in sea.events[2:]] == [False, True]


def test_a_short_deafness_pauses_the_countdown():
    sea = Sea().listen(10).detect().listen(100).skip(4).listen(100).listen(30, deaf_to=["dolphin"])
    assert [(each["clear_in_s"], each["paused"]) for each in sea.alarms.state(0)["standing"]] == [(1_000, True)]
    assert sea.listen(1_100, deaf_to=["nbhf"]).steps[1:] == [(1_244, "cleared", "dolphin")]


def test_a_long_deafness_to_its_group_starts_the_countdown_again():
    sea = Sea().listen(10).detect().listen(1_190).listen(100, deaf_to=["dolphin"]).listen(1_300)
    assert sea.steps[1:] == [(2_500, "cleared", "dolphin")]


def test_losing_the_input_is_an_alarm_and_never_an_all_clear():
    sea = Sea().listen(10).detect().listen(1_190).skip(3_600).listen(1_300)
    assert sea.steps[1:] == [(1_210, "raised", "input"), (4_804, "cleared", "input"), (6_004, "cleared", "dolphin")]
    assert (sea.events[1]["cause"], sea.events[1]["since_us"]) == ("unplugged", at(1_200))
    assert not sea.events[2]["all_clear"]


def test_audio_that_is_useless_or_mostly_missing_is_lost_input_too():
    masked, stuttering = Sea(groups=["nbhf"]).listen(70, deaf_to=["nbhf"]), Sea()
    for _ in range(5):
        stuttering.listen(1).skip(8)
    assert [step[1:] for step in masked.steps] == [step[1:] for step in stuttering.steps] == [("raised", "input")]
    assert masked.events[0]["cause"] == "noise"
    assert Sea().listen(600, deaf_to=["nbhf"]).steps == []


def test_only_an_alarm_with_nothing_else_behind_it_is_withdrawn():
    sea = Sea().listen(10).detect().listen(54).detect(last_s=10, retracted=True)
    assert sea.steps == [(10, "raised", "dolphin"), (64, "withdrawn", "dolphin")]
    sea = Sea().listen(10).detect().listen(52).detect().listen(2).detect(last_s=10, retracted=True)
    sea.listen(60).detect(last_s=62, final=True).detect().listen(60).detect(last_s=124, retracted=True)
    assert sea.steps == [(10, "raised", "dolphin")]


def test_animals_that_return_raise_it_again_and_the_old_acknowledgement_does_not_count():
    sea = Sea().listen(10).detect().acknowledge(10).listen(60).detect().listen(220).detect().acknowledge(10)
    assert [step[:2] for step in sea.steps] == [(10, "raised"), (10, "acknowledged"), (290, "raised")]
    assert sea.alarms.awaits_acknowledgement


def test_rules_may_be_written_without_brackets():
    written = AlarmSettings(groups="beaked, sperm", types="B", command="horn --say 'all stop'")
    assert written == AlarmSettings(groups=["beaked", "sperm"], types=["B"], command=["horn", "--say", "all stop"])


def test_rules_narrow_it():
    sea = Sea(groups=["beaked"], types=["B"]).listen(10).detect().detect("beaked")
    for label in "EB":
        sea.alarms.take(type_event(at(0), label, group="dolphin", final=False, retracted=False))
    sea.listen(114).detect(last_s=100, final=True).listen(180)
    sea.alarms.take(type_event(at(0), "B", group="dolphin", retracted=False))
    steps = [(10, "raised", "beaked"), (10, "raised", "B"), (1_210, "cleared", "beaked"), (1_300, "cleared", "B")]
    assert sea.listen(1_100).steps == steps
    assert Sea(types=["B"]).listen(10).detect().steps == []


@given(st.lists(st.tuples(st.sampled_from(["hear", "hear", "mask", "skip", "click"]), st.integers(1, 90)), max_size=30))
def test_every_all_clear_follows_enough_quiet_that_could_be_heard(script):
    sea, clicks_s, audible_s = Sea(quiet_s=100).listen(1), [], []
    for action, seconds in [*script, ("hear", 200)]:
        if action == "click":  # told late, as final detections are
            clicks_s.append(max(0, sea.now_s - seconds % 60))
            sea.detect(last_s=clicks_s[-1], final=True)
        elif action == "skip":
            sea.skip(seconds)
        else:
            audible_s += range(sea.now_s, sea.now_s + seconds) if action == "hear" else []
            known = len(sea.steps)
            sea.listen(seconds, deaf_to=GROUPS if action == "mask" else ())
            for time_s in (step[0] for step in sea.steps[known:] if step[1:] == ("cleared", "dolphin")):
                assert sum(max(clicks_s) <= second < time_s for second in audible_s) >= 100
    assert sea.alarms.state(0)["standing"] == []


@pytest.mark.parametrize("acknowledged", [False, True])
def test_a_restart_keeps_the_alarm_and_counts_quiet_from_zero(acknowledged):
    before = Sea().listen(10).detect().acknowledge(10 if acknowledged else 0).listen(900)
    after, last_step = Sea(), before.steps and before.events[-1]
    assert after.alarms.restore(before.events, [], at(910)) == [last_step]
    assert after.alarms.awaits_acknowledgement != acknowledged
    after.now_s = 912
    assert after.listen(1_300).steps == [(2_112, "cleared", "dolphin")]


def test_a_clock_that_was_years_ahead_does_not_hold_the_alarm():
    sea = Sea().listen(10).skip(10**8).listen(20).detect().skip(-(10**8)).listen(1_300)
    assert sea.steps[-1] == (1_230, "cleared", "dolphin")


def test_groups_that_cannot_be_heard_are_named():
    assert Sea().listen(5, deaf_to=["nbhf"]).alarms.state(0)["inaudible"] == {"nbhf": "noise"}
