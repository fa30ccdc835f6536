"""A stretch of simulated sea, to which sources are added."""

from clickwatch_replay.simulate.animals import Animals
from clickwatch_replay.simulate.nuisances import Nuisances


class Scene(Animals, Nuisances):
    """Each method that adds clicks returns their `Source`, which holds the truth about them.

    All such methods take `start_s`, `end_s`, `bearing_deg`, `ringing_s` and `ringing_db`.
    """
