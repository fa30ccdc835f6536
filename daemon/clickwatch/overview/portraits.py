"""Each type's totals, and nodes that show what it looks like."""

from dataclasses import dataclass

import numpy as np

from clickwatch.overview.results import Results
from clickwatch.types.band import Band
from clickwatch.values.events import UNKNOWN
from clickwatch.values.nodes import Node


@dataclass(frozen=True)
class Portrait:
    label: str
    bins_us: np.ndarray  # the start of each five minutes that holds it
    present_s: float
    click_count: int
    modal_icis_s: list[float]  # of all its nodes
    corrected: int  # nodes and bins that a person gave this label
    nodes: list[Node]  # spread evenly over its time; its template's if it was never heard

    @property
    def modal_ici_s(self) -> float | None:
        return float(np.median(self.modal_icis_s)) if self.modal_icis_s else None


def portraits(results: Results, most_nodes: int) -> list[Portrait]:
    labels = [label for label in (*results.types, UNKNOWN) if label in results.presence or label in results.templates]
    return [_portrait(results, label, most_nodes) for label in labels]


def _portrait(results: Results, label: str, most_nodes: int) -> Portrait:
    findings = sorted(results.by_label.get(label, []), key=lambda finding: finding.start_us)
    slots = results.slots[results.presence.get(label, slice(0))]
    nodes = [
        node
        for finding in findings[:: len(findings) // most_nodes + 1]
        for position, node in results.reader.placed_nodes(finding.start_us, finding.start_us + 1)
        if position == finding.node
    ]
    if not nodes and label in results.templates:
        nodes = list(results.templates[label].members)
    # The band may have changed during the deployment, and spectra compare only where all were heard.
    if nodes and not Band.shared(nodes).usable:
        nodes = [node for node in nodes if (node.low_hz, node.high_hz) == (nodes[-1].low_hz, nodes[-1].high_hz)]
    return Portrait(
        label,
        bins_us=slots["start_us"],
        present_s=float(slots["effort_s"].sum()),
        click_count=sum(finding.click_count for finding in findings),
        modal_icis_s=[each.modal_ici_s for each in findings or nodes if each.modal_ici_s],
        corrected=sum(bool(each.label.corrected) for each in findings) + list(results.added.values()).count(label),
        nodes=nodes,
    )
