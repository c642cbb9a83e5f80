"""Telling a statement that hangs in the server from a link that died silently.

A thread stuck on a latch ignores KILL, so hanging up and asking again would pile up threads on a
server that is already in trouble. A silent connection is given up only when the server says that
its thread is gone or idle.
"""

import asyncio
from collections.abc import Sequence

from mysqltop.errors import ServerError
from mysqltop.readings import number
from mysqltop.sampling.lane import Lane
from mysqltop.sampling.question import LinkLost

# Unlike information_schema.processlist, it needs no temporary table, so it answers when InnoDB does not.
LIST_THREADS = "SHOW PROCESSLIST"
SUSPECT_AFTER = 4.0
FIRST_PAUSE = 3.0
LONGEST_PAUSE = 30.0
ANSWER_IN_TRANSIT = 3


def suspects(lanes: Sequence[Lane], now: float) -> list[Lane]:
    return [lane for lane in lanes if lane.connected and lane.waited(now) > SUSPECT_AFTER]


async def _working_threads(witness: Lane) -> set[int] | None:
    try:
        if not await witness.open():
            return None
        async with asyncio.timeout(LONGEST_PAUSE):
            rows = (await witness.run(LIST_THREADS)).rows
    except (ServerError, LinkLost, TimeoutError):
        return None
    finally:
        await witness.close()
    return {
        int(number(row[0]) or 0)
        for row in rows
        if row[4] != "Sleep" or (number(row[5]) or 0) < ANSWER_IN_TRANSIT
    }


async def drop_dead_links(silent: Sequence[Lane], witness: Lane) -> None:
    """Ask through a short-lived connection, again and again, while any of these lanes stays silent."""
    waits = {lane: lane.waiting_since for lane in silent}
    pause = FIRST_PAUSE
    while True:
        working = await _working_threads(witness)
        waits = {lane: since for lane, since in waits.items() if lane.waiting_since == since}
        for lane in list(waits):
            connection = lane.connection
            if working is not None and connection and connection.id not in working:
                await lane.close()
                del waits[lane]
        if not waits:
            return
        await asyncio.sleep(pause)
        if all(lane.waiting_since != since for lane, since in waits.items()):
            return
        if working is not None:
            pause = min(pause * 2, LONGEST_PAUSE)
