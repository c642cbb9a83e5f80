"""A server's three sampling connections: opening them on one and the same server, and lending one."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager

from mysqltop.connect.connection import CONNECT_TIMEOUT, Connection
from mysqltop.connect.route import OtherServerError, Route
from mysqltop.connect.settings import ACTION_SETTINGS
from mysqltop.error_numbers import LIMIT_REACHED
from mysqltop.errors import ServerError
from mysqltop.readings import ServerIdentity
from mysqltop.sampling import clock
from mysqltop.sampling.connection import SamplingConnection
from mysqltop.sampling.plan import Activities, Role, State, follows_address
from mysqltop.sources.source import Source

log = logging.getLogger(__name__)

RETRY_EXTRA_CONNECTION = 30.0
"""While one connection works, another that could not be opened is tried again this seldom."""


class Connections:
    def __init__(self, route: Route, interval: float, on_failover: Callable[[], object]) -> None:
        self.route = route
        self._interval = interval
        self._on_failover = on_failover
        self.fast, self.slow, self.spare = self._all = [self.new() for _ in Role]
        self._logged: list[State] = []

    def __iter__(self) -> Iterator[SamplingConnection]:
        return iter(self._all)

    def __getitem__(self, role: Role) -> SamplingConnection:
        return self._all[role]

    def new(self) -> SamplingConnection:
        return SamplingConnection(self.route, self._interval)

    @property
    def session_ids(self) -> tuple[int, ...]:
        return tuple(each.session.id for each in self._all if each.session and each.connected)

    @property
    def in_flight(self) -> list[Source]:
        """The sources whose reads are unanswered."""
        return [each.reader.source for each in self._all if each.reader]

    def activities(self, now: float) -> Activities:
        return Activities(self.fast.activity(now), self.slow.activity(now), self.spare.activity(now))

    def log_changes(self, now: float) -> None:
        if not log.isEnabledFor(logging.DEBUG):
            return
        before, self._logged = self._logged, [each.state for each in self.activities(now)]
        if before != self._logged:
            states = (f"{role.name} {state.name}" for role, state in zip(Role, self._logged, strict=True))
            log.debug("%s connections: %s", self.route.target.name, ", ".join(states).lower())

    async def open(self, connection: SamplingConnection) -> bool:
        """Connect to our server or, if that is gone and the address leads to another, to that one."""
        before = connection.error
        if isinstance(before, OtherServerError) and not self.session_ids:
            connection.retry_at = 0.0
        if await connection.open():
            return True
        error = connection.error
        if error is before or not isinstance(error, OtherServerError):
            return False
        if not self._follow(error.identity):
            connection.retry_at = clock.now() + RETRY_EXTRA_CONNECTION
            return False
        connection.retry_at = 0.0
        return await connection.open()

    def _follow(self, identity: ServerIdentity) -> bool:
        """Move to the server that new connections reach, unless ours still answers."""
        route = self.route
        if identity == route.identity:  # Another connection has already followed.
            return True
        if not follows_address(self.activities(clock.now()), load_balanced=bool(route.other_servers)):
            route.note_other_servers(identity)
            return False
        log.debug("%s now leads to %r, and no longer to %r", route.target.name, identity, route.identity)
        for each in self._all:
            each.hang_up()
            each.retry_at = 0.0
        route.follow(identity)
        self._on_failover()
        return True

    @asynccontextmanager
    async def lend(self) -> AsyncIterator[Connection]:
        """Open a connection for an action or, if our server cannot give one, lend an idle sampling one."""
        try:
            session = await self.route.connect(CONNECT_TIMEOUT)
        except ServerError as error:
            idle = self._idle_session()
            if idle is None or not (error.code in LIMIT_REACHED or isinstance(error, OtherServerError)):
                raise
            if isinstance(error, OtherServerError):
                self.route.note_other_servers(error.identity)
            idle.borrowers += 1
            try:
                yield idle
            finally:
                idle.borrowers -= 1
            return
        try:
            await asyncio.wait_for(session.query(ACTION_SETTINGS), CONNECT_TIMEOUT)
            yield session
        finally:
            await session.aclose()

    def _idle_session(self) -> Connection | None:
        # Never the spare's, which may be closed at any tick.
        now = clock.now()
        for each in (self.slow, self.fast):
            if each.connected and each.activity(now).state < State.LATE:
                return each.session
        return None
