"""Names a bin's clusters and trains, and discovers types. It needs the bins in order, but only their summaries."""

from collections.abc import Sequence
from dataclasses import replace

from clickwatch.settings.types import TypeSettings
from clickwatch.types.classify import Classifier, Verdict
from clickwatch.types.discovery import Discovery
from clickwatch.types.events import discovery_event, relabel_event, retraction, type_event
from clickwatch.types.library import Library
from clickwatch.types.summary import Cluster
from clickwatch.values.events import NOISE, UNKNOWN, Event
from clickwatch.values.nodes import Node
from clickwatch.values.output import Output

Named = list[tuple[Cluster, Verdict]]


class Namer:
    def __init__(self, settings: TypeSettings, library: Library | None = None, memory: bytes | None = None) -> None:
        self._settings = settings
        self._discovery = Discovery(settings, memory if settings.discovery else None)
        self._announced: dict[int, list[str]] = {}  # the provisional labels that stand, for each open bin
        self.use(library)

    def use(self, library: Library | None) -> None:
        self._classifier = Classifier(library or Library(), self._settings)
        self._discovery.beside(self._classifier)

    def name_trains(self, sketches: Sequence[Node]) -> list[Verdict | None]:
        """None for one that has no type. Many at once cost little more than one."""
        if not (self._classifier.library.templates or self._discovery.classifier.library.templates):
            return [None] * len(sketches)
        return [verdict if verdict.template else None for verdict in self._verdicts(sketches)]

    def provisional(self, start_us: int, clusters: list[Cluster]) -> list[Event]:
        """An event for the largest cluster of each label."""
        largest = {verdict.label: (cluster, verdict) for cluster, verdict in reversed(self._named(clusters))}
        retractions = self._retract(start_us, list(largest))
        self._announced[start_us] = list(largest)
        return [*retractions, *(type_event(*each, None) for each in reversed(largest.values()))]

    def final(self, start_us: int, clusters: list[Cluster]) -> Output:
        named, output = self._named(clusters), Output()
        discovering, discovery = self._settings.discovery, self._discovery
        if found := discovering and discovery.discover([each.node for each, _ in named], [each for _, each in named]):
            output.events += [discovery_event(template, start_us) for template in found]
            for (position, node), verdict in discovery.rename_earlier(found):
                if position is not None:
                    output.events.append(relabel_event(node.start_us, position, node.label, verdict))
            named = self._named(clusters)
        output.events += self._retract(start_us, [verdict.label for _, verdict in named])
        for position, (cluster, verdict) in enumerate(named):
            output.events.append(type_event(cluster, verdict, position))
            node = replace(cluster.node, label=verdict.label, certainty=verdict.certainty, type_id=verdict.type_id)
            output.nodes.append(node)
        if discovering and (discovery.remember(output.nodes, [verdict for _, verdict in named]) or found):
            output.memory = discovery.memory
        return output

    def _retract(self, start_us: int, kept: list[str]) -> list[Event]:
        return [retraction(label, start_us) for label in self._announced.pop(start_us, []) if label not in kept]

    def _named(self, clusters: list[Cluster]) -> Named:
        """Largest first. In the adaptive method, clusters that get one type's label become one."""
        named: dict[str | int, tuple[Cluster, Verdict]] = {}
        for number, verdict in enumerate(self._verdicts([cluster.node for cluster in clusters])):
            key = number if self._settings.published or verdict.label in (UNKNOWN, NOISE) else verdict.label
            larger = named.get(key)
            named[key] = (larger[0].joined(clusters[number]), larger[1]) if larger else (clusters[number], verdict)
        return sorted(named.values(), key=lambda each: -each[0].node.click_count)

    def _verdicts(self, nodes: Sequence[Node]) -> list[Verdict]:
        """By the library, and failing that by the discovered types."""
        verdicts = self._classifier.name(nodes)
        if self._discovery.classifier.library.templates:
            rows = [row for row, verdict in enumerate(verdicts) if verdict.label == UNKNOWN]
            for row, verdict in zip(rows, self._discovery.classifier.name([nodes[row] for row in rows]), strict=True):
                if verdict.template or not self._classifier.library.templates:
                    verdicts[row] = verdict
        return verdicts
