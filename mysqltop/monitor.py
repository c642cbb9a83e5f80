"""Watching live servers: a sampler for each, all feeding one pipeline."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Self, TypeVar

from mysqltop.advice.loader import Advisors, load_advisors
from mysqltop.connect.connection import Connection
from mysqltop.connect.route import Route
from mysqltop.connect.target import Target
from mysqltop.errors import UsageError
from mysqltop.model.database_time.baseline import Baseline
from mysqltop.model.topics import builtin_sources
from mysqltop.pipeline import Pipeline, Update
from mysqltop.readings import Tick
from mysqltop.sampling.pace import Pace
from mysqltop.sampling.policy import policy_for, stagger
from mysqltop.sampling.sampler import Sampler
from mysqltop.sources.replication import heartbeat_source
from mysqltop.sources.source import Source
from mysqltop.store.redact import redact_tick
from mysqltop.timeline import Diagnosis, Mark, Moment, link_servers

T = TypeVar("T")

SAMPLE_TIMEOUT = 3.0


class Monitor:
    def __init__(
        self,
        targets: Sequence[Target],
        advisors: Advisors | None = None,
        interval: float = 1.0,
        *,
        redact: bool = False,
    ) -> None:
        self.advisors = advisors or load_advisors(user=False)
        self.interval = interval
        """As asked for. A tick's own `interval` is longer while this machine cannot keep up."""
        self.sources = {source.name: source for source in (*builtin_sources(), *self.advisors.sources)}
        self._pipeline = Pipeline(self.advisors)
        self.episodes = self._pipeline.episodes
        self.pace = Pace(interval)
        self._redact = redact
        self._samplers: dict[str, Sampler] = {}
        self._moment: dict[str, Diagnosis] = {}
        self._linked: Moment | None = None
        self._loops: dict[str, asyncio.Task[None]] = {}
        self._listeners: list[Callable[[Update], object]] = []
        self._waiting_marks: defaultdict[str, list[Mark]] = defaultdict(list)
        self._running = False
        self._updated = asyncio.Event()
        self._crash: BaseException | None = None
        for target in targets:
            self.add(target)

    @property
    def moment(self) -> Moment:
        """The servers that have had a tick, in the order in which they were named."""
        self._linked = self._linked or link_servers(self._moment)
        return self._linked

    @property
    def sampled(self) -> Collection[str]:
        """The names in `moment`, without the cost of linking their findings."""
        return self._moment.keys()

    @property
    def targets(self) -> Mapping[str, Target]:
        return {name: sampler.target for name, sampler in self._samplers.items()}

    def route(self, server: str) -> Route:
        return self._samplers[server].route

    def connection(self, server: str) -> AbstractAsyncContextManager[Connection]:
        """Lend a connection to the sampled server for the length of an action. It is not read-only."""
        return self._samplers[server].connections.lend()

    def add(self, target: Target) -> None:
        if target.name in self._samplers:
            raise UsageError(f"{target.name} is already watched")
        sources = dict(self.sources)
        if target.heartbeat_table:
            heartbeat = heartbeat_source(target.heartbeat_table)
            sources[heartbeat.name] = heartbeat
        self._samplers[target.name] = Sampler(target, sources.values(), self.pace)
        self._apply_policy()
        if self._running:
            self._start(target.name, delay=0.0)

    async def remove(self, server: str) -> None:
        sampler = self._samplers.pop(server)
        self._apply_policy()
        if loop := self._loops.pop(server, None):
            loop.cancel()
            await asyncio.wait([loop])
        self._pipeline.forget(server)
        self._moment.pop(server, None)
        self._linked = None
        await sampler.close()

    def subscribe(self, listener: Callable[[Update], object]) -> None:
        self._listeners.append(listener)

    def mark(self, mark: Mark) -> None:
        """Put an action on the timeline, with its server's next update."""
        self._waiting_marks[mark.server].append(mark)

    def accept_as_normal(self, server: str) -> None:
        """Make the server's last seconds its baseline, from its next tick on."""
        if not self._pipeline.accept_as_normal(server):
            raise UsageError(f"{server} has not been sampled lately, so there is nothing to accept")
        now = self._moment[server].now
        self.mark(Mark("action", server, now.wall, now.clock, "The present load was accepted as normal"))

    def inherit_baseline(self, server: str, baseline: Baseline) -> None:
        """Go on from a recorded baseline, from the server's next tick on."""
        self._pipeline.inherit_baseline(server, baseline)

    def request(self, server: str, source: Source) -> None:
        """Read a source that is too costly to sample, once, in the server's next tick."""
        self.sources.setdefault(source.name, source)
        self._samplers[server].request(source)

    def hurry(self, server: str) -> None:
        """Read all of a server's sources in its next tick: something was just changed there."""
        self._samplers[server].hurry()

    async def sample(self, *, everything: bool = True, timeout: float = SAMPLE_TIMEOUT) -> Moment:
        """Sample every server once, now: the alternative to sampling in the background."""
        samplers = list(self._samplers.values())
        if everything:
            for sampler in samplers:
                sampler.hurry()
        ticks = await asyncio.gather(*(sampler.tick(timeout) for sampler in samplers))
        for tick in sorted(ticks, key=lambda tick: tick.clock):
            self._publish(tick)
        return self.moment

    async def until(self, condition: Callable[[Moment], T | None], timeout: float | None = None) -> T:
        """Wait until every server has had a tick and the condition gives something true."""
        async with asyncio.timeout(timeout):
            while True:
                if self._crash:
                    raise self._crash
                complete = len(self._moment) == len(self._samplers)
                if complete and (found := condition(self.moment)):
                    return found
                self._updated.clear()
                await self._updated.wait()

    async def wait(self) -> None:
        """Wait until sampling or a listener raises, and raise that."""
        # Not through `until`, which would fold the whole fleet's findings at each server's tick.
        while not self._crash:
            self._updated.clear()
            await self._updated.wait()
        raise self._crash

    async def __aenter__(self) -> Self:
        self._running = True
        for server, delay in zip(self._samplers, stagger(len(self._samplers), self.interval), strict=True):
            self._samplers[server].start_late(delay)
            self._start(server, delay)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
        if self._crash and exception[0] is None:
            raise self._crash

    async def close(self) -> None:
        self._running = False
        loops = list(self._loops.values())
        self._loops.clear()
        for loop in loops:
            loop.cancel()
        await asyncio.gather(*loops, return_exceptions=True)
        await asyncio.gather(*(sampler.close() for sampler in self._samplers.values()))

    def _apply_policy(self) -> None:
        for sampler in self._samplers.values():
            sampler.use_policy(policy_for(len(self._samplers)))

    def _start(self, server: str, delay: float) -> None:
        self._loops[server] = asyncio.create_task(self._sample_for_ever(self._samplers[server], delay))

    async def _sample_for_ever(self, sampler: Sampler, delay: float) -> None:
        time = asyncio.get_running_loop().time
        due = time() + delay
        try:
            while True:
                await asyncio.sleep(due - time())
                self.pace.measure(late=time() - due)
                self._publish(await sampler.tick())
                interval = sampler.interval = self.pace.interval
                due += interval
                # Missed ticks are skipped, whole ones at a time so that the servers stay staggered.
                if (late := time() - due) > interval / 2:
                    due += (late // interval + 1) * interval
        except Exception as crash:
            self._crash = crash
            self._updated.set()

    def _publish(self, tick: Tick) -> None:
        update = self._pipeline.add(redact_tick(tick, self.sources) if self._redact else tick)
        is_first = tick.server not in self._moment
        self._moment[tick.server], self._linked = update.diagnosis, None
        if is_first:
            self._moment = {name: self._moment[name] for name in self._samplers if name in self._moment}
        if actions := self._waiting_marks.pop(tick.server, None):
            update = replace(update, marks=(*actions, *update.marks))
        for listener in self._listeners:
            listener(update)
        self._updated.set()
