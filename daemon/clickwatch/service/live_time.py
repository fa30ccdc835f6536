"""Dating live audio when the clock cannot be relied on.

Sources date audio by their clock, and jump when it does. Here each block gets a shift, which is nothing while all is
well. A step of the clock is first cancelled by the shift, so a glitch leaves no trace. If the step lasts, times follow
the clock, unless the store has already heard that time: no moment is stored twice, and no audio is left out.
"""

import logging
from dataclasses import dataclass, field
from math import inf

from clickwatch.audio.clock import CLOCK_STEPPED, FASTEST_SLEW_PPM
from clickwatch.service.station import Station
from clickwatch.values.audio import Block, Break
from clickwatch.values.events.station import ClockEvent, DoubtEvent
from clickwatch.values.spans import Span, merged
from clickwatch.values.time import BIN_US, SECOND_US, parse_time, sample_at

log = logging.getLogger(__name__)

BEHIND = Break("clock is behind the store")
LASTING_US = 20 * SECOND_US  # a step that is undone sooner was a glitch
TOLERANCE_US = 2 * SECOND_US  # steering and resent messages can put a good clock this far from the store
RESENT_US = 3 * BIN_US  # more than a sender can have unacknowledged
LARGEST_SLEW_US = 90  # in one block; with the source's own 100 µs, it is under LARGEST_NUDGE_US
BOOT_US = 600 * SECOND_US  # a clock saved during an earlier boot can fall this long before that boot's audio
YEAR_US = 365 * 86_400 * SECOND_US
IMPOSSIBLE_US = 10 * YEAR_US  # no clock that was ever set is this slow
CLOCK_SET_SINCE_US = parse_time("2024-01-01")  # an earlier reading is a board's default


@dataclass
class _State:
    """Stored with every commit, so that a restart goes on dating in the same way."""

    shift_us: int = 0
    declared_s: int = 0  # the shift in the last `clock` event
    trusted: bool = True  # the clock is taken to be right, so the shift is steered away
    since_us: int = 0  # when the clock last stepped or started
    end_us: int = 0  # of the last block, as dated
    announced: bool = False  # the source has said that its next block follows a step
    step_us: int = 0  # a step that has not yet lasted
    stepped_at_us: int = 0
    left_us: int = 0  # where the last step forward left a hole
    free_at_us: int = 0  # while that hole is in use: the reading from which the clock's own time is free again
    doubted: list[Span] = field(default_factory=list)  # what the last step put in doubt
    doubted_step_us: int = 0


class LiveTime:
    def __init__(self, station: Station) -> None:
        self._station, self._settings = station, station.settings.capture
        self._state = state = _State(**station.reader.state("clock") or {})
        if not state.end_us:  # a store of format 1 has its shift only in the events
            for event in station.reader.events("clock"):
                state.shift_us, state.declared_s = event["shift_s"] * SECOND_US, event["shift_s"]
            state.trusted = not state.shift_us
        station.store.state["clock"], station.clock_shift_us = vars(state), state.shift_us
        self._given: Block | None = None  # the last block, as its source dated it
        self._dated: Block | None = None  # the same as dated here, until audio breaks off
        self._arrived_at = 0.0
        self._taken_from_us = inf  # where the next audio that is already in the store starts
        self.missing_us = 0  # audio that was lost before the last block

    @property
    def shift_s(self) -> int:
        return self._state.declared_s

    @property
    def is_trusted(self) -> bool:
        return self._state.trusted

    def now_us(self) -> int:
        """Stream time, run on since the last live audio: a sender's clock need not agree with this machine's."""
        clock = self._station.clock
        if self._given is None:
            return clock.time_ns() // 1000
        return self._state.end_us + round((clock.monotonic() - self._arrived_at) * SECOND_US)

    def expect_step(self) -> None:
        self._state.announced |= self._dated is not None

    def interrupt(self) -> None:
        self._dated, self._state.announced = None, False

    def leave(self, first: Block) -> None:
        """Audio that carries its own times follows."""
        if self._given or self._state.shift_us:
            self._given = self._dated = None
            self._state.shift_us = self._state.step_us = 0
            self._declare_shift(first)

    def date(self, block: Block, again: bool = False) -> Block:
        """With `again`, the last daemon took this block and may have stored it."""
        state, self.missing_us = self._state, 0
        self._follow(block, again)
        if state.step_us and state.end_us - state.stepped_at_us >= LASTING_US:
            self._believe_step(block)
        elif block.end_us + state.shift_us > self._taken_from_us or 0 < state.free_at_us <= block.start_us:
            self._place(block, state.end_us, TOLERANCE_US)
        elif state.trusted and self._dated and not (state.step_us or state.free_at_us):
            most_us = min(LARGEST_SLEW_US, FASTEST_SLEW_PPM * len(block) // block.rate)
            state.shift_us -= max(-most_us, min(state.shift_us, most_us))
        dated = self._shifted(block)
        if not state.step_us:
            self._declare_shift(dated)
        self._given, self._dated, self._arrived_at = block, dated, self._station.clock.monotonic()
        state.end_us, state.announced, self._station.clock_shift_us = dated.end_us, False, state.shift_us
        return dated

    def _follow(self, block: Block, again: bool) -> None:
        """Tell a step of the clock from audio that was lost, and cancel the step."""
        state = self._state
        jump_us = block.start_us + state.shift_us - state.end_us
        if self._dated and self._given and block.continues(self._given):
            return
        if state.announced or (self._dated and not 0 <= jump_us <= self._settings.spool_s * SECOND_US):
            state.shift_us -= jump_us
            state.step_us, state.stepped_at_us = state.step_us + jump_us, state.end_us
            if abs(state.step_us) <= TOLERANCE_US:
                state.step_us = 0
        else:
            self._dated = None
            self._resume(block, again)

    def _resume(self, block: Block, again: bool) -> None:
        """After a break, the shift is kept if it still fits. One made for another clock could be years out."""
        state, is_first = self._state, self._given is None
        end_us = self._station.checkpoint.heard_until_us if is_first else state.end_us
        earliest_us = end_us - (RESENT_US if again else TOLERANCE_US)
        latest_us = (end_us if is_first else self.now_us()) + self._settings.spool_s * SECOND_US
        shifted_us = block.start_us + state.shift_us
        if earliest_us <= shifted_us <= latest_us and not end_us <= block.start_us < shifted_us:
            if is_first:
                self._taken_from_us = _next_start(self._heard(end_us), end_us)
                state.since_us, state.end_us = state.since_us or shifted_us, end_us
        else:
            state.step_us, state.trusted = 0, False
            self._place(block, end_us, BOOT_US, earliest_us)
        if not is_first and (missing_us := block.start_us + state.shift_us - end_us) >= -TOLERANCE_US:
            self.missing_us = max(missing_us, 0)
            state.shift_us += max(-missing_us, 0)

    def _believe_step(self, block: Block) -> None:
        state = self._state
        step_us, state.step_us = state.step_us, 0
        if is_undone := abs(step_us + state.doubted_step_us) <= TOLERANCE_US:
            self._declare_doubts(state.doubted, "the clock has stepped back again", retracted=True)
        state.doubted, state.doubted_step_us = [], 0
        state.trusted = -IMPOSSIBLE_US < state.shift_us <= self._settings.clock_wait_s * SECOND_US
        if abs(state.shift_us) <= TOLERANCE_US:
            return
        earlier, was_declared = (state.since_us, state.end_us), state.declared_s
        went_back = self._place(block, state.end_us, TOLERANCE_US)
        if state.trusted and not (went_back or was_declared):
            self._declare_doubts([earlier], f"the clock was then stepped by {step_us / SECOND_US:+.0f} s")
            state.doubted = [earlier]
        state.doubted_step_us = 0 if is_undone or was_declared else step_us

    def _place(self, block: Block, end_us: int, least_room_us: int, earliest_us: int | None = None) -> bool:
        """Choose the shift afresh. True if times go back to before stored audio, which is then in doubt."""
        state, heard, reading_us = self._state, self._heard(end_us), block.start_us
        is_on = reading_us >= (end_us if earliest_us is None else earliest_us)
        from_us = max(reading_us, end_us) if is_on else reading_us
        room_us = _next_start(heard, from_us) - from_us
        if is_on:
            is_absurd = state.end_us >= CLOCK_SET_SINCE_US and reading_us > state.end_us + IMPOSSIBLE_US
            is_free = room_us > TOLERANCE_US and not is_absurd
        else:  # before the store's first audio, only a clock that has been set is believed, and only against years
            is_plausible = reading_us > heard[0][0] or (reading_us >= CLOCK_SET_SINCE_US and room_us > YEAR_US)
            is_free, is_absurd = room_us > least_room_us and is_plausible, False
        state.free_at_us, went_back = 0, is_free and not is_on
        if is_free:
            start_us, state.trusted = reading_us, True
        elif state.trusted and state.left_us and _next_start(heard, state.left_us) > state.left_us + TOLERANCE_US:
            # Misdated audio has taken the clock's time. The hole that it left is as long, so the two change places.
            start_us, state.left_us, state.free_at_us = state.left_us, 0, _next_free(heard, reading_us)
        else:
            start_us = _next_free(heard, end_us if is_absurd else max(end_us, reading_us))
            if not self._dated and not state.trusted:  # whole seconds are easier to put right by hand
                start_us += (reading_us - start_us) % SECOND_US + SECOND_US
        if went_back:
            state.doubted = [span for span in heard if span[0] > reading_us]
            self._declare_doubts(state.doubted, "the clock later gave an earlier time")
        if start_us == reading_us < CLOCK_SET_SINCE_US:
            self._declare_doubts([(start_us, CLOCK_SET_SINCE_US)], "the clock had not been set")
        self._move(block, start_us, end_us, heard, is_on and is_free)
        return went_back

    def _move(self, block: Block, start_us: int, end_us: int, heard: list[Span], is_on: bool) -> None:
        state, station = self._state, self._station
        if (start_us < end_us and not is_on) or _next_start(heard, end_us) < start_us:
            if (gap := station.checkpoint.gap) and gap["start_us"]:  # nothing would ever close it
                station.add_event({**gap, "end_us": gap["start_us"], "final": True})
            station.rewind()
        elif self._dated and start_us > end_us:
            station.feed(CLOCK_STEPPED)
            state.left_us = end_us
        elif start_us > max(end_us, block.start_us):
            station.feed(BEHIND)
        if start_us != end_us:
            self._dated = None
        state.shift_us, state.since_us = start_us - block.start_us, start_us
        self._taken_from_us = _next_start(heard, max(start_us, end_us) if is_on else start_us)

    def _heard(self, end_us: int) -> list[Span]:
        """With the moment that the detector still holds, and with all since the last step if it could not be stored."""
        start_us = end_us - SECOND_US if self._station.commit() else min(self._state.since_us, end_us - SECOND_US)
        return merged([*self._station.reader.heard(), *([(start_us, end_us)] if end_us else [])])

    def _shifted(self, block: Block) -> Block:
        start_us, last = block.start_us + self._state.shift_us, self._dated
        if last and last.rate == block.rate:
            return Block(block.samples, block.rate, start_us, last.index + len(last))
        return Block(block.samples, block.rate, start_us, block.index + sample_at(self._state.shift_us, block.rate))

    def _declare_shift(self, first: Block) -> None:
        """The `clock` event lets a user put these times right afterwards."""
        state = self._state
        shift_s = round(state.shift_us / SECOND_US) if abs(state.shift_us) > TOLERANCE_US else 0
        if shift_s != state.declared_s:
            log.warning("times are now the clock's reading plus %d s", shift_s)
            end_us = state.end_us or self._station.checkpoint.heard_until_us
            state.declared_s = shift_s
            self._station.add_event(
                ClockEvent(topic="clock", time_us=first.start_us, shift_s=shift_s, previous_end_us=end_us)
            )

    def _declare_doubts(self, spans: list[Span], cause: str, retracted: bool = False) -> None:
        for start_us, end_us in spans:
            self._station.add_event(
                DoubtEvent(
                    topic="doubt", start_us=start_us, end_us=end_us, about="time", cause=cause, retracted=retracted
                )
            )


def _next_start(heard: list[Span], time_us: int) -> float:
    """Of the first span that ends after this time. It is no later than the time if that has been heard."""
    return next((start_us for start_us, end_us in heard if end_us > time_us), inf)


def _next_free(heard: list[Span], time_us: int) -> int:
    """The first moment from this one on that has room after it."""
    for start_us, end_us in heard:
        if start_us <= time_us + 2 * TOLERANCE_US:
            time_us = max(time_us, end_us)
    return time_us
