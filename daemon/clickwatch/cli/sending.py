"""Sending to a daemon the part of a plan that it has not heard."""

from collections.abc import Callable

from clickwatch.archive.resume import OPEN_END_US
from clickwatch.archive.spans import MARGIN_US
from clickwatch.audio.sender import ask_progress, send_replay
from clickwatch.settings import Settings
from clickwatch.values.audio import Block
from clickwatch.values.time import format_time
from clickwatch_replay.recordings.plan import Plan
from clickwatch_replay.recordings.stream import blocks, paced_blocks

ROUNDING_S = 1  # recorders name their files to the second


def send_plan(
    plan: Plan, endpoint: str, settings: Settings, speed: float | None, advance: Callable[[float], object]
) -> Plan:
    """Returns the part that was sent. Earlier audio of which the daemon has heard nothing is refused."""
    progress = ask_progress(max(plan.pieces[0].start_us, 0), endpoint, settings)
    last = ask_progress(max(plan.pieces[-1].end_us, 0), endpoint, settings)
    if (heard_s := progress.heard_s - last.heard_s) <= ROUNDING_S:
        send_replay(paced_blocks(plan, speed, advance), endpoint, settings)
        return plan
    until_us = progress.heard_until_us
    earlier_s, rest = plan.between(0, until_us).seconds, plan.between(until_us, OPEN_END_US)
    plan.notes.insert(0, f"{earlier_s:,.1f} s is left out, as the daemon has heard up to {format_time(until_us)}.")
    if earlier_s > heard_s + ROUNDING_S:
        plan.notes.insert(1, f"It did not hear {earlier_s - heard_s:,.1f} s of that; a replay without --to can add it.")
    advance(earlier_s)
    lead_in = [item for item in blocks(plan.between(until_us - MARGIN_US, until_us)) if isinstance(item, Block)]
    send_replay(paced_blocks(rest, speed, advance), endpoint, settings, again=lead_in)
    plan.report(rest.problems, rest.notes)
    return rest
