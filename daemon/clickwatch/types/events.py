"""The events of the types stage."""

import numpy as np

from clickwatch.types.band import Band
from clickwatch.types.classify import Verdict
from clickwatch.types.library import Template
from clickwatch.types.sources import peak_hz
from clickwatch.types.summary import Cluster
from clickwatch.values.clicks import HZ_PER_BIN
from clickwatch.values.events import NOISE, type_topic
from clickwatch.values.events.edits import RelabelEvent
from clickwatch.values.events.types import DiscoveryEvent, Spectrum, TypeEvent, TypeRetraction

STRIDE = 2  # every other column is enough to draw


def type_event(cluster: Cluster, verdict: Verdict, position: int | None) -> TypeEvent:
    """Final if the node has a position in its closed bin."""
    node, template = cluster.node, verdict.template
    band = Band(node.low_hz, node.high_hz)
    return {
        "topic": type_topic(verdict.label),
        "label": verdict.label,
        "start_us": node.start_us,
        "retracted": False,
        "certainty": verdict.certainty,
        "final": position is not None,
        "click_count": node.click_count,
        "modal_ici_s": node.modal_ici_s,
        "node": position,
        "group": None if verdict.label == NOISE else node.group,
        "type_id": verdict.type_id,
        "name": template.name if template else None,
        "species": template.species if template else None,
        "reason": verdict.reason,
        "ici_counts": cluster.ici_counts,
        **_spectrum(node.spectrum_db[band.columns], band, peak_hz(node)),
        "template_spectrum_db": _on_grid(template, band) if template else None,
        "template_ici_s": template.modal_ici_s if template else None,
    }


def discovery_event(template: Template, start_us: int) -> DiscoveryEvent:
    bins = {member.start_us for member in template.members}
    return {
        "topic": "discovery",
        "start_us": start_us,
        "label": template.label,
        "type_id": template.id,
        "group": template.group,
        "species": template.species,
        "bins": len(bins),
        "first_us": min(bins),
        "modal_ici_s": template.modal_ici_s,
        **_spectrum(template.spectrum_db, template.band, template.peak_hz),
    }


def relabel_event(start_us: int, position: int, previous: str, verdict: Verdict) -> RelabelEvent:
    """As from a discovery, which has no library."""
    return {
        "topic": "relabel",
        "start_us": start_us,
        "node": position,
        "label": verdict.label,
        "type_id": verdict.type_id,
        "certainty": verdict.certainty,
        "species": verdict.template.species if verdict.template and verdict.type_id else None,
        "previous": previous,
        "library": "",
    }


def retraction(label: str, start_us: int) -> TypeRetraction:
    return {
        "topic": type_topic(label),
        "label": label,
        "certainty": None,
        "final": False,
        "retracted": True,
        "start_us": start_us,
        "click_count": 0,
        "modal_ici_s": None,
    }


def _spectrum(in_band_db: np.ndarray, band: Band, peak_hz: float) -> Spectrum:
    return {
        "peak_hz": peak_hz,
        "spectrum_low_hz": band.columns.start * HZ_PER_BIN,
        "spectrum_step_hz": STRIDE * HZ_PER_BIN,
        "spectrum_db": _rounded(in_band_db[::STRIDE]),
    }


def _on_grid(template: Template, band: Band) -> list[float | None]:
    levels = dict(enumerate(_rounded(template.spectrum_db), template.band.columns.start))
    return [levels.get(column) for column in range(band.columns.start, band.columns.stop, STRIDE)]


def _rounded(levels_db: np.ndarray) -> list[float]:
    return levels_db.astype(float).round(1).tolist()
