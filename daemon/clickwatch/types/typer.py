"""The types stage: a bin's clicks in, labelled summary nodes out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types import clusters, frasier
from clickwatch.types.classify import Classifier, Verdict
from clickwatch.types.discovery import Discovery
from clickwatch.types.events import discovery_event, retraction, type_event
from clickwatch.types.library import Library
from clickwatch.types.outlook import Outlook
from clickwatch.types.shapes import coherence
from clickwatch.types.sources import COHERENT, cavitating
from clickwatch.types.summary import LONG_TRAIN, BinClicks, Summary
from clickwatch.values.clicks import Clicks
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.nodes import Node, Typed
from clickwatch.values.trains import Train

PROVISIONAL_SAMPLE = 300
JUDGED_CLICKS = 100  # of a train


class Named(NamedTuple):
    rows: np.ndarray
    summary: Summary
    verdict: Verdict


class Typer:
    def __init__(self, settings: TypeSettings, library: Library | None = None, memory: bytes | None = None) -> None:
        self._settings = settings
        self._discovery = Discovery(settings, memory if settings.discovery else None)
        self._outlooks: dict[int, Outlook] = {}
        self.use(library)

    def use(self, library: Library | None) -> None:
        self._classifier = Classifier(library or Library(), self._settings)
        self._discovery.beside(self._classifier.library)
        for outlook in self._outlooks.values():
            outlook.look_again()

    def name(self, nodes: Sequence[Node]) -> list[Verdict]:
        """By the library, and failing that by the discovered types."""
        verdicts = self._classifier.name(nodes)
        if self._discovery.classifier.library.templates:
            rows = [row for row, verdict in enumerate(verdicts) if verdict.label == UNKNOWN]
            for row, verdict in zip(rows, self._discovery.classifier.name([nodes[row] for row in rows]), strict=True):
                if verdict.template or not self._classifier.library.templates:
                    verdicts[row] = verdict
        return verdicts

    def name_train(self, train: Train) -> str | None:
        if train.machine:
            return NOISE
        if len(train.clicks) < LONG_TRAIN // 2:
            return None
        clicks = train.clicks[:: -(-len(train.clicks) // JUDGED_CLICKS)]
        heard = BinClicks(train.start_us, clicks, [], self._settings)
        node = heard.sketch(train.ici_s or None)
        if not self._settings.published and cavitating(node, coherence(heard.shapes)):
            return NOISE
        (verdict,) = self.name([node])
        return verdict.label if verdict.template else None

    def provisional(
        self, start_us: int, clicks: Callable[[int], Clicks], click_count: int, trains: list[Train], now_us: int
    ) -> Typed:
        """`clicks` gives those of the bin from a time on."""
        if not self._settings.provisional or click_count < self._settings.min_clicks:
            return Typed()
        outlook = self._outlooks.setdefault(start_us, Outlook(self._settings.min_clicks))
        if not outlook.due(clicks, click_count, now_us):
            return Typed()
        heard = BinClicks(start_us, clicks(start_us), trains, self._settings)
        named = self._type(heard, min(PROVISIONAL_SAMPLE, self._settings.sample_clicks))
        outlook.looked(heard, [each.rows for each in named if heard.coherence(each.rows) >= COHERENT])
        largest = {each.verdict.label: each for each in reversed(named)}
        events = [retraction(label, start_us) for label in outlook.labels if label not in largest]
        outlook.labels = list(largest)
        return Typed(events + [type_event(each.summary, each.verdict, None) for each in reversed(largest.values())])

    def close(self, start_us: int, clicks: Clicks, trains: list[Train]) -> Typed:
        outlook = self._outlooks.pop(start_us, None)
        if len(clicks) < self._settings.min_clicks:
            return Typed()
        heard = BinClicks(start_us, clicks, trains, self._settings)
        named = self._type(heard, self._settings.sample_clicks)
        typed = Typed()
        if self._settings.discovery:
            nodes = [each.summary.node for each in named]
            changed, found = self._discovery.learn(nodes, [each.verdict for each in named])
            typed.memory = self._discovery.memory if changed else None
            typed.events += [discovery_event(template, start_us) for template in found]
            if found:
                named = self._named(heard, [each.rows for each in named])
        labels = [each.verdict.label for each in named]
        typed.events += [
            retraction(label, start_us) for label in (outlook.labels if outlook else []) if label not in labels
        ]
        for position, (_, summary, verdict) in enumerate(named):
            typed.events.append(type_event(summary, verdict, position))
            typed.nodes.append(replace(summary.node, label=verdict.label, certainty=verdict.certainty))
        return typed

    def _type(self, heard: BinClicks, sample_size: int) -> list[Named]:
        rng = np.random.default_rng(abs(heard.start_us))
        if not self._settings.published:
            return self._named(heard, clusters.cluster_clicks(heard, sample_size, rng))
        if len(heard.rows) < self._settings.min_clicks:
            return []
        found = frasier.cluster_clicks(heard.clicks[heard.rows], heard.band, self._settings, rng)
        return self._named(heard, [heard.rows[rows] for rows in found])

    def _named(self, heard: BinClicks, found: list[np.ndarray]) -> list[Named]:
        """Largest first. In the adaptive method, clusters that get one type's label become one."""
        summaries = [heard.summary(rows) for rows in found]
        verdicts = self.name([summary.node for summary in summaries])
        named: dict[str | int, Named] = {}
        for number, each in enumerate(map(Named, found, summaries, verdicts)):
            apart = self._settings.published or each.verdict.label in (UNKNOWN, NOISE)
            key = number if apart else each.verdict.label
            if larger := named.get(key):
                rows = np.union1d(larger.rows, each.rows)
                each = Named(rows, heard.summary(rows), larger.verdict)
            named[key] = each
        return sorted(named.values(), key=lambda each: -len(each.rows))
