"""Watching several servers whose replication matters from the first snapshot on."""

import contextlib

from tests.support import watching


def windows(watched):
    return {name: diagnosis.window for name, diagnosis in watched.monitor.moment.items()}


@contextlib.asynccontextmanager
async def watch(*servers, **how):
    """Entered once every server has been through all of its sources, which a slow first tick may not."""

    def settled(diagnosis):
        frame = diagnosis.now.frame
        return "replica_status" in frame.previous or "replica_status" in frame.failures

    async with watching.watch(*servers, **how) as watched:
        await watched.monitor.until(lambda moment: all(map(settled, moment.values())), 60)
        yield watched
