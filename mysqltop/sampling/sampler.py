"""Sampling one server over two connections.

A statement that hangs keeps its lane and is never sent again until it returns; meanwhile another lane
takes over whatever does not wait on the same thing. A tick reports what has arrived by its deadline,
so ticks never queue up.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress

from mysqltop.connect.connection import Connection
from mysqltop.connect.route import Route
from mysqltop.connect.target import Target
from mysqltop.errors import ServerError
from mysqltop.readings import UNANSWERED, Failure, Reading, State, Tick
from mysqltop.sampling import clock, thrift
from mysqltop.sampling.host import HostReader
from mysqltop.sampling.inbox import Inbox
from mysqltop.sampling.lane import ACTION_SETTINGS, FIRST_CONNECT_TIMEOUT, NO_ROOM, Lane
from mysqltop.sampling.lanes import PATIENCE, STALLED_AFTER, Lanes, hangs_after_status
from mysqltop.sampling.pace import Pace
from mysqltop.sampling.question import LinkLost, Question
from mysqltop.sampling.watchdog import OVERTAKEN, Watchdog
from mysqltop.sources.source import Source
from mysqltop.store.scrub import remove_passwords
from mysqltop.text import one_line

FIRST_ANSWER = 2.5
FIRST_ANSWER_OVER_SSH = 15.0
HEAD_START = 0.3
"""How long the second lane waits for the first, whose readings are its signals."""
RETRY_SECOND_CONNECTION = 30.0
INTERRUPTED = Failure("the connection went before this read was answered")


class Sampler:
    def __init__(self, target: Target, sources: Iterable[Source], pace: Pace) -> None:
        self.target = target
        self.route = Route(target)
        self.interval = interval = pace.interval
        self._pace = pace
        self._thrifty = False
        self._sources = sorted((each for each in sources if each.queries), key=lambda source: source.order)
        self._questions = [Question(source) for source in self._sources]
        self._blocking = [each for each in self._questions if each.source.blocks_on]
        self._never_blocking = [each for each in self._questions if not each.source.blocks_on]
        self._requests: list[Question] = []
        self._lanes = Lanes(self.route, interval)
        self._quick, self._other, self._spare = self._lanes
        self._hung: list[Question] = []
        self._inbox = Inbox(target.name)
        self._host = HostReader(self.route)
        self._host_round: asyncio.Task[None] | None = None
        self._host_asked = -math.inf
        self._watchdog = Watchdog(list(self._lanes), lambda: Lane(self.route, interval))
        self._status_wanted_since: float | None = None
        self._answered: float | None = None
        self._status_came_by: Connection | None = None

    def be_thrifty(self, thrifty: bool) -> None:
        """Take up the cadences for a large fleet, or the usual ones again."""
        if thrifty != self._thrifty:
            self._thrifty = thrifty
            for question, source in zip(self._questions, self._sources, strict=True):
                question.source = thrift.thrifty(source) if thrifty else source
            for lane in self._lanes:
                # It dates an answer a little late, which is worth it only when dozens arrive at once.
                lane.before_parsing = self._pace.after_keys if thrifty else None

    def shift(self, phase: float) -> None:
        """Bring each source's cadence forward by this share of its period."""
        for question in self._questions:
            question.phase = phase

    def request(self, source: Source) -> None:
        """Read a source once, in the next tick."""
        if all(waiting.source.name != source.name for waiting in self._requests):
            self._requests.append(Question(source))

    def hurry(self) -> None:
        """Read every source in the next tick, whatever its cadence."""
        for question in self._questions:
            question.hurry()

    @asynccontextmanager
    async def lend_connection(self) -> AsyncIterator[Connection]:
        """A new connection or, on a server with no room for one, a sampling connection that is idle."""
        try:
            connection = await self.route.connect(FIRST_CONNECT_TIMEOUT)
        except ServerError as error:
            idle = self._lanes.idle_connection(clock.now())
            if error.code not in NO_ROOM or idle is None:
                raise
            yield idle
            return
        try:
            await asyncio.wait_for(connection.query(ACTION_SETTINGS), FIRST_CONNECT_TIMEOUT)
            yield connection
        finally:
            await connection.aclose()

    async def tick(self, patience: float | None = None) -> Tick:
        await self._pace.turn()
        began = clock.now()
        patience = self._usual_patience(began) if patience is None else patience
        if self._status_wanted_since is None:
            self._status_wanted_since = began
            if self._answered is None:
                patience = max(patience, FIRST_ANSWER_OVER_SSH if self.target.ssh else FIRST_ANSWER)
        self._raise_crashes()
        self._watchdog.look_from_outside(began, self._inbox.frame)

        rounds = []
        if not self._quick.busy:
            self._quick.round = asyncio.create_task(self._quick_round())
        if self._quick.round and (self._quick.waited(began) < STALLED_AFTER or self._status_is_late(began)):
            rounds.append(self._quick.round)
        if not self._other.busy:
            self._other.round = asyncio.create_task(self._other_round())
            rounds.append(self._other.round)
        # Hanging up on a spare that waits would leave its thread in the server, and the next spare's too.
        if not self._spare.busy:
            if self._lanes.need_the_spare(began):
                self._spare.round = asyncio.create_task(self._spare_round())
                rounds.append(self._spare.round)
            else:
                await self._spare.close()
        if rounds:
            await asyncio.wait(rounds, timeout=patience)
        if self._host_is_due(began):
            self._host_asked = began
            await self._read_host(max(began + patience - clock.now(), 0.05))
        # Before the tick gets its time, so that ticks are diagnosed in the order in which they replay.
        await self._pace.turn()
        self._raise_crashes()
        return self._report()

    async def close(self) -> None:
        helpers = [task for task in (self._watchdog.task, self._host_round) if task]
        for task in helpers:
            task.cancel()
        await asyncio.gather(*helpers, *(lane.close() for lane in self._lanes), return_exceptions=True)
        await self.route.close()

    def _usual_patience(self, now: float) -> float:
        """A tick ends early to tell that the server has stalled."""
        since = self._status_wanted_since
        until_stalled = 0.0 if since is None else since + STALLED_AFTER - now
        return min(PATIENCE, until_stalled + 0.05) if until_stalled > 0 else PATIENCE

    def _host_is_due(self, now: float) -> bool:
        if not self._thrifty or self._status_wanted_since is not None:
            return True
        return thrift.host_is_due(self._inbox.frame, now - self._host_asked + self.interval / 2)

    async def _quick_round(self) -> None:
        lane, other = self._quick, self._other
        # A connection that was killed while idle is replaced within the same tick.
        for _ in range(2):
            if not lane.connected:
                if not await lane.open():
                    return
                self.hurry()
            with suppress(LinkLost):
                await self._ask(lane, blocking=False)
                if other.asking and other.waited(clock.now()) > STALLED_AFTER:
                    await self._ask(lane, blocking=True)
                await self._watchdog.look_through(lane)
                return

    async def _other_round(self) -> None:
        quick, lane = self._quick, self._other
        await self._let_quick_go_first()
        for _ in range(2):
            if not lane.connected and not await self._open_second():
                await self._ask_on_the_only_connection()
                return
            with suppress(LinkLost):
                if quick.waited(clock.now()) > OVERTAKEN:
                    # Shows the watchdog that the link works, before this lane too may hang.
                    await lane.keep_alive(unused_for=0)
                if not quick.connected or quick.waited(clock.now()) > STALLED_AFTER:
                    await self._ask(lane, blocking=False)
                await self._ask(lane, blocking=True)
                await self._watchdog.look_through(lane)
                await lane.keep_alive()
                return

    async def _let_quick_go_first(self) -> None:
        """While connecting, for its whole round, unless a read in it hangs."""
        quick = self._quick
        if quick.round and quick.waited(clock.now()) < STALLED_AFTER:
            connecting = not quick.connected and not self._other.connected
            await asyncio.wait([quick.round], timeout=HEAD_START)
            while connecting and quick.busy and not hangs_after_status(quick, clock.now()):
                await asyncio.wait([quick.round], timeout=HEAD_START)

    async def _spare_round(self) -> None:
        lane = self._spare
        if lane.connected or await lane.open():
            with suppress(LinkLost):
                await self._ask(lane, blocking=False)
                await self._watchdog.look_through(lane)

    async def _open_second(self) -> bool:
        quick, lane = self._quick, self._other
        if not quick.connected or clock.now() < lane.retry_at:
            return False
        if await lane.open():
            return True
        lane.retry_at = clock.now() + RETRY_SECOND_CONNECTION
        return False

    async def _ask_on_the_only_connection(self) -> None:
        quick = self._quick
        if quick.round:
            await asyncio.wait([quick.round], timeout=STALLED_AFTER)
        if quick.connected and not quick.busy:

            async def borrowed_round() -> None:
                with suppress(LinkLost):
                    await self._ask(quick, blocking=True)

            quick.round = asyncio.create_task(borrowed_round())
            await asyncio.wait([quick.round], timeout=STALLED_AFTER)

    async def _ask(self, lane: Lane, *, blocking: bool) -> None:
        now = clock.now()
        for question in self._blocking if blocking else self._never_blocking:
            try:
                if self._lanes.may_ask(question) and self._is_due(question, now):
                    await self._read(question, lane)
                    await self._pace.turn()
                    now = clock.now()
            except LinkLost:
                raise
            except Exception as error:
                # A source's conditions may be a plugin's code, and must cost only that source.
                message = f"source {question.source.name} failed: {type(error).__name__}: {error}"
                self._inbox.put(question.failed(Failure(one_line(message, 200))))
        while blocking and self._requests and self._lanes.may_ask(self._requests[0]):
            if self._is_due(request := self._requests.pop(0), clock.now()):
                await self._read(request, lane)

    def _is_due(self, question: Question, now: float) -> bool:
        if question.dormant(now, self.interval):
            return False
        frame = self._inbox.frame
        if question.wanted(frame):
            return question.due(frame, now, self.interval)
        self._inbox.drop(question.source.name)
        return False

    async def _read(self, question: Question, lane: Lane) -> None:
        lane.asking = question
        try:
            if reading := await question.ask(lane.run, self._inbox.frame):
                self._receive(remove_passwords(reading, question.source), lane)
        finally:
            lane.asking = None

    def _receive(self, reading: Reading, lane: Lane) -> None:
        if reading.source == "status":
            self._status_wanted_since, self._answered = None, reading.wall
            if not reading.failure and self._has_restarted(reading, lane):
                self._other.retry_at = 0.0
                for question in self._questions:
                    question.reset()
        self._inbox.put(reading)

    def _has_restarted(self, status: Reading, lane: Lane) -> bool:
        if (connection := lane.connection) is None:
            return False
        before, self._status_came_by = self._status_came_by, connection
        # The spare's id is the highest, and going back to a lower one would look like a restart.
        connection_id = None if lane is self._spare else connection.id
        return self._inbox.restarted(status, connection_id, reconnected=connection is not before)

    async def _read_host(self, patience: float) -> None:
        async def read() -> None:
            await self._pace.turn()
            for reading in await self._host.read(self._inbox.frame):
                self._inbox.put(reading)

        if self._host_round is None or self._host_round.done():
            self._host_round = asyncio.create_task(read())
            await asyncio.wait([self._host_round], timeout=patience)

    def _raise_crashes(self) -> None:
        for task in (*[lane.round for lane in self._lanes], self._host_round, self._watchdog.task):
            if task and task.done() and not task.cancelled():
                task.result()

    def _status_is_late(self, now: float) -> bool:
        return self._status_wanted_since is not None and now - self._status_wanted_since >= STALLED_AFTER

    def _delay_is_ours(self, now: float) -> bool:
        """On an overloaded machine a round can outlast its tick, and the status has not even been asked."""
        quick = self._quick
        return (
            quick.connected
            and quick.connection is self._status_came_by
            and not self._lanes.status_is_held_up(now)
        )

    def _report(self) -> Tick:
        now = clock.now()
        state: State = "up"
        error = None
        if self._status_wanted_since is not None:
            refusal = self._quick.error
            if refusal and not any(lane.connected for lane in self._lanes):
                state, error = "down", str(refusal)
            elif self._status_is_late(now) and not self._delay_is_ours(now):
                state, error = "stalled", "the server does not answer"
        if state == "up":
            self._report_hanging_sources(now)
        return self._inbox.take(
            state=state,
            error=error,
            since=None if state == "up" else self._answered,
            own_sessions=self._lanes.session_ids,
            interval=self.interval,
        )

    def _report_hanging_sources(self, now: float) -> None:
        hung, self._hung = self._hung, self._lanes.hanging(now)
        told = self._inbox.frame.unanswered if hung or self._hung else []
        for question in self._hung:
            if question.source.name not in told:
                self._inbox.put(question.failed(UNANSWERED))
        for question in hung:
            if question.source.name in told and question not in self._hung:
                self._inbox.put(question.failed(INTERRUPTED))
