"""The events of the types stage."""

import numpy as np

from clickwatch.types.band import Band
from clickwatch.types.classify import Verdict
from clickwatch.types.library import Template
from clickwatch.types.sources import peak_hz
from clickwatch.types.summary import Summary
from clickwatch.values.clicks import HZ_PER_BIN
from clickwatch.values.events import Event, type_topic

STRIDE = 2  # every other column is enough to draw


def type_event(summary: Summary, verdict: Verdict, position: int | None) -> Event:
    """Final if the node has a position in its closed bin."""
    node, template = summary.node, verdict.template
    band = Band(node.low_hz, node.high_hz)
    return _contract(verdict.label, node.start_us) | {
        "certainty": verdict.certainty,
        "final": position is not None,
        "click_count": node.click_count,
        "modal_ici_s": node.modal_ici_s,
        "node": position,
        "species": template and template.species,
        "reason": verdict.reason,
        "peak_hz": peak_hz(node),
        "ici_counts": summary.ici_counts,
        **_spectrum(node.spectrum_db[band.columns], band),
        "template_spectrum_db": template and _on_grid(template, band),
        "template_ici_s": template and template.modal_ici_s,
    }


def retraction(label: str, start_us: int) -> Event:
    return _contract(label, start_us) | {"retracted": True}


def discovery_event(template: Template, start_us: int) -> Event:
    bins = {member.start_us for member in template.members}
    return {
        "topic": "discovery",
        "start_us": start_us,
        "label": template.label,
        "species": template.species,
        "bins": len(bins),
        "first_us": min(bins),
        "peak_hz": template.peak_hz,
        "modal_ici_s": template.modal_ici_s,
        **_spectrum(template.spectrum_db, template.band),
    }


def _contract(label: str, start_us: int) -> Event:
    return {
        "topic": type_topic(label),
        "label": label,
        "certainty": None,
        "final": False,
        "retracted": False,
        "start_us": start_us,
        "click_count": 0,
        "modal_ici_s": None,
    }


def _spectrum(in_band_db: np.ndarray, band: Band) -> Event:
    return {
        "spectrum_low_hz": band.columns.start * HZ_PER_BIN,
        "spectrum_step_hz": STRIDE * HZ_PER_BIN,
        "spectrum_db": _rounded(in_band_db[::STRIDE]),
    }


def _on_grid(template: Template, band: Band) -> list[float | None]:
    levels = dict(enumerate(_rounded(template.spectrum_db), template.band.columns.start))
    return [levels.get(column) for column in range(band.columns.start, band.columns.stop, STRIDE)]


def _rounded(levels_db: np.ndarray) -> list[float]:
    return levels_db.astype(float).round(1).tolist()
