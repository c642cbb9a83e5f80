"""Sampling one server: carrying out what `plan` decides, and reporting each tick.

A tick reports what has arrived by its deadline, so ticks never queue up.
"""

import asyncio
import logging
import math
from collections.abc import Iterable
from contextlib import suppress

from mysqltop import error_numbers
from mysqltop.connect.connection import Connection
from mysqltop.connect.route import Route
from mysqltop.connect.target import Target
from mysqltop.readings import UNANSWERED, Failure, Reading, ServerIdentity, Tick
from mysqltop.readings import State as ServerState
from mysqltop.sampling import clock, plan
from mysqltop.sampling.connection import ConnectionLost, SamplingConnection
from mysqltop.sampling.connections import RETRY_EXTRA_CONNECTION, Connections
from mysqltop.sampling.host import HostReader
from mysqltop.sampling.inbox import Inbox
from mysqltop.sampling.pace import Pace
from mysqltop.sampling.plan import STALLED_AFTER, Decision, Role, State
from mysqltop.sampling.policy import USUAL, Policy
from mysqltop.sampling.source_reader import SourceReader
from mysqltop.sampling.watchdog import OVERTAKEN, Watchdog
from mysqltop.sources.source import Source
from mysqltop.store.scrub import remove_passwords
from mysqltop.text import one_line

log = logging.getLogger(__name__)

FIRST_ANSWER = 2.5
FIRST_ANSWER_OVER_SSH = 15.0
HEAD_START = 0.3
"""How long the slow connection waits for the fast one, whose readings are its signals."""
INTERRUPTED = Failure("the connection went before this read was answered")
NO_ANSWER = Failure("the server does not answer")


class Sampler:
    def __init__(self, target: Target, sources: Iterable[Source], pace: Pace) -> None:
        self.target = target
        self.route = Route(target)
        self.interval = pace.interval
        self.connections = Connections(self.route, self.interval, self._forget_server)
        self._fast, self._slow, self._spare = self.connections
        self._pace = pace
        self._policy = USUAL
        self._sources = sorted((each for each in sources if each.queries), key=lambda source: source.order)
        self._readers = [SourceReader(source) for source in self._sources]
        self._blocking = [each for each in self._readers if each.source.blocks_on]
        self._never_blocking = [each for each in self._readers if not each.source.blocks_on]
        self._requests: list[SourceReader] = []
        self._hung: list[SourceReader] = []
        self._inbox = Inbox(target.name)
        self._host = HostReader(self.route)
        self._host_round: asyncio.Task[None] | None = None
        self._host_asked = -math.inf
        self._watchdog = Watchdog(self.connections)
        self._status_wanted_since: float | None = None
        self._status_failure: Failure | None = None
        self._status_came_by: Connection | None = None
        self._answered: float | None = None
        self._state: ServerState | None = None

    def use_policy(self, policy: Policy) -> None:
        if policy is not self._policy:
            self._policy = policy
            for reader, source in zip(self._readers, self._sources, strict=True):
                reader.source = policy.adapt(source)
            for connection in self.connections:
                connection.before_parsing = self._pace.after_keys if policy.parses_after_keys else None

    def start_late(self, delay: float) -> None:
        """Note that this server's ticks begin `delay` seconds into each interval."""
        for reader in self._readers:
            reader.phase = self._policy.phase(delay, self.interval)

    def request(self, source: Source) -> None:
        """Read a source once, in the next tick."""
        if all(waiting.source.name != source.name for waiting in self._requests):
            self._requests.append(SourceReader(source))

    def hurry(self) -> None:
        """Read every source in the next tick, whatever its cadence."""
        for reader in self._readers:
            reader.hurry()

    async def tick(self, timeout: float | None = None) -> Tick:
        """Start the rounds that are due, and report what has arrived within `timeout` seconds."""
        await self._pace.turn()
        began, wanted_since = clock.now(), self._status_wanted_since
        if timeout is None:
            timeout = plan.tick_timeout(None if wanted_since is None else began - wanted_since)
        if wanted_since is None:
            self._status_wanted_since = began
            if self._answered is None:
                timeout = max(timeout, FIRST_ANSWER_OVER_SSH if self.target.ssh else FIRST_ANSWER)
        self._raise_crashes()
        self._watchdog.check_from_outside(began, self._inbox.frame)

        planned = plan.plan_tick(self.connections.activities(began), self._status_is_late(began))
        for role in planned.start:
            work = (self._fast_round, self._slow_round, self._spare_round)[role]
            self.connections[role].round = asyncio.create_task(work())
        if planned.close_spare:
            await self._spare.close()
        if rounds := [task for role in planned.wait_for if (task := self.connections[role].round)]:
            await asyncio.wait(rounds, timeout=timeout)

        host_unread_for = began - self._host_asked + self.interval / 2
        if self._policy.host_is_due(self._inbox.frame, host_unread_for, self._status_wanted_since is None):
            self._host_asked = began
            await self._read_host(max(began + timeout - clock.now(), 0.05))
        # Before the tick gets its time, so that ticks are diagnosed in the order in which they replay.
        await self._pace.turn()
        self._raise_crashes()
        return self._report()

    async def close(self) -> None:
        helpers = [task for task in (self._watchdog.task, self._host_round) if task]
        for task in helpers:
            task.cancel()
        await asyncio.gather(*helpers, *(each.close() for each in self.connections), return_exceptions=True)
        await self.route.close()

    def _takes_over(self, role: Role) -> bool:
        return plan.takes_over(role, self.connections.activities(clock.now()))

    async def _fast_round(self) -> None:
        fast = self._fast
        # A connection that was killed while idle is replaced within the same tick.
        for _ in range(2):
            if not fast.connected:
                if not await self.connections.open(fast):
                    return
                self.hurry()
            with suppress(ConnectionLost):
                await self._read_due(self._never_blocking, fast)
                if self._takes_over(Role.FAST):
                    await self._read_blocking(fast)
                await self._watchdog.check_through(fast)
                return

    async def _slow_round(self) -> None:
        slow = self._slow
        await self._let_fast_go_first()
        for _ in range(2):
            if not slow.connected and not await self._open_slow():
                await self._read_on_the_only_connection()
                return
            with suppress(ConnectionLost):
                if self._fast.waited(clock.now()) > OVERTAKEN:
                    # Shows the watchdog that the link works, before this connection too may hang.
                    await slow.keep_alive(unused_for=0)
                if self._takes_over(Role.SLOW):
                    await self._read_due(self._never_blocking, slow)
                await self._read_blocking(slow)
                await self._watchdog.check_through(slow)
                await slow.keep_alive()
                return

    async def _spare_round(self) -> None:
        spare = self._spare
        if spare.connected or await self.connections.open(spare):
            with suppress(ConnectionLost):
                await self._read_due(self._never_blocking, spare)
                await self._watchdog.check_through(spare)

    async def _let_fast_go_first(self) -> None:
        """Wait a little for the fast round or, while connecting, for all of it unless a read in it hangs."""
        fast = self._fast
        if fast.round and fast.waited(clock.now()) < STALLED_AFTER:
            connecting = not fast.connected and not self._slow.connected
            await asyncio.wait([fast.round], timeout=HEAD_START)
            while connecting and (now := fast.activity(clock.now())).in_round:
                if now.is_past_status and now.state >= State.LATE:
                    break
                await asyncio.wait([fast.round], timeout=HEAD_START)

    async def _open_slow(self) -> bool:
        slow = self._slow
        if not self._fast.connected or clock.now() < slow.retry_at:
            return False
        if await self.connections.open(slow):
            return True
        slow.retry_at = clock.now() + RETRY_EXTRA_CONNECTION
        return False

    async def _read_on_the_only_connection(self) -> None:
        fast = self._fast
        if fast.round:
            await asyncio.wait([fast.round], timeout=STALLED_AFTER)
        if fast.connected and not fast.in_round:

            async def borrowed_round() -> None:
                with suppress(ConnectionLost):
                    await self._read_blocking(fast)

            fast.round = asyncio.create_task(borrowed_round())
            await asyncio.wait([fast.round], timeout=STALLED_AFTER)

    async def _read_blocking(self, connection: SamplingConnection) -> None:
        await self._read_due(self._blocking, connection)
        requests = self._requests
        while requests and not plan.is_held_back(requests[0].source, self.connections.in_flight):
            await self._read_due([requests.pop(0)], connection)

    async def _read_due(self, readers: Iterable[SourceReader], connection: SamplingConnection) -> None:
        now, in_flight = clock.now(), self.connections.in_flight
        for reader in readers:
            source = reader.source
            if in_flight and plan.is_held_back(source, in_flight):
                continue
            try:
                decision = reader.decide(self._inbox.frame, now, self.interval)
                if decision is Decision.DROP:
                    self._inbox.drop(source.name)
                if decision is not Decision.READ:
                    continue
                await self._read(reader, connection)
            except ConnectionLost:
                raise
            except Exception as error:
                # A source's conditions may be a plugin's code, and must cost only that source.
                log.debug("source %s failed", source.name, exc_info=True)
                message = f"source {source.name} failed: {type(error).__name__}: {error}"
                self._inbox.put(reader.failed(Failure(one_line(message, 200))))
            await self._pace.turn()
            now, in_flight = clock.now(), self.connections.in_flight

    async def _read(self, reader: SourceReader, connection: SamplingConnection) -> None:
        connection.reader, frame = reader, self._inbox.frame
        try:
            if reading := await reader.read(connection.run, frame):
                before = frame.latest.get(reading.source)
                self._receive(remove_passwords(reading, reader.source, before), connection)
        finally:
            connection.reader = None

    def _receive(self, reading: Reading, connection: SamplingConnection) -> None:
        if reading.source == "status":
            self._status_failure = reading.failure
            if reading.failure:
                return
            self._status_wanted_since, self._answered = None, reading.wall
            if self._has_restarted(reading, connection):
                self._slow.retry_at = 0.0
                self._reset_readers()
        elif reading.source == "variables" and not reading.failure:
            self.route.check_variables(ServerIdentity.from_variables(reading.pairs))
        self._inbox.put(reading)

    def _has_restarted(self, status: Reading, connection: SamplingConnection) -> bool:
        if (session := connection.session) is None:
            return False
        before, self._status_came_by = self._status_came_by, session
        # The spare's id is the highest, and going back to a lower one would look like a restart.
        session_id = None if connection is self._spare else session.id
        return self._inbox.restarted(status, session_id, reconnected=session is not before)

    def _reset_readers(self) -> None:
        for reader in self._readers:
            reader.reset()

    def _forget_server(self) -> None:
        if self._host_round:
            self._host_round.cancel()
        self._inbox.forget_server()
        self._reset_readers()
        self._status_wanted_since = self._status_wanted_since or clock.now()

    async def _read_host(self, timeout: float) -> None:
        async def read() -> None:
            await self._pace.turn()
            for reading in await self._host.read(self._inbox.frame):
                self._inbox.put(reading)

        if self._host_round is None or self._host_round.done():
            self._host_round = asyncio.create_task(read())
            await asyncio.wait([self._host_round], timeout=timeout)

    def _raise_crashes(self) -> None:
        for task in (*[each.round for each in self.connections], self._host_round, self._watchdog.task):
            if task and task.done() and not task.cancelled():
                task.result()

    def _status_is_late(self, now: float) -> bool:
        return self._status_wanted_since is not None and now - self._status_wanted_since >= STALLED_AFTER

    def _delay_is_ours(self, now: float) -> bool:
        """Tell whether the status has not even been asked, as when this machine is overloaded."""
        fast = self._fast
        return (
            fast.connected
            and fast.session is self._status_came_by
            and not self._status_failure
            and not plan.status_is_held_up(self.connections.activities(now))
        )

    def _server_state(self, now: float) -> tuple[ServerState, Failure | None]:
        if self._status_wanted_since is None:
            return "up", None
        if (refusal := self._fast.error) and not self.connections.session_ids:
            return "down", Failure(str(refusal), refusal.code)
        if self._status_failure and self._status_failure.code not in error_numbers.INTERRUPTED:
            return "down", self._status_failure
        if self._status_is_late(now) and not self._delay_is_ours(now):
            return "stalled", NO_ANSWER
        return "up", None

    def _report(self) -> Tick:
        now = clock.now()
        state, failure = self._server_state(now)
        self.connections.log_changes(now)
        if state != self._state:
            self._state = state
            log.debug("%s is %s%s", self.target.name, state, f": {failure.message}" if failure else "")
        if state == "up":
            self._report_hanging_sources(now)
        return self._inbox.take(
            state=state,
            error=failure and failure.message,
            error_code=failure and failure.code,
            since=None if state == "up" else self._answered,
            own_sessions=self.connections.session_ids,
            interval=self.interval,
            identity=self.route.identity,
            other_servers=self.route.other_servers,
            proxied=self.route.proxied,
        )

    def _report_hanging_sources(self, now: float) -> None:
        hanging = [e.reader for e in self.connections if e.reader and e.waited(now) > STALLED_AFTER]
        before, self._hung = self._hung, hanging
        told = self._inbox.frame.unanswered if before or hanging else []
        for reader in hanging:
            if reader.source.name not in told:
                self._inbox.put(reader.failed(UNANSWERED))
        for reader in before:
            if reader.source.name in told and reader not in hanging:
                self._inbox.put(reader.failed(INTERRUPTED))
