"""Whether the last few seconds show a group: the look of the clicks and their rhythm, weighed together.

The constants were set on simulated scenes.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf, log

import numpy as np

from clickwatch.groups import sperm
from clickwatch.groups.cues import LIKELY, POSSIBLE, SURE, alike
from clickwatch.groups.echoes import first_arrivals, possible
from clickwatch.groups.habits import Habits
from clickwatch.groups.machines import LEAST_CLICKS, keeps_slow_time, machine_of, sounds_like
from clickwatch.groups.odds import CLEAR, ENOUGH, excess
from clickwatch.groups.quick_trains import in_quick_trains, is_too_quick, unlike_school
from clickwatch.groups.reasons import KNOWN
from clickwatch.groups.runs import Run, take_run
from clickwatch.groups.statistics import middle
from clickwatch.values.click_times import are_among, union
from clickwatch.values.clicks import join_records
from clickwatch.values.time import SECOND_US

PLAUSIBLE = 0.15  # no rhythm makes up for a run in which fewer than a quarter have this chance
MOST_CLICKS, MOST_RUNS = 600, 7  # in one test; the loudest clicks are taken
# To save time in a school, this many of the loudest in the window's later half go first. They need twice the evidence.
FIRST_TRIED, SCHOOL_CLICKS, SCHOOL_SHARE = 70, 140, 0.25  # a school has so many likely clicks, and this share of all
MISTAKEN = 0.1  # the share of such a source's clicks that may take on the look of a group
UNLIKE_MISTAKEN = 0.03  # and of other noise, up to one click in a window
PURITY = 2.5  # without a rhythm, lookalikes must outnumber such a source's other clicks this many times
SAND_PITCH, SAND_SHARE = 0.1, 1.5  # nor may its doubtful ones of any level, this near in pitch, outnumber them so
SLOWNESS = 9  # evidence lost by a run that is e times as slow as the group's usual ones

IsKnown = Callable[[np.ndarray], bool]  # whether the clicks at these times are from a known false source


@dataclass
class Finding:
    animal_us: np.ndarray | None = None  # the clicks that show the group
    machines: list[tuple[str, np.ndarray]] = field(default_factory=list)  # what each is, and its clicks


def weigh(cues: np.ndarray, habits: Habits, now_us: int, is_known: IsKnown, among_dolphins: bool) -> Finding:
    """`cues` are those of every click in the window, whatever it looks like."""
    if np.count_nonzero(cues["chance"] >= LIKELY) >= max(SCHOOL_CLICKS, SCHOOL_SHARE * len(cues)):
        later = cues[len(cues) // 2 :]
        finding = _weigh_runs(later, FIRST_TRIED, habits, now_us, is_known, among_dolphins, rhythm=-ENOUGH)
        if finding.animal_us is not None and not finding.machines:
            return finding
    return _weigh_runs(cues, MOST_CLICKS, habits, now_us, is_known, among_dolphins)


def _weigh_runs(
    cues: np.ndarray, most: int, habits: Habits, now_us: int, is_known: IsKnown, among_dolphins: bool, rhythm: float = 0
) -> Finding:
    """Runs are taken out of the `most` loudest one after another, and their evidence is added to `rhythm`.

    Machines and echoes are set aside, and the runs of animals add up, so that one animal does not hide another.
    """
    finding, left = Finding(), possible(cues, habits)
    if len(left) > most:
        left = left.take(np.sort(np.argpartition(-left["snr_db"], most)[:most]))
    runs, unexplained = left[:0], left
    limits_us = habits.shortest_s * SECOND_US, habits.longest_s * SECOND_US
    for _ in range(MOST_RUNS):
        if len(left) < LEAST_CLICKS:
            break
        run = take_run(left, *limits_us, habits.variety, habits.crowding)
        machine, sure = machine_of(run.cues, run.signs, habits, now_us)
        if not machine and np.count_nonzero(run.echoes) >= LEAST_CLICKS:
            left = left.compress(~run.echoes)
            continue
        left = run.rest
        if not machine and is_too_quick(run, habits, now_us, among_dolphins):
            if run.evidence >= CLEAR:
                left, among_dolphins = unlike_school(run), True
        elif not machine:
            evidence = run.evidence + _prior(run, habits)
            if len(runs) and evidence <= 0:
                break
            runs, rhythm = join_records([runs, run.cues]), rhythm + evidence
            shown_us = _shown(runs, left, cues, rhythm, habits)
            if shown_us is not None and is_known(shown_us):
                machine, sure, runs, rhythm = KNOWN, True, runs[:0], 0.0
            elif shown_us is not None and len(quick_us := in_quick_trains(shown_us, cues, habits)):
                left, runs, rhythm = _without(left, quick_us), runs[:0], 0.0
            elif shown_us is not None or evidence <= 0:
                finding.animal_us = shown_us
                break
        if machine:
            made_us = union([run.cues["time_us"], left["time_us"][sounds_like(left, run.pitch)]])
            left, unexplained = _without(left, made_us), _without(unexplained, made_us)
            if sure:
                finding.machines.append((machine, made_us))
    if finding.animal_us is None and habits.has_pulses:
        shown_us = _without_rhythm(unexplained, cues, habits)
        finding.animal_us = None if shown_us is None or is_known(shown_us) else shown_us
    return finding


def _without_rhythm(cues: np.ndarray, window: np.ndarray, habits: Habits) -> np.ndarray | None:
    if (series := sperm.pulsed(cues)) is not None:
        return series["time_us"].copy()
    if sperm.is_crowd(cues, window) and not len(in_quick_trains(cues["time_us"], window, habits)):
        return cues["time_us"].copy()
    return None


def _without(cues: np.ndarray, times_us: np.ndarray) -> np.ndarray:
    return cues.compress(~are_among(cues["time_us"], times_us))


def _prior(run: Run, habits: Habits) -> float:
    """Any click that is as loud could have begun the run, and a slow run is rare for the group."""
    if not len(run.cues):
        return 0.0
    return -habits.caution - log(run.starts) - SLOWNESS * log(max(run.interval_us / SECOND_US / habits.usual_s[1], 1))


def _shown(
    runs: np.ndarray, others: np.ndarray, window: np.ndarray, rhythm: float, habits: Habits
) -> np.ndarray | None:
    """The times of the clicks that show the group, if any do: those in the runs, or else all that look like it.

    `others` are the possible clicks that are in no run, and `window` holds the impossible ones too.
    """
    pairs = sperm.paired(runs) if habits.has_pulses else 0
    if rhythm + pairs + habits.most_look < ENOUGH and max(rhythm, 0) + habits.most_look_alone < ENOUGH:
        return None
    rest = join_records([others, window.compress(window["chance"] < POSSIBLE)])
    if len(runs) and rhythm + pairs + min(_look(runs, rest, habits, rhythm), habits.most_look) >= ENOUGH:
        return np.sort(runs["time_us"])
    rhythm = max(rhythm, 0)
    if rhythm + habits.most_look_alone < ENOUGH:
        return None
    cues = join_records([runs, rest])
    sure, longest_us = cues["chance"] >= SURE, habits.longest_s * SECOND_US
    own, rest = cues.compress(sure), cues.compress(~sure)
    own = own.take(own["time_us"].argsort())
    if len(own) < LEAST_CLICKS or len(own) < PURITY * len(alike(own, rest)[1]):
        return None
    # The loudest grains of sand can look sure, but the fainter ones at their pitch give them away.
    same_pitch = np.abs(rest["pitch"] - middle(own["pitch"])) < SAND_PITCH
    if SAND_SHARE * len(own) < np.count_nonzero(same_pitch & (rest["chance"] >= POSSIBLE)):
        return None
    if rhythm + min(_look(own, rest, habits, 0), habits.most_look_alone) < ENOUGH:
        return None
    pings_us = first_arrivals(own, 0.0, longest_us)["time_us"]
    return None if keeps_slow_time(pings_us, longest_us) else own["time_us"].copy()


def _look(own: np.ndarray, rest: np.ndarray, habits: Habits, rhythm: float) -> float:
    """The evidence of some clicks' look, against the lookalikes that the rest of the window would give by chance."""
    loud, like = alike(own, rest)
    both, chances = join_records([own, like]), np.sort(own["chance"])
    # Some clicks of any animal look like another group's, and they keep its rhythm. So the others at their pitch vote,
    # unless these are a train of their own, in which two thirds have the look.
    if not (habits.needs_look and rhythm >= CLEAR and chances[len(own) // 3] >= habits.least_chance):
        votes = np.count_nonzero(both["chance"] >= both["rival"].clip(min=PLAUSIBLE))
        if votes < np.count_nonzero(both["rival"] > LIKELY):
            return -inf
    if (best := chances[3 * len(own) // 4]) < habits.least_chance:
        return habits.doubt * log(best / habits.least_chance) if best >= PLAUSIBLE else -inf
    mistaken = MISTAKEN * (len(like) - like["chance"].sum()) + min(UNLIKE_MISTAKEN * len(loud), 1)
    evidence = excess(float(chances.sum()), float(habits.strays + loud["chance"].sum() + mistaken))
    return sperm.in_company(evidence, own, both) if habits.has_pulses else evidence
