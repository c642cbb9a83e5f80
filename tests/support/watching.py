"""Watching sandbox servers through the real Monitor."""

import contextlib

from mysqltop.advice.engine import Advisors
from mysqltop.advice.loader import load_advisors
from mysqltop.api import advisor
from mysqltop.connect.target import Target
from mysqltop.monitor import Monitor


class Watch:
    """A running Monitor, seen from its first server."""

    def __init__(self, monitor, name):
        self.monitor = monitor
        self.name = name

    @property
    def diagnosis(self):
        return self.monitor.moment[self.name]

    @property
    def now(self):
        return self.diagnosis.now

    async def until(self, condition, timeout=60):
        """The first true value of `condition(snapshot)`."""
        return await self._until(lambda diagnosis: condition(diagnosis.now), timeout)

    async def snapshot(self, condition=lambda snapshot: True, timeout=60):
        """The first snapshot of which the condition is true."""
        return await self.until(lambda snapshot: condition(snapshot) and snapshot, timeout)

    async def ticks(self, count=2):
        """The snapshot that many ticks from now. After two, every-tick sources were read after this call."""
        for _ in range(count):
            clock = self.now.clock
            await self.until(lambda snapshot, clock=clock: snapshot.clock > clock)
        return self.now

    async def finding(self, id, where=lambda finding: True, timeout=60):
        return await self._until(
            lambda d: next((f for f in d.findings if f.id == id and where(f)), None), timeout
        )

    async def cleared(self, id, timeout=60):
        await self._until(lambda diagnosis: all(f.id != id for f in diagnosis.findings), timeout)

    async def _until(self, condition, timeout):
        return await self.monitor.until(
            lambda moment: self.name in moment and condition(moment[self.name]), timeout
        )


def reading(*sources, beside=None):
    """Advisors whose only effect is that these sources are sampled, beside one built-in advisor if named."""
    built_in = [load_advisors(user=False).by_id[beside]] if beside else []
    return Advisors([advisor("reader", sources=sources)(lambda window, context: ()), *built_in])


def threads_of(server, *users):
    return [row for row in server.records("SHOW PROCESSLIST") if row["user"] in users]


def target_of(server):
    """A Target from a sandbox server, a URL or a Target."""
    return server if isinstance(server, Target) else Target.from_url(getattr(server, "url", server))


@contextlib.asynccontextmanager
async def watch(*servers, advisors=None, interval=0.25):
    """Sample these servers in the background. It is entered once the first one has had a tick."""
    targets = [target_of(server) for server in servers]
    monitor = Monitor(targets, advisors, interval)
    async with monitor:
        watching = Watch(monitor, targets[0].name)
        await watching.snapshot()
        yield watching
