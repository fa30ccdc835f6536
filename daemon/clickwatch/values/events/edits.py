"""Events that amend earlier `type.` events, since stored events never change."""

from typing import Annotated, Literal

from clickwatch.values.events.registry import Envelope, topic


@topic("relabel", "amends")
class RelabelEvent(Envelope):
    """From `reclassify`: a summary node has a new automatic label. The latest wins."""

    topic: Literal["relabel"]
    start_us: Annotated[int, "of the bin"]
    node: Annotated[int, "the summary node's position in it"]
    label: Annotated[str, "from the new library"]
    certainty: Annotated[float | None, "from the new library"]
    species: Annotated[str | None, "from the new library"]
    previous: Annotated[str | None, "the label before"]
    library: Annotated[str, "the library's file name"]


@topic("correction", "amends")
class CorrectionEvent(Envelope):
    """From a person at the dashboard: an automatic label is overruled."""

    topic: Literal["correction"]
    start_us: Annotated[int, "of the bin"]
    node: Annotated[int | None, "the one cluster corrected; null means all with that label"]
    label: Annotated[str | None, "the automatic label that is overruled; null adds a type that was missed"]
    corrected: Annotated[str | None, "what it should be; the same as `label` takes the correction back"]


@topic("naming", "amends", "lasting")
class NamingEvent(Envelope):
    """From a person at the dashboard: a label was given a name and a species. The latest wins."""

    topic: Literal["naming"]
    time_us: Annotated[int, "when"]
    label: Annotated[str, "the type"]
    name: Annotated[str | None, "what to show in place of the label"]
    species: Annotated[str | None, "overrules the library's"]
