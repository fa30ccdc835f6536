"""The types stage: a bin's clicks in, labelled summary nodes out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types import clusters, frasier
from clickwatch.types.band import Band
from clickwatch.types.classify import Classifier
from clickwatch.types.library import Library
from clickwatch.types.shapes import click_shapes
from clickwatch.values.clicks import Clicks
from clickwatch.values.events import NOISE, UNKNOWN, type_topic
from clickwatch.values.nodes import Node, Typed
from clickwatch.values.trains import Train


class Typer:
    def __init__(self, settings: TypeSettings, library: Library | None = None, memory: bytes | None = None) -> None:
        self.settings = settings
        self.use(library)

    def use(self, library: Library | None) -> None:
        self.classifier = Classifier(library or Library(), self.settings)

    def name_train(self, train: Train) -> str | None:
        return NOISE if train.machine else None

    def provisional(
        self, start_us: int, clicks: Callable[[int], Clicks], click_count: int, trains: list[Train], now_us: int
    ) -> Typed:
        return Typed()

    def close(self, start_us: int, clicks: Clicks, trains: list[Train]) -> Typed:
        typed, settings = Typed(), self.settings
        if len(clicks) < settings.min_clicks:
            return typed
        band, rng = Band.heard(clicks) & settings, np.random.default_rng(abs(start_us))
        if settings.published:
            found = frasier.cluster_clicks(clicks, band, settings, rng)
        else:
            found = clusters.cluster_clicks(click_shapes(clicks, band), settings, rng)
        for number, rows in enumerate(found):
            spectrum, times = clicks[rows].relative_spectra_db().mean(axis=0), clicks.time_us[rows]
            spectrum -= spectrum[band.columns].max()
            node = Node(start_us, len(rows), *band, spectrum, frasier.modal_ici_s(times), UNKNOWN, None, {}, times)
            label, certainty, _ = self.classifier.name(node)
            typed.nodes.append(replace(node, label=label, certainty=certainty))
            typed.events.append(
                {"topic": type_topic(label), "label": label, "certainty": certainty, "final": True, "node": number}
                | {"start_us": start_us, "click_count": len(rows), "modal_ici_s": node.modal_ici_s}
            )
        return typed
