"""Simulated sea sounds with known truth.

The dolphins are sketches drawn from the published table of types, not the authors' templates.
"""

from clickwatch_replay.simulate.files import write_scenes
from clickwatch_replay.simulate.named import SCENES, named_scenes
from clickwatch_replay.simulate.pulses import TYPES, ClickType, Resonances
from clickwatch_replay.simulate.recording import START_US
from clickwatch_replay.simulate.scene import Scene
from clickwatch_replay.simulate.sea import RIGS, Rig
from clickwatch_replay.simulate.source import Source
from clickwatch_replay.simulate.species import SPECIES, Species
from clickwatch_replay.simulate.voyage import Voyage

__all__ = [
    "RIGS",
    "SCENES",
    "SPECIES",
    "START_US",
    "TYPES",
    "ClickType",
    "Resonances",
    "Rig",
    "Scene",
    "Source",
    "Species",
    "Voyage",
    "named_scenes",
    "write_scenes",
]
