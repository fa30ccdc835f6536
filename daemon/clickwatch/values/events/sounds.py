"""Events about what was heard."""

from typing import Annotated, Literal, NotRequired

from clickwatch.values.events.registry import Envelope, topic
from clickwatch.values.events.survey import Place

OUT_OF_BAND = "out of band"  # why a group is inaudible, when the sample rate or the settings cannot hold its clicks


@topic("clicks", "detail", "frequent")
class ClicksEvent(Envelope):
    """The clicks of one 200 ms cell of a grid fixed in UTC. Each field is a list, with an entry for each click."""

    topic: Literal["clicks"]
    time_us: Annotated[list[int], "the envelope's peak on channel 0"]
    level_db: Annotated[list[float], "peak to peak"]
    peak_hz: Annotated[list[int], "the spectrum's peak"]
    bandwidth_hz: Annotated[list[int], "the spectrum's width, 10 dB under its peak"]
    duration_us: Annotated[list[int], "of the envelope, above half its height"]
    bearing_deg: Annotated[list[float | None], "from the array's axis; needs `array.spacing_m`"]
    clipped: Annotated[list[bool], "the recorder was overloaded"]


@topic("detection", "frequent")
class DetectionEvent(Envelope):
    """One for each group of toothed whales in each UTC minute in which it is heard. It needs no library."""

    topic: Literal["detection"]
    group: Annotated[str, "`dolphin`, `nbhf` (porpoises and *Kogia*), `beaked` or `sperm`"]
    start_us: Annotated[int, "its first click in that minute"]
    end_us: Annotated[int, "its last click in that minute"]
    click_count: Annotated[int, "its clicks, without echoes and a click's later pulses"]
    final: Annotated[bool, "false when first sent, as soon as the evidence suffices; true when the minute closes"]
    retracted: Annotated[bool, "true on a provisional one that did not hold, which then has no final one"]


@topic("train", "detail", "frequent")
class TrainEvent(Envelope, Place):
    """One source's run of clicks, when it ends. A long one comes in parts, cut on a 15 s grid."""

    topic: Literal["train"]
    id: Annotated[int, "shared by its parts: the time of its first click"]
    start_us: Annotated[int, "this part's first click"]
    end_us: Annotated[int, "this part's last click"]
    click_times_us: Annotated[list[int], "all of this part's clicks"]
    echo_times_us: NotRequired[Annotated[list[int], "echoes, later pulses and ringing of those clicks"]]
    ici_s: Annotated[float, "median interval between clicks, leaving out buzzes"]
    level_db: Annotated[float, "median of its clicks"]
    label: Annotated[str | None, "its type, `noise`, or null if not known"]
    type_id: NotRequired[Annotated[str | None, "as in `type.`"]]
    group: NotRequired[Annotated[str | None, "as in `detection`; null for noise"]]
    reason: NotRequired[Annotated[str | None, "why it is `noise`"]]
    buzzes: Annotated[list[list[int]], "`[start_us, end_us]` of each buzz that starts in this part"]
    bearing_deg: Annotated[float | None, "median of its clicks"]
    track_id: Annotated[int | None, "the `track` that it belongs to"]


@topic("animals", "frequent")
class AnimalsEvent(Envelope):
    """Animals clicking at the same time, for each 3 s that has clicks."""

    topic: Literal["animals"]
    start_us: Annotated[int, "start of the time counted"]
    end_us: Annotated[int, "its end"]
    count: Annotated[int, "the best estimate"]
    count_low: Annotated[int, "the least that there were"]
    count_high: Annotated[int | None, "the most; null with `at_least`"]
    at_least: Annotated[bool, "there are too many to tell apart, so `count` is a lower bound"]
    groups: NotRequired[Annotated[dict[str, int], "`count` for each group that has any; empty with `hamilton-2021`"]]


@topic("bin")
class BinEvent(Envelope, Place):
    """Every five-minute UTC bin with any audio, silent ones too. No `bin` means no listening.

    Audio that follows a clean stop within the same five minutes makes a second `bin`, which starts where the first
    stopped.
    """

    topic: Literal["bin"]
    start_us: Annotated[int, "start of the bin"]
    end_us: Annotated[int, "its end"]
    effort_s: Annotated[float, "seconds listened"]
    masked_s: Annotated[float, "of those, seconds in which noise, impulses or a fault could hide main-band clicks"]
    audible_s: NotRequired[
        Annotated[dict[str, list[float]], "for each group, the seconds of each minute in which it could be heard"]
    ]
    inaudible: NotRequired[Annotated[dict[str, str], "for each group that was not audible throughout, the main reason"]]
    reach_hz: NotRequired[Annotated[float, "the highest frequency that the audio holds"]]
    click_count: Annotated[int, "clicks kept"]
    thinned_count: Annotated[int, "impulses past `detector.max_clicks_per_s`, counted but not kept"]
    typed_count: Annotated[int, "clicks from which its types were found; under `click_count` only in a very full bin"]
    reference_count: Annotated[int | None, "clicks from a fixed level up, so that sites compare; needs a calibration"]
    reference_level_db: Annotated[float | None, "that level"]
    noise_db: Annotated[float, "median background in the main band, rms"]
    threshold_db: Annotated[float, "median level of the weakest click that could be heard"]
    level_reference: Annotated[str, "`dB re 1 uPa` or `dBFS`"]
    max_animals: Annotated[int, "the highest count"]
    at_least: Annotated[bool, "that count is a lower bound"]


@topic("masked")
class MaskedEvent(Envelope):
    """Earlier bins were too noisy after all: with no calibration, that shows only once the site has been quiet."""

    topic: Literal["masked"]
    start_us: Annotated[int, "start of the first bin"]
    end_us: Annotated[int, "end of the last"]
    groups: Annotated[list[str], "those that could not have been heard, whatever the bins' `audible_s` says"]


@topic("encounter", "lasting")
class EncounterEvent(Envelope, Place):
    """Sent when a `detection` opens it, and when it closes after `bins.encounter_gap_s` of quiet."""

    topic: Literal["encounter"]
    group: NotRequired[Annotated[str, "as in `detection`; each group has its own encounters"]]
    start_us: Annotated[int, "its first click"]
    end_us: Annotated[int | None, "its last click; null until it closes"]
    click_count: Annotated[int, "in its detections"]
    max_animals: Annotated[int, "the highest count"]
    at_least: Annotated[bool, "that count is a lower bound"]
    final: Annotated[bool, "it has closed"]
    truncated: Annotated[bool, "the audio stopped first, so it may have gone on"]
    retracted: NotRequired[Annotated[bool, "true when it closes because its only detection was retracted"]]
