"""Whether the last few seconds show a group: the look of the clicks and their rhythm, weighed together.

Evidence is the natural logarithm of a likelihood ratio. Its constants were set on simulated scenes.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf, log

import numpy as np

from clickwatch.groups.habits import Habits
from clickwatch.groups.machines import LEAST_CLICKS, keeps_slow_time, machine_of, middle, sounds_like
from clickwatch.groups.reasons import KNOWN
from clickwatch.groups.rhythm import best_run
from clickwatch.values.clicks import join_records
from clickwatch.values.jit import kernel
from clickwatch.values.time import SECOND_US

ENOUGH = 12.5  # random clicks reach this about once in a hundred hours
POSSIBLE, LIKELY = 0.05, 0.5  # chances, from a click's look, with which it may join a run, and may count without one
PLAUSIBLE = 0.15  # no rhythm makes up for a run in which fewer than a quarter have this chance
MOST_CLICKS, MOST_RUNS = 600, 7  # in one test; the loudest clicks are taken
# A click could be from the same source as some others if its pitch is this near theirs, and it is not this much weaker.
ALIKE_PITCH, ALIKE_DB = 0.35, 6
MISTAKEN = 0.1  # the share of such a source's clicks that may take on the look of a group
UNLIKE_MISTAKEN = 0.03  # and of other noise, up to one click in a window
SLOWNESS = 9  # evidence lost by a run that is e times as slow as the group's usual ones
LONGEST_CODA = 8  # clicks
FEW_CLICKS, SAME_LAG_US, LONGEST_LAG_US = 100, 2_500, 1_500_000  # for finding echoes; an animal's move adds to a lag
ECHO_DB = 4  # a click that is this much weaker than one just before may be its echo

IsKnown = Callable[[np.ndarray], bool]  # whether the clicks at these times are from a known false source


@dataclass
class Finding:
    animal_us: np.ndarray | None = None  # the clicks that show the group
    machines: list[tuple[str, np.ndarray]] = field(default_factory=list)  # what each is, and its clicks


def weigh(cues: np.ndarray, habits: Habits, now_us: int, is_known: IsKnown) -> Finding:
    """`cues` are those of every click in the window, whatever it looks like.

    Runs are taken out one after another. Machines and echoes are set aside, and the runs of animals add up, so that one
    animal does not hide another.
    """
    finding, left = Finding(), possible(cues, habits)
    if len(left) > MOST_CLICKS:
        left = left[np.sort(np.argpartition(-left["snr_db"], MOST_CLICKS)[:MOST_CLICKS])]
    doubtful, runs, rhythm = cues[cues["chance"] < POSSIBLE], left[:0], 0.0
    for _ in range(MOST_RUNS):
        if len(left) < LEAST_CLICKS:
            break
        rows, ratio = best_run(left, habits.shortest_s * SECOND_US, habits.longest_s * SECOND_US, habits.variety)
        run, outside = left[rows], np.ones(len(left), bool)
        outside[rows] = False
        machine, sure = machine_of(run, habits, now_us)
        if not machine and (echoes := _echoes(run, left) & outside).sum() >= LEAST_CLICKS:
            left = left[~echoes]
            continue
        if not machine and not _too_fast(run, habits, now_us):
            ratio += _prior(run, left, habits)
            if len(runs) and ratio <= 0:
                break
            runs, rhythm = join_records([runs, run]), rhythm + ratio
            shown_us = _shown(runs, join_records([left[outside], doubtful]), rhythm, habits)
            if shown_us is not None and is_known(shown_us):
                machine, sure, runs, rhythm = KNOWN, True, runs[:0], 0.0
            elif shown_us is not None or ratio <= 0:
                finding.animal_us = shown_us
                break
        if machine:
            outside &= ~sounds_like(left, run)
        if sure:
            finding.machines.append((machine, left["time_us"][~outside]))
        left = left[outside]
    return finding


def possible(cues: np.ndarray, habits: Habits) -> np.ndarray:
    """The clicks that may be the group's, without those that only repeat the one before."""
    return cues[_first_arrivals(cues, habits.repeat_s * SECOND_US, habits.echo_s * SECOND_US)]


def _echoes(run: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """Which clicks keep the same lag from three of a run's in a row. Among many clicks, too many would by chance."""
    times_us, run_us, echoes = cues["time_us"], run["time_us"], np.zeros(len(cues), bool)
    if len(run) + LEAST_CLICKS <= len(cues) <= FEW_CLICKS:
        lags_us = times_us - run_us[1:-1, None]
        wanted_us = lags_us + np.stack([run_us[:-2], run_us[2:]])[:, :, None]
        rows = times_us.searchsorted(wanted_us - SAME_LAG_US).clip(max=len(cues) - 1)
        steady = (np.abs(times_us[rows] - wanted_us) < SAME_LAG_US).all(axis=0)
        steady &= (np.abs(lags_us) < LONGEST_LAG_US) & (lags_us != 0)
        echoes[rows[:, steady]] = True
        echoes |= steady.any(axis=0)
    return echoes


def _interval_s(run: np.ndarray) -> float:
    return middle(np.diff(run["time_us"])) / SECOND_US


def _too_fast(run: np.ndarray, habits: Habits, now_us: int) -> bool:
    """A quick run may be a sperm whale's coda only if it has ended soon."""
    if len(run) < LEAST_CLICKS or _interval_s(run) >= habits.usual_s[0]:
        return False
    return len(run) > LONGEST_CODA or now_us - run["time_us"][-1] < SECOND_US


def _prior(run: np.ndarray, among: np.ndarray, habits: Habits) -> float:
    """Any click that is as loud could have begun the run, and a slow run is rare for the group."""
    if not len(run):
        return 0.0
    starts = np.count_nonzero(among["energy_db"] > run["energy_db"].mean() - ALIKE_DB)
    return -log(starts) - SLOWNESS * log(max(_interval_s(run) / habits.usual_s[1], 1))


def _shown(runs: np.ndarray, rest: np.ndarray, rhythm: float, habits: Habits) -> np.ndarray | None:
    """The times of the clicks that show the group, if any do: those in the runs, or else all that look like it."""
    if len(runs) and rhythm + min(_look(runs, rest, habits), habits.most_look) >= ENOUGH:
        return np.sort(runs["time_us"])
    rhythm = max(rhythm, 0)
    if rhythm + habits.most_look_alone < ENOUGH:
        return None
    cues = join_records([runs, rest])
    cues = cues[cues["time_us"].argsort()]
    likely, longest_us = cues["chance"] >= LIKELY, habits.longest_s * SECOND_US
    own = cues[likely]
    if not len(own) or rhythm + min(_look(own, cues[~likely], habits), habits.most_look_alone) < ENOUGH:
        return None
    pings_us = own["time_us"][_first_arrivals(own, 0.0, longest_us)]
    return None if keeps_slow_time(pings_us, longest_us) else own["time_us"].copy()


def _look(own: np.ndarray, rest: np.ndarray, habits: Habits) -> float:
    """The evidence of some clicks' look, against the lookalikes that the rest of the window would give by chance."""
    loud = rest[rest["energy_db"] > own["energy_db"].mean() - ALIKE_DB]
    alike = loud[np.abs(loud["pitch"] - own["pitch"].mean()) < ALIKE_PITCH]
    # Some clicks of any animal look like another group's, and they keep its rhythm.
    both = join_records([own, alike])
    if np.count_nonzero(both["chance"] >= both["rival"].clip(min=PLAUSIBLE)) < np.count_nonzero(both["rival"] > LIKELY):
        return -inf
    chances = np.sort(own["chance"])
    if (best := chances[3 * len(own) // 4]) < habits.least_chance:
        return habits.doubt * log(best / habits.least_chance) if best >= PLAUSIBLE else -inf
    mistaken = MISTAKEN * (len(alike) - alike["chance"].sum()) + min(UNLIKE_MISTAKEN * len(loud), 1)
    return _excess(float(chances.sum()), float(habits.strays + loud["chance"].sum() + mistaken))


def _excess(count: float, expected: float) -> float:
    """The evidence, by Poisson's law, that so many lookalikes are not the few that any sound gives by chance."""
    return count * log(count / expected) - count + expected if count > expected else 0.0


@kernel
def _first_arrivals(cues: np.ndarray, repeat_us: float, echo_us: float) -> np.ndarray:
    rows, count = np.empty(len(cues), np.int64), 0
    for row in range(len(cues)):
        if cues[row].chance < POSSIBLE:
            continue
        if count:
            last = cues[rows[count - 1]]
            lag_us, rise_db = cues[row].time_us - last.time_us, cues[row].energy_db - last.energy_db
            if lag_us < repeat_us and rise_db > ECHO_DB:
                rows[count - 1] = row
            if lag_us < repeat_us or (lag_us < echo_us and rise_db < -ECHO_DB):
                continue
        rows[count] = row
        count += 1
    return rows[:count]
