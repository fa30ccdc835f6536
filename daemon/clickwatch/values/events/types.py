"""Events about click types."""

from typing import Annotated, Literal, NotRequired, TypedDict

from clickwatch.values.events.registry import Envelope, topic

UNKNOWN, NOISE = "unknown", "noise"


def type_topic(label: str) -> str:
    return f"type.{label}."


class Spectrum(TypedDict):
    peak_hz: Annotated[float, "the peak of the mean spectrum"]
    spectrum_low_hz: Annotated[int, "the frequency of that spectrum's first value"]
    spectrum_step_hz: Annotated[int, "the step between its values"]
    spectrum_db: Annotated[list[float], "the mean spectrum, with its peak at 0 dB"]


class TypeRetraction(Envelope):
    """The fields that every `type.` event has, and all that a retraction has."""

    topic: str
    label: Annotated[str, "from the library; `unknown` for an animal that fits no type, and `noise` for no animal"]
    certainty: Annotated[float | None, "the chance that the label is right; null unless a template matched"]
    final: Annotated[bool, "false while the bin is open"]
    retracted: Annotated[bool, "withdraws a provisional label that proved wrong; it has no node, species or spectra"]
    start_us: Annotated[int, "of the bin"]
    click_count: Annotated[int, "clicks of this type, without their echoes"]
    modal_ici_s: Annotated[float | None, "their commonest interval"]


@topic("type.")
class TypeEvent(TypeRetraction, Spectrum):
    """One final event for each named type in a bin; `unknown` and `noise` get one for each cluster.

    The topic is `type.<label>.`, whose closing dot keeps a subscription to `type.A.` from matching `type.AB.`.
    """

    node: Annotated[int | None, "position of its summary node in the bin; null while provisional"]
    group: NotRequired[Annotated[str | None, "as in `detection`; null for noise"]]
    type_id: NotRequired[Annotated[str | None, "the type's identity, which stays when its label changes"]]
    name: NotRequired[Annotated[str | None, "as the library gives it"]]
    species: Annotated[str | None, "as the library gives it"]
    reason: Annotated[str | None, "why it is `unknown` or `noise`"]
    ici_counts: Annotated[list[int], "histogram of intervals: 24 steps, of which step k starts at 0.01 × 10^(k/10) s"]
    template_spectrum_db: Annotated[list[float | None] | None, "the template's, on the same grid; null out of its band"]
    template_ici_s: Annotated[float | None, "the template's commonest interval"]


@topic("discovery")
class DiscoveryEvent(Envelope, Spectrum):
    """Unknown clicks have agreed in enough bins to become a type, `auto-N`."""

    topic: Literal["discovery"]
    start_us: Annotated[int, "the bin that completed it"]
    label: Annotated[str, "of the new type"]
    type_id: NotRequired[Annotated[str, "as in `type.`"]]
    group: NotRequired[Annotated[str, "as in `detection`"]]
    species: Annotated[str | None, "a hint, for whales"]
    bins: Annotated[int, "how many bins agreed"]
    first_us: Annotated[int, "the first bin that showed it"]
    modal_ici_s: Annotated[float | None, "its commonest interval"]


class LibraryType(TypedDict):
    label: str
    type_id: str
    merged: list[str]  # the ids of other types that have become this one
    name: str | None
    species: str | None
    group: str | None
    peak_hz: float


@topic("reclassified")
class ReclassifiedEvent(Envelope):
    """From `reclassify`, after its `relabel` events: every earlier summary node has been compared with a library."""

    topic: Literal["reclassified"]
    library: Annotated[str, "the library's file name"]
    types: Annotated[list[LibraryType], "`label`, `type_id`, `merged`, `name`, `species`, `group` and `peak_hz`"]
