"""Events that amend earlier `type.` and `detection` events, since stored events never change."""

from typing import Annotated, Literal, NotRequired, TypedDict

from clickwatch.values.events.registry import Envelope, Signed, topic


class Sample(TypedDict):
    seed: int
    start_us: int | None
    end_us: int | None


class Drawn(TypedDict, total=False):
    sample: Annotated[Sample | None, "the `seed`, `start_us` and `end_us` of the random sample that it was drawn for"]


@topic("relabel", "amends")
class RelabelEvent(Envelope):
    """From `reclassify` or a discovery: a summary node has a new automatic label. The latest wins."""

    topic: Literal["relabel"]
    start_us: Annotated[int, "of the bin"]
    node: Annotated[int, "the summary node's position in it"]
    label: Annotated[str, "from the new library"]
    type_id: NotRequired[Annotated[str | None, "as in `type.`"]]
    certainty: Annotated[float | None, "from the new library"]
    species: Annotated[str | None, "from the new library"]
    previous: Annotated[str | None, "the label before"]
    library: Annotated[str, "the library's file name; empty after a discovery"]


@topic("correction", "amends")
class CorrectionEvent(Envelope, Signed, Drawn):
    """From a person at the dashboard: an automatic label is overruled or confirmed."""

    topic: Literal["correction"]
    start_us: Annotated[int, "of the bin"]
    node: Annotated[int | None, "the one cluster corrected; null means all with that label"]
    label: Annotated[str | None, "the automatic label that is overruled; null adds a type that was missed"]
    corrected: Annotated[str | None, "what it should be; the same as `label` takes the correction back"]
    confirmed: NotRequired[Annotated[bool, "`corrected` is the same as `label` because that is right"]]
    implied: NotRequired[Annotated[bool, "nobody looked at it, but all its group's detections in the bin are rejected"]]
    removed: NotRequired[Annotated[str, "with both labels null, the one missed type taken back; otherwise all are"]]


@topic("check", "amends")
class CheckEvent(Envelope, Signed, Drawn):
    """From a person at the dashboard: a detection, or a minute without one, was checked. The latest wins."""

    topic: Literal["check"]
    start_us: Annotated[int, "of the minute"]
    group: Annotated[str, "as in `detection`"]
    detected: Annotated[bool, "the minute has a detection of that group"]
    found: Annotated[str | None, "the group that it really is, or `noise` for none; null takes the check back"]


@topic("naming", "amends", "lasting")
class NamingEvent(Envelope):
    """From a person at the dashboard: a label was given a name and a species. The latest wins."""

    topic: Literal["naming"]
    time_us: Annotated[int, "when"]
    label: Annotated[str, "the type"]
    type_id: NotRequired[Annotated[str | None, "as in `type.`"]]
    name: Annotated[str | None, "what to show in place of the label"]
    species: Annotated[str | None, "overrules the library's"]
