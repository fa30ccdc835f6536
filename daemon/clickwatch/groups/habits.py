"""How each group clicks, and how much its look can tell. Intervals are from textbooks, the rest from simulated seas."""

from dataclasses import dataclass
from math import inf


@dataclass(frozen=True, kw_only=True)
class Habits:
    window_s: float = 15  # of clicks weighed at once
    shortest_s: float  # interval in a run
    longest_s: float
    usual_s: tuple[float, float] = (0, inf)  # intervals
    least_cycles: float = 0  # of its own pitch in an interval, where the larger, lower species click more slowly
    variety: float = 1.0  # how much more than a dolphin's one click differs from the next
    repeat_s: float  # a click this soon after another is part of it
    echo_s: float  # and so is a weaker one this soon
    strays: float = 0.1  # lookalikes expected in one window of a quiet sea
    caution: float = 0  # evidence taken off each run, where a nuisance can give a hundred lookalikes a second
    crowding: float = 1.0  # and the weight there of each click that a run passes over
    least_chance: float = 0.9  # that a quarter of its clicks should reach by their look
    doubt: float = inf  # evidence lost where they reach only 1/e of that
    # Where other sources can look the same, the look gives no more evidence than this: for the clicks of a run that
    # stand out from the rest, and for lookalikes that are merely many.
    most_look: float = inf
    most_look_alone: float = inf
    has_pulses: bool = False  # whether the signs in sperm.py apply

    @property
    def needs_look(self) -> bool:
        """Whether no rhythm can make up for clicks that fall short of `least_chance`."""
        return self.doubt == inf


HABITS = {
    # At 48 kHz a dolphin's click and a snap look much alike, so rhythm must do most of the work.
    "dolphin": Habits(
        window_s=4,
        shortest_s=0.003,
        longest_s=0.6,
        usual_s=(0, 0.25),
        repeat_s=0.001,
        echo_s=0.002,
        strays=0.5,
        least_chance=0.4,
        doubt=5,
        caution=3.5,
        crowding=1.5,
        most_look=7.5,
        most_look_alone=-inf,
    ),
    "nbhf": Habits(shortest_s=0.003, longest_s=0.5, repeat_s=0.002, echo_s=0.008),
    # A whale's narrow beam swings far between its slow clicks.
    "beaked": Habits(
        shortest_s=0.09, longest_s=0.9, least_cycles=3000, variety=2.5, repeat_s=0.01, echo_s=0.05, strays=0.05
    ),
    "sperm": Habits(
        shortest_s=0.1,
        longest_s=2.6,
        usual_s=(0.29, inf),
        variety=2.5,
        repeat_s=0.05,
        echo_s=0.2,
        least_chance=0.6,
        doubt=5,
        most_look=10,
        most_look_alone=3,
        has_pulses=True,
    ),
}
