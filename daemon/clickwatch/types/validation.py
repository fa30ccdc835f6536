"""How well a library names a person's examples from encounters that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace

from clickwatch.settings.types import TypeSettings
from clickwatch.types.agreement import Pair
from clickwatch.types.classify import Classifier
from clickwatch.types.library import Library, Template
from clickwatch.types.training import ENCOUNTER_GAP_US, Example
from clickwatch.values.events import NOISE
from clickwatch.values.time import BIN_US

MOST_FOLDS = 20


def left_out(library: Library, examples: Sequence[Example], settings: TypeSettings) -> tuple[list[Pair], list[str]]:
    """Each example's label beside the automatic one, and the labels that have no second encounter to test with.

    Bins of one encounter hold the same animals, so a type that has seen any of them would flatter itself.
    """
    examples = [example for example in examples if example.label != NOISE]
    pairs, untested = [], set[str]()
    for fold in sorted({example.encounter % MOST_FOLDS for example in examples}):
        held = [example for example in examples if example.encounter % MOST_FOLDS == fold]
        rest = Library(tuple(filter(None, (_without(template, held) for template in library.templates))))
        untested |= {example.label for example in held} - set(rest.labels)
        held = [example for example in held if example.label in rest.labels]
        verdicts = Classifier(rest, settings).name([example.node for example in held])
        pairs += [Pair(own.label, given.label, given.certainty) for own, given in zip(held, verdicts, strict=True)]
    return pairs, sorted(untested - {pair.own for pair in pairs})


def _without(template: Template, held: Sequence[Example]) -> Template | None:
    """Members within an encounter's gap of its examples go too, since they may have joined with no label."""
    reach = range(-ENCOUNTER_GAP_US // BIN_US, ENCOUNTER_GAP_US // BIN_US + 1)
    bins = {each.node.start_us // BIN_US + step for each in held if each.label == template.label for step in reach}
    members = tuple(node for node in template.members if node.start_us // BIN_US not in bins)
    return (replace(template, members=members) if bins else template) if members else None
