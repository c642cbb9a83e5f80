"""Telling a statement that hangs in the server from a link that died silently.

A thread stuck on a latch ignores KILL, so hanging up and asking again would pile up threads on a
server that is already in trouble. A silent connection is given up only when the server says that
its thread is gone or idle.
"""

import asyncio
import math
from collections.abc import Callable, Sequence
from contextlib import suppress

from mysqltop.capabilities import is_mysql_57
from mysqltop.errors import ServerError
from mysqltop.readings import Frame, number
from mysqltop.sampling import clock
from mysqltop.sampling.lane import Lane
from mysqltop.sampling.question import LinkLost

# Unlike information_schema.processlist, it needs no temporary table, so it answers when InnoDB does not.
LIST_THREADS = "SHOW PROCESSLIST"
SUSPECT_AFTER = 4.0
SUSPECT_UNLIKELY_AFTER = 10.0
"""When the first silent read is known to hang, or a later one was answered, the link is an unlikely cause."""
SUSPECT_UNLIKELY_ON_57_AFTER = 300.0
OVERTAKEN = 0.1
LOOK_EVERY = 15.0
WITNESS_DEADLINE = 30.0
ANSWER_IN_TRANSIT = 3


async def _drop_dead(silent: Sequence[Lane], witness: Lane) -> None:
    waits = [(lane, lane.waiting_since) for lane in silent]
    rows = (await witness.run(LIST_THREADS)).rows
    working = {number(r[0]) for r in rows if r[4] != "Sleep" or (number(r[5]) or 0) < ANSWER_IN_TRANSIT}
    for lane, since in waits:
        if lane.connection and lane.waiting_since == since and lane.connection.id not in working:
            await lane.close()


class Watchdog:
    def __init__(self, lanes: Sequence[Lane], new_lane: Callable[[], Lane]) -> None:
        self._lanes, self._new_lane = lanes, new_lane
        self._last_look = -math.inf
        self._witnessed: float | None = None
        self.task: asyncio.Task[None] | None = None

    async def look_through(self, lane: Lane) -> None:
        """A lane that answers asks about those that are silent: at once about each, then now and again."""
        now, last = clock.now(), self._last_look
        silent = [each for each in self._lanes if each.waited(now) > SUSPECT_AFTER and each.connected]
        if any(each.waited(last) <= SUSPECT_AFTER or now - last >= LOOK_EVERY for each in silent):
            self._last_look = now
            with suppress(ServerError):
                await _drop_dead(silent, lane)

    def look_from_outside(self, now: float, frame: Frame) -> None:
        """With every lane silent, a new connection asks, and only once.

        On MySQL 5.7 no thread can end while SHOW GLOBAL STATUS hangs, so each further one would stay.
        """
        silent = [lane for lane in self._lanes if lane.connected]
        if not silent or (self.task and not self.task.done()):
            return
        if any(lane.waited(now) < SUSPECT_AFTER for lane in silent):
            return
        first = max(silent, key=lambda lane: lane.waited(now))
        since = first.waiting_since or now
        may_hang = first.asking is not None and first.asking.source.blocks_on is not None
        unlikely = may_hang or any(lane.last_answered > since + OVERTAKEN for lane in silent)
        patience = SUSPECT_UNLIKELY_ON_57_AFTER if is_mysql_57(frame) else SUSPECT_UNLIKELY_AFTER
        if since != self._witnessed and (not unlikely or now - since > patience):
            self.task = asyncio.create_task(self._witness(silent, first))

    async def _witness(self, silent: Sequence[Lane], first: Lane) -> None:
        witness, since = self._new_lane(), first.waiting_since
        try:
            while first.waiting_since == since and not await witness.open():
                await asyncio.sleep(1)
            if witness.connected:
                self._witnessed = since
                with suppress(ServerError, LinkLost, TimeoutError):
                    await asyncio.wait_for(_drop_dead(silent, witness), WITNESS_DEADLINE)
        finally:
            await witness.close()
