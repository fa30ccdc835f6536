"""Events about the alarm."""

from typing import Annotated, Literal, TypedDict

from clickwatch.values.events.registry import Envelope, Signed, topic

Kind = Literal["group", "type", "input"]
Step = Literal["raised", "acknowledged", "cleared", "withdrawn"]


@topic("alarm")
class AlarmEvent(Envelope):
    """From a daemon: each step of an alarm. Each group and type has an alarm of its own, and so has the input."""

    topic: Literal["alarm"]
    time_us: Annotated[int, "when the step was taken"]
    state: Annotated[Step, "`raised`, `acknowledged`, `cleared`, or `withdrawn` if its detection did not hold"]
    kind: Annotated[Kind, "`group`, `type` or `input`"]
    subject: Annotated[str, "the group, the type's label, or `input`"]
    since_us: Annotated[int, "when this alarm first rose, or when hearing was lost; the same in each step"]
    last_heard_us: Annotated[int | None, "the latest click known at the time; null for the input"]
    cause: Annotated[str | None, "why the station cannot hear; null for animals"]
    all_clear: Annotated[bool, "no alarm of any kind stands after this step"]


@topic("acknowledgement")
class AcknowledgementEvent(Envelope, Signed):
    """From a person at the dashboard. The daemon answers with an `alarm` event, if that alarm still stands."""

    topic: Literal["acknowledgement"]
    time_us: Annotated[int, "when"]
    raised_us: Annotated[int, "the `time_us` of the `raised` step that was seen"]


class StandingAlarm(TypedDict):
    kind: Kind
    subject: str
    since_us: int
    raised_us: int
    last_heard_us: int | None
    cause: str | None
    acknowledged: bool
    clear_in_s: float | None
    paused: bool


class AlarmState(TypedDict):
    """The alarm's part of the heartbeat."""

    groups: list[str]
    types: list[str]
    quiet_s: float
    inaudible: dict[str, str]
    standing: list[StandingAlarm]
