"""One of a server's sampling connections, which is opened again whenever it is lost."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from mysqltop.connect.connection import CONNECT_TIMEOUT, Connection
from mysqltop.connect.route import Route
from mysqltop.connect.settings import READ_ONLY, sampling_settings
from mysqltop.error_numbers import LOGIN_REFUSED, PASSWORD_EXPIRED
from mysqltop.errors import ServerError
from mysqltop.readings import Result
from mysqltop.sampling import clock
from mysqltop.sampling.plan import Activity, state_of
from mysqltop.sampling.source_reader import SourceReader

KEEP_ALIVE = "DO 0"
KEEP_ALIVE_SECONDS = 20.0
LONGEST_CONNECT_TIMEOUT = 80.0
RETRY_LOGIN = 5.0


class ConnectionLost(Exception):
    """The connection went, which says nothing about the source that was being read."""


class SamplingConnection:
    """A read-only connection that knows what it is waiting for, and since when."""

    def __init__(self, route: Route, interval: float) -> None:
        self._route = route
        self._interval = interval
        self._connect_timeout = CONNECT_TIMEOUT
        self.last_answered = 0.0
        """When the last statement that got its answer was sent."""
        self.session: Connection | None = None
        self.round: asyncio.Task[None] | None = None
        """The task that works through one tick's sources."""
        self.reader: SourceReader | None = None
        """That of the source which is being read."""
        self.waiting_since: float | None = None
        """When the statement or the login that is still unanswered was sent."""
        self.error: ServerError | None = None
        self.retry_at = 0.0
        self.before_parsing: Callable[[], Awaitable[object]] | None = None

    @property
    def connected(self) -> bool:
        return self.session is not None and not self.session.closed

    @property
    def in_round(self) -> bool:
        return self.round is not None and not self.round.done()

    def waited(self, now: float) -> float:
        return 0.0 if self.waiting_since is None else now - self.waiting_since

    def activity(self, now: float) -> Activity:
        connected, since = self.connected, self.waiting_since
        state = state_of(connected, None if since is None else now - since)
        return Activity(state, connected, self.reader.source if self.reader else None, self.in_round)

    async def open(self) -> bool:
        """Connect, unless the last failure is too recent. On failure, `error` says why."""
        began = clock.now()
        if began < self.retry_at:
            return False
        self.waiting_since = began
        try:
            self.session = await self._route.connect(self._connect_timeout)
            # A proxy may refuse a setting; our own deadlines still hold.
            for setting in (sampling_settings(self._interval), READ_ONLY):
                with suppress(ServerError):
                    await self.run(setting)
        except ServerError as error:
            self._failed_to_open(error, began)
        except ConnectionLost:
            pass
        else:
            self.error = None
            self._connect_timeout = CONNECT_TIMEOUT
        finally:
            self.waiting_since = None
        return self.connected

    def _failed_to_open(self, error: ServerError, began: float) -> None:
        self.error = error
        now = clock.now()
        self.retry_at = now + (RETRY_LOGIN if error.code in LOGIN_REFUSED | PASSWORD_EXPIRED else 0.5)
        # Each handshake that we abandon counts towards max_connect_errors, which blocks our host.
        if now - began >= self._connect_timeout:
            self._connect_timeout = min(self._connect_timeout * 2, LONGEST_CONNECT_TIMEOUT)

    async def run(self, sql: str) -> Result:
        session = self.session
        if session is None or session.closed:
            raise ConnectionLost
        session.before_parsing = self.before_parsing
        sent = self.waiting_since = clock.now()
        try:
            result = await session.query(sql)
        except ServerError as error:
            if session.closed:
                self.error = error
                raise ConnectionLost from None
            raise
        finally:
            self.waiting_since = None
        if session is not self.session:  # Given up while its answer was on the way to us.
            raise ConnectionLost
        self.last_answered = sent
        return result

    async def keep_alive(self, unused_for: float = KEEP_ALIVE_SECONDS) -> None:
        if clock.now() - self.last_answered >= unused_for:
            with suppress(ServerError):
                await self.run(KEEP_ALIVE)

    def hang_up(self) -> None:
        """Drop the session at once. A round that is using it gets ConnectionLost."""
        session, self.session = self.session, None
        if session:
            session.close()

    async def close(self) -> None:
        """End the round and the session, with a goodbye if it is idle."""
        if self.round and not self.round.done():
            self.round.cancel()
            await asyncio.wait([self.round])
        session, self.session = self.session, None
        if session:
            await session.aclose()
