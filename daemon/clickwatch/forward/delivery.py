"""Emptying the outbox in order: when to try again, and when to give up on one event."""

import logging
import os
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from clickwatch.forward.destination import Destination, Payload, Refused, Unreachable
from clickwatch.forward.outbox import Outbox

log = logging.getLogger(__name__)

FIRST_WAIT_S, LONGEST_WAIT_S = 0.25, 60  # doubling; the longest is also how late an alarm can be when the link returns
LONGEST_ASKED_WAIT_S = 3_600
DOUBTFUL_TRIES = 8  # refusals in a row that may be the server's own fault, before the event is suspected
MOST_TRIED = 500  # later events, in search of one that is accepted
# In a round, another event is accepted and the suspect is refused twice. Failures that come at random, at any rate,
# do that in at most 15 % of rounds, and in under 1 in 10,000 runs of five.
CERTAIN_ROUNDS, DOUBTFUL_ROUNDS = 1, 5
LONGEST_BLOCK_S = 3_600  # an event that is plainly refused for this long is set aside, whatever becomes of others


@dataclass
class Suspect:
    id: int
    since: float
    refusals: int = 0
    others_tried: int = 0


class Delivery:
    def __init__(self, outbox: Outbox, destination: Destination, clock: Callable[[], float] = time.monotonic) -> None:
        self._outbox, self._destination, self._clock = outbox, destination, clock
        self._refused_file = outbox.path.with_name(f"{outbox.path.name}.refused.jsonl")
        self._batch_size = destination.most_messages
        self._due_at = self._wait_s = 0.0
        self._problem: str | None = None
        self._suspect: Suspect | None = None
        self._last_delivered: list[Payload] = []

    @property
    def due_in_s(self) -> float:
        return max(0, self._due_at - self._clock()) if self._outbox.size_bytes else float("inf")

    def step(self) -> None:
        """Send one batch, if it is time."""
        self._destination.idle()
        if self.due_in_s:
            return
        batch = self._outbox.first(self._batch_size)
        try:
            self._send(batch)
        except (Unreachable, Refused) as failure:
            if not (len(batch) > 1 and isinstance(failure, Refused) and failure.certain):
                self._back_off(failure)
            return
        self._outbox.remove(batch)
        if self._problem:
            log.info("delivering to %s again", self._destination.name)
        self._wait_s, self._problem, self._suspect = 0, None, None
        self._batch_size = min(2 * self._batch_size, self._destination.most_messages)

    def _send(self, batch: dict[int, Payload]) -> None:
        """Returns once the batch is delivered or set aside."""
        number, message = next(iter(batch.items()))
        try:
            self._deliver(list(batch.values()))
        except Refused as refusal:
            self._batch_size = 1  # to find which event it is, or a size that fits
            if len(batch) > 1:
                raise
            if not self._suspect or self._suspect.id != number:
                self._suspect = Suspect(number, self._clock())
            self._suspect.refusals += 1
            if refusal.certain and self._clock() > self._suspect.since + LONGEST_BLOCK_S:
                self._set_aside(message, refusal)
            elif refusal.certain or self._suspect.refusals >= DOUBTFUL_TRIES:
                self._test(message, self._suspect, refusal)
            else:
                raise

    def _deliver(self, messages: list[Payload]) -> None:
        self._destination.send(messages)
        self._last_delivered = messages[-1:]

    def _test(self, message: Payload, suspect: Suspect, refusal: Refused) -> None:
        """A server that refuses everything says nothing about one event, so it must be seen to accept another."""
        for _ in range(CERTAIN_ROUNDS if refusal.certain else DOUBTFUL_ROUNDS):
            self._destination.send(self._last_delivered)  # a repeat, or nothing, disturbs no order
            for _ in range(2):
                with suppress(Refused):
                    return self._deliver([message])
        if not self._last_delivered:  # then a later one must serve; each round tries the next
            if not (later := list(self._outbox.first(MOST_TRIED).values())[1:]):
                raise refusal
            suspect.others_tried += 1
            self._deliver([later[(suspect.others_tried - 1) % len(later)]])
        return self._set_aside(message, refusal)

    def _set_aside(self, message: Payload, refusal: Refused) -> None:
        with self._refused_file.open("ab") as file:
            file.write(message.body + b"\n")
            file.flush()
            os.fsync(file.fileno())
        log.error("%s: an event of topic %s is set aside in %s", refusal, message.topic, self._refused_file)

    def _back_off(self, failure: Unreachable | Refused) -> None:
        self._wait_s = min(max(FIRST_WAIT_S, 2 * self._wait_s), LONGEST_WAIT_S)
        asked_s = min(failure.wait_s, LONGEST_ASKED_WAIT_S) if isinstance(failure, Unreachable) else 0
        self._due_at = self._clock() + max(
            asked_s, self._wait_s * random.uniform(0.75, 1)
        )  # a fleet must not keep step
        if str(failure) != self._problem:
            log.warning("cannot deliver to %s: %s; trying again", self._destination.name, failure)
        self._problem = str(failure)
