"""When alarms rise and clear. It is told what was heard and how time passes, and returns the steps that follow."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from clickwatch.alarm.hearing import NOTICED_S, InputWatch, Stretch
from clickwatch.settings.alarm import AlarmSettings
from clickwatch.values.clicks import GROUPS
from clickwatch.values.events import Event
from clickwatch.values.events.alarm import AlarmEvent, AlarmState, Kind, StandingAlarm, Step
from clickwatch.values.time import BIN_US, MINUTE_US, SEAM_US, SECOND_US, floor_to

FINAL_DUE_US = MINUTE_US + 10 * SECOND_US  # from a minute's start, by when its final detection gives its last click
INPUT: tuple[Kind, str] = ("input", "input")


@dataclass
class Alarm:
    kind: Kind
    subject: str
    since_us: int
    raised_us: int
    last_heard_us: int | None = None
    cause: str | None = None
    group: str | None = None  # which must be audible for quiet to count
    acknowledged: bool = False
    quiet_s: float = 0
    held_until_us: int = 0  # clicks may be going on that no event has yet told of
    stepped_us: int = 0
    confirmed: bool = False
    provisional: set[int] = field(default_factory=set)  # starts of the minutes or bins that could yet be retracted


class Alarms:
    def __init__(self, settings: AlarmSettings) -> None:
        self._settings = settings
        self._groups = tuple(settings.groups) or (() if settings.types else GROUPS)
        self._standing: dict[tuple[Kind, str], Alarm] = {}
        self._steps: list[AlarmEvent] = []
        self._last_click_us: dict[str | None, int] = {}  # by group
        self._named_in_us: dict[str, int] = {}  # the latest bin of each chosen type
        self._hearing = InputWatch(settings, GROUPS if settings.types else self._groups)
        self._gap_cause = "no audio"
        self.heard_until_us = 0

    def restore(self, steps: Iterable[Event], detections: Iterable[Event], heard_until_us: int) -> list[Event]:
        """From all stored steps and the latest detections. Quiet counts from zero. Returns each alarm's last step."""
        latest = {(step["kind"], step["subject"]): step for step in steps if self._note_step(step)}
        self.heard_until_us = self._hearing.audible_until_us = heard_until_us
        self._hearing.loss = float(INPUT in self._standing)
        for event in detections:
            if alarm := self._standing.get(("group", event["group"])):
                alarm.last_heard_us = max(alarm.last_heard_us or 0, event["end_us"])
        return [latest[key] for key in self._standing]

    def restate(self) -> None:
        """Give again the steps that led to the standing alarms, for a store that lacks them."""
        for alarm in self._standing.values():
            stepped_us, alarm.stepped_us = alarm.stepped_us, 0
            self._step(alarm, "raised", alarm.raised_us)
            if alarm.acknowledged:
                self._step(alarm, "acknowledged", stepped_us)

    def drain(self) -> list[AlarmEvent]:
        steps, self._steps = self._steps, []
        return steps

    @property
    def awaits_acknowledgement(self) -> bool:
        return not all(alarm.acknowledged for alarm in self._standing.values())

    def state(self, silent_s: float) -> AlarmState:
        settings = self._settings
        standing = [
            StandingAlarm(
                kind=alarm.kind,
                subject=alarm.subject,
                since_us=alarm.since_us,
                raised_us=alarm.raised_us,
                last_heard_us=alarm.last_heard_us,
                cause=alarm.cause,
                acknowledged=alarm.acknowledged,
                clear_in_s=None if alarm.kind == "input" else round(max(0, settings.quiet_s - alarm.quiet_s), 1),
                paused=INPUT in self._standing or max(self._hearing.deaf_s(alarm.group), silent_s) > NOTICED_S,
            )
            for alarm in self._standing.values()
        ]
        return AlarmState(
            groups=list(self._groups),
            types=settings.types,
            quiet_s=settings.quiet_s,
            standing=standing,
            inaudible=self._hearing.inaudible,
        )

    def take(self, event: Event) -> None:
        """Any of the pipeline's events, or an acknowledgement."""
        topic = event["topic"]
        if topic == "detection":
            self._take_detection(event)
        elif topic == "animals" and event["count"]:  # keeps the countdown still between a minute's two detections
            for alarm in self._standing.values():
                is_counted = not event.get("groups") or alarm.group in event["groups"]
                if is_counted and alarm.provisional and event["end_us"] < alarm.held_until_us:
                    self._note_click(alarm, event["end_us"])
        elif topic == "train" and event["label"] in self._settings.types:
            self._hear("type", event["label"], event.get("group"), event["start_us"], event["end_us"]).confirmed = True
        elif topic.startswith("type.") and event["label"] in self._settings.types:
            self._take_type(event)
        elif topic == "gap":
            self._gap_cause = event["cause"]
        elif topic == "acknowledgement":
            for alarm in self._standing.values():
                if alarm.raised_us == event["raised_us"] and not alarm.acknowledged:
                    alarm.acknowledged = True
                    self._step(alarm, "acknowledged", event["time_us"])

    def listen(self, stretch: Stretch) -> None:
        """Only audio that was not heard before."""
        gap_us = stretch.start_us - self.heard_until_us if self.heard_until_us else 0
        if gap_us > SEAM_US:
            self.wait(gap_us / SECOND_US, self.heard_until_us + min(gap_us, _us(self._settings.no_audio_s)))
            self._hearing.skip(gap_us / SECOND_US)
        elif stretch.end_us <= self.heard_until_us:
            self._set_back(stretch.start_us)
        self.heard_until_us, self._gap_cause = stretch.end_us, "no audio"
        if not self._hearing.listen(stretch) and self._hearing.loss >= 1:
            self.lose_input(stretch.end_us, self._hearing.reason())
        for alarm in list(self._standing.values()):
            if alarm.kind != "input":
                self._count_quiet(alarm, stretch)
            elif not self._hearing.loss:
                self._end(alarm, "cleared", stretch.end_us)

    def wait(self, silent_s: float, now_us: int) -> None:
        """No audio has come for that long."""
        if self._hearing.is_lost_after(silent_s):
            self.lose_input(now_us, self._gap_cause)

    def lose_input(self, time_us: int, cause: str) -> None:
        """Animals may come unheard, so every countdown starts again."""
        self._hearing.loss = 1
        for alarm in self._standing.values():
            alarm.quiet_s = 0
        if INPUT not in self._standing:
            self._standing[INPUT] = Alarm(
                *INPUT, min(self._hearing.audible_until_us or time_us, time_us), time_us, cause=cause
            )
            self._step(self._standing[INPUT], "raised", time_us)
        self._standing[INPUT].cause = cause

    def _set_back(self, now_us: int) -> None:
        """A clock that was ahead has been put right. Times kept from before would hold the alarm until they came."""
        self._last_click_us, self._named_in_us = {}, {}
        for alarm in self._standing.values():
            alarm.last_heard_us = alarm.last_heard_us and min(alarm.last_heard_us, now_us)
            alarm.held_until_us, alarm.stepped_us = min(alarm.held_until_us, now_us + FINAL_DUE_US), 0

    def _take_detection(self, event: Event) -> None:
        group, minute_us = event["group"], floor_to(event["start_us"], MINUTE_US)
        if event["retracted"]:
            self._retract(("group", group), minute_us)
            return
        self._last_click_us[group] = event["end_us"]
        if group in self._groups:
            alarm = self._hear("group", group, group, event["start_us"], event["end_us"])
            self._weigh(alarm, minute_us, event["final"])
            alarm.held_until_us = max(alarm.held_until_us, minute_us + FINAL_DUE_US)

    def _take_type(self, event: Event) -> None:
        """These events name a bin and not a moment, so the latest click of the type's group stands in for its own."""
        label, group, bin_us = event["label"], event.get("group"), floor_to(event["start_us"], BIN_US)
        if event["retracted"]:
            self._named_in_us.pop(label, None)
            self._retract(("type", label), bin_us)
            return
        time_us = min(max(self.heard_until_us, bin_us), bin_us + BIN_US)
        if event["final"] and self._last_click_us.get(group, 0) >= bin_us:
            time_us = min(time_us, self._last_click_us[group])
        is_news = self._named_in_us.get(label, 0) < bin_us and not (
            event["final"] and ("type", label) in self._standing
        )
        self._named_in_us[label] = max(bin_us, self._named_in_us.get(label, 0))
        if is_news:
            self._hear("type", label, group, time_us, time_us)
        if alarm := self._standing.get(("type", label)):
            self._weigh(alarm, bin_us, event["final"])
            if event["final"]:
                self._note_click(alarm, time_us)

    def _hear(self, kind: Kind, subject: str, group: str | None, start_us: int, end_us: int) -> Alarm:
        known = self._standing.get((kind, subject))
        alarm = self._standing[kind, subject] = known or Alarm(kind, subject, end_us, end_us)
        has_returned = alarm.acknowledged and start_us - (alarm.last_heard_us or 0) > _us(self._settings.repeat_s)
        alarm.group = group or alarm.group
        self._note_click(alarm, end_us)
        if has_returned or not known:
            self._step(alarm, "raised", end_us)
            alarm.acknowledged, alarm.raised_us = False, alarm.stepped_us
        return alarm

    @staticmethod
    def _note_click(alarm: Alarm, time_us: int) -> None:
        """Word of a click comes late. The quiet that was counted after it stands, as far as that is certain."""
        if (later_us := time_us - (alarm.last_heard_us or 0)) > 0:
            alarm.last_heard_us, alarm.quiet_s = time_us, max(0, alarm.quiet_s - later_us / SECOND_US)

    @staticmethod
    def _weigh(alarm: Alarm, start_us: int, final: bool) -> None:
        if final:
            alarm.confirmed = True
            alarm.provisional.discard(start_us)
        else:
            alarm.provisional.add(start_us)

    def _retract(self, key: tuple[Kind, str], start_us: int) -> None:
        if alarm := self._standing.get(key):
            alarm.provisional.discard(start_us)
            if not (alarm.confirmed or alarm.provisional):
                self._end(alarm, "withdrawn", self.heard_until_us)

    def _count_quiet(self, alarm: Alarm, stretch: Stretch) -> None:
        audible_s = min(stretch.audible_s.get(group, 0) for group in self._hearing.needed(alarm.group))
        if INPUT in self._standing or self._hearing.deaf_s(alarm.group) >= self._settings.masked_s:
            alarm.quiet_s = 0
            return
        before_s = max(0, (alarm.last_heard_us or 0) - stretch.start_us) / SECOND_US
        alarm.quiet_s += max(0, audible_s - before_s)
        if audible_s and alarm.quiet_s >= self._settings.quiet_s and stretch.end_us >= alarm.held_until_us:
            self._end(alarm, "cleared", stretch.end_us)

    def _end(self, alarm: Alarm, state: Step, time_us: int) -> None:
        del self._standing[alarm.kind, alarm.subject]
        self._step(alarm, state, time_us)

    def _step(self, alarm: Alarm, state: Step, time_us: int) -> None:
        alarm.stepped_us = max(alarm.stepped_us, time_us)  # Audio that was held up is older than the alarm about it.
        self._steps.append(
            AlarmEvent(
                topic="alarm",
                time_us=alarm.stepped_us,
                state=state,
                kind=alarm.kind,
                subject=alarm.subject,
                since_us=alarm.since_us,
                last_heard_us=alarm.last_heard_us,
                cause=alarm.cause,
                all_clear=not self._standing,
            )
        )

    def _note_step(self, step: Event) -> bool:
        """Take a stored step again. Returns whether its alarm then stands."""
        kind, subject = key = step["kind"], step["subject"]
        if step["state"] == "raised":
            group = subject if kind == "group" else None
            times_us = step["since_us"], step["time_us"], step["last_heard_us"]
            self._standing[key] = Alarm(kind, subject, *times_us, step["cause"], group, confirmed=True)
        elif step["state"] != "acknowledged":
            self._standing.pop(key, None)
        elif key in self._standing:
            self._standing[key].acknowledged, self._standing[key].stepped_us = True, step["time_us"]
        return key in self._standing


def _us(seconds: float) -> int:
    return round(seconds * SECOND_US)
