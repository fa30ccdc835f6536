"""Events about the station itself."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from clickwatch.values.events.registry import Envelope, topic


@topic("gap", "lasting")
class GapEvent(Envelope):
    """Audio that was not heard. Sent when it starts, and again when it ends."""

    topic: Literal["gap"]
    start_us: Annotated[int, "when listening stopped"]
    end_us: Annotated[int | None, "when it resumed; null until then"]
    final: Annotated[bool, "it has ended"]
    cause: Annotated[str, "for a person: `no audio`, `dead input`, `overflow`, `corrupt file`, `daemon stopped`, ..."]


@topic("clock")
class ClockEvent(Envelope):
    """Live audio can no longer be dated by the machine's clock, or can be again."""

    topic: Literal["clock"]
    time_us: Annotated[int, "when the shift changed"]
    shift_s: Annotated[int, "from then on, times are the clock's reading plus this; 0 ends the shift"]
    previous_end_us: NotRequired[Annotated[int, "where the audio with the previous shift ended"]]


@topic("doubt")
class DoubtEvent(Envelope):
    """A span that is already stored has turned out to be unreliable."""

    topic: Literal["doubt"]
    start_us: Annotated[int, "start of the span, as it is dated in the store"]
    end_us: Annotated[int, "its end"]
    about: Annotated[str, "`time` if the clock may have been wrong, or `results` if some were lost to damage"]
    cause: Annotated[str, "for a person"]
    retracted: Annotated[bool, "true if this withdraws the earlier doubt about the same span"]


@topic("set_aside")
class SetAsideEvent(Envelope):
    """The store was damaged, so it was set aside and this one took its place."""

    topic: Literal["set_aside"]
    time_us: Annotated[int, "the last moment that it had heard, or the machine's clock if that is unknown"]
    folder: Annotated[str, "where it is now, within this store's folder"]
    cause: Annotated[str, "what was wrong with it"]


class InputStatus(TypedDict, total=False):
    state: Annotated[str, "`listening` or `not listening`"]
    rate: Annotated[int | None, "of the audio"]
    channels: Annotated[
        list[dict[str, Any]],
        "for each: `state` (`ok`, `dead`, `constant`, `resampled` or `clipping`), `level_dbfs`, `peak_dbfs`, "
        "`clipped_share` and `reaches_hz`",
    ]
    noise_db: Annotated[float | None, "as in `bin`, but now"]
    threshold_db: Annotated[float | None, "as in `bin`, but now"]
    lag_s: Annotated[float | None, "how old live audio is when it is searched"]
    drops: Annotated[int, "breaks in live audio since the start"]
    dropped_s: Annotated[float, "their length"]
    clock_shift_s: Annotated[int, "as `shift_s` in `clock`"]
    bad_messages: Annotated[int, "audio messages that could not be read"]


@topic("status", "frequent")
class StatusEvent(Envelope, InputStatus):
    """The heartbeat: every two seconds, audio or not. It is not stored, and its `seq` and `topic_seq` are null.

    A replay leaves out the fields from `state` to `bad_messages`.
    """

    topic: Literal["status"]
    time_us: Annotated[int, "the machine's clock"]
    store_id: Annotated[str, "the store that `seq` counts in"]
    copied_from: Annotated[
        list[Any] | None, "for a copied store: the original's id, and the last `seq` that they share"
    ]
    last_seq: Annotated[int, "the last number given out"]
    catch_up: Annotated[str | None, "where to [catch up](messages.md#catching-up)"]
    heard_until_us: Annotated[int | None, "stream time"]
    healthy: Annotated[bool, "there is no problem"]
    problems: Annotated[list[str], "a line for each thing that is wrong"]
    labels: Annotated[list[str], "of the library's types"]
    alarm: Annotated[
        Mapping[str, Any] | None,
        "what is watched for (`groups`, `types`), `quiet_s`, why any group is `inaudible`, and the alarms "
        "`standing`, each with `acknowledged`, `clear_in_s` and whether that is `paused`; null with no alarm",
    ]
    level_reference: Annotated[str, "as in `bin`"]
    disk: Annotated[dict[str, Any], "`free_bytes`, `store_bytes` and `quota_bytes`"]
    gps: Annotated[dict[str, Any] | None, "`fix`, `error`, `bad_sentences` and `clock_ahead_s`; needs `position.nmea`"]
