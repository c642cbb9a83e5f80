"""Telling a statement that hangs in the server from a link that died silently.

A thread stuck on a latch ignores KILL, so hanging up and asking again would pile up threads on a
server that is already in trouble. A silent connection is given up only when the server says that
its thread is gone or idle.
"""

import asyncio
import math
from collections.abc import Sequence
from contextlib import suppress

from mysqltop.capabilities import hung_status_blocks_disconnects
from mysqltop.errors import ServerError
from mysqltop.readings import Frame, number
from mysqltop.sampling import clock
from mysqltop.sampling.connection import ConnectionLost, SamplingConnection
from mysqltop.sampling.connections import Connections

# Unlike information_schema.processlist, it needs no temporary table, so it answers when InnoDB does not.
LIST_THREADS = "SHOW PROCESSLIST"
SUSPECT_AFTER = 4.0
SUSPECT_UNLIKELY_AFTER = 10.0
"""When the first silent read is known to hang, or a later one was answered, the link is an unlikely cause."""
SUSPECT_RISKY_AFTER = 300.0
"""Instead, where the connection that asks could not leave while the hang lasts."""
OVERTAKEN = 0.1
CHECK_EVERY = 15.0
PROBE_DEADLINE = 30.0
ANSWER_IN_TRANSIT = 3


class Watchdog:
    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._last_check = -math.inf
        self._probed: float | None = None
        self.task: asyncio.Task[None] | None = None

    async def check_through(self, answering: SamplingConnection) -> None:
        """Ask about the silent connections on one that answers: at once about each, then now and again."""
        now, last = clock.now(), self._last_check
        silent = [each for each in self._connections if each.waited(now) > SUSPECT_AFTER and each.connected]
        if any(each.waited(last) <= SUSPECT_AFTER or now - last >= CHECK_EVERY for each in silent):
            self._last_check = now
            with suppress(ServerError):
                await self._close_dead(silent, answering)

    def check_from_outside(self, now: float, frame: Frame) -> None:
        """Ask on a new connection if all are silent, and only once.

        On MySQL 5.7 no thread can end while SHOW GLOBAL STATUS hangs, so each further one would stay.
        """
        silent = [each for each in self._connections if each.connected]
        if not silent or (self.task and not self.task.done()):
            return
        if any(each.waited(now) < SUSPECT_AFTER for each in silent):
            return
        first = max(silent, key=lambda each: each.waited(now))
        since = first.waiting_since or now
        may_hang = first.reader is not None and first.reader.source.blocks_on is not None
        unlikely = may_hang or any(each.last_answered > since + OVERTAKEN for each in silent)
        delay = SUSPECT_RISKY_AFTER if hung_status_blocks_disconnects(frame) else SUSPECT_UNLIKELY_AFTER
        if since != self._probed and (not unlikely or now - since > delay):
            self.task = asyncio.create_task(self._probe(silent, first))

    async def _probe(self, silent: Sequence[SamplingConnection], first: SamplingConnection) -> None:
        probe, since = self._connections.new(), first.waiting_since
        try:
            while first.waiting_since == since and not await self._connections.open(probe):
                await asyncio.sleep(1)
            if probe.connected and first.waiting_since == since:
                self._probed = since
                with suppress(ServerError, ConnectionLost, TimeoutError):
                    await asyncio.wait_for(self._close_dead(silent, probe), PROBE_DEADLINE)
        finally:
            await probe.close()

    async def _close_dead(self, silent: Sequence[SamplingConnection], answering: SamplingConnection) -> None:
        # A proxy may run our statement in any session of any server, so no id tells where it is.
        if self._connections.route.proxied:
            return
        waits = [(each, each.waiting_since) for each in silent]
        rows = (await answering.run(LIST_THREADS)).rows
        working = {number(r[0]) for r in rows if r[4] != "Sleep" or (number(r[5]) or 0) < ANSWER_IN_TRANSIT}
        for each, since in waits:
            if each.session and since and each.waiting_since == since and each.session.id not in working:
                await each.close()
