"""One of a server's sampling connections."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress

from mysqltop.connect.connection import Connection
from mysqltop.connect.route import Route
from mysqltop.errors import ServerError
from mysqltop.readings import Result
from mysqltop.sampling import clock
from mysqltop.sampling.question import LinkLost, Question

STATEMENT_SECONDS = 5
READ_ONLY = "SET SESSION TRANSACTION READ ONLY"
ACTION_SETTINGS = "SET SESSION time_zone = '+00:00', sql_mode = '', lock_wait_timeout = 2"
KEEP_ALIVE = "DO 0"
KEEP_ALIVE_SECONDS = 20.0
FIRST_CONNECT_TIMEOUT = 10.0
LONGEST_CONNECT_TIMEOUT = 80.0
LOGIN_REFUSED = frozenset({1045, 1129, 1130, 1698, 1862, 3118, 3955, 4151})
NO_ROOM = frozenset({1040, 1203, 1226})
RETRY_LOGIN = 5.0


def session_settings(interval: float) -> str:
    """Never wait in a lock queue, never run long, and do not linger after a half-open link."""
    return (
        "SET SESSION time_zone = '+00:00', sql_mode = '', lock_wait_timeout = 1, sql_big_selects = 1, "
        f"sql_select_limit = {2**64 - 1}, wait_timeout = {60 + math.ceil(interval * 10)}"
        f" /*!50708 , max_execution_time = {STATEMENT_SECONDS * 1000} */"
        " /*!80003 , information_schema_stats_expiry = 0 */"
        f" /*M!100100 , max_statement_time = {STATEMENT_SECONDS} */"
    )


class Lane:
    def __init__(self, route: Route, interval: float) -> None:
        self._route = route
        self._interval = interval
        self._connect_timeout = FIRST_CONNECT_TIMEOUT
        self.last_answered = 0.0
        """When the last statement that got its answer was sent."""
        self.connection: Connection | None = None
        self.round: asyncio.Task[None] | None = None
        self.asking: Question | None = None
        self.waiting_since: float | None = None
        """When the statement or the login that is still unanswered was sent."""
        self.error: ServerError | None = None
        self.retry_at = 0.0
        self.before_parsing: Callable[[], Awaitable[object]] | None = None

    @property
    def connected(self) -> bool:
        return self.connection is not None and not self.connection.closed

    @property
    def busy(self) -> bool:
        return self.round is not None and not self.round.done()

    def waited(self, now: float) -> float:
        return 0.0 if self.waiting_since is None else now - self.waiting_since

    async def open(self) -> bool:
        """Connect, unless the last failure is too recent. On failure, `error` says why."""
        began = clock.now()
        if began < self.retry_at:
            return False
        self.waiting_since = began
        try:
            self.connection = await self._route.connect(self._connect_timeout)
            # A proxy may refuse a setting; our own deadlines still hold.
            for setting in (session_settings(self._interval), READ_ONLY):
                with suppress(ServerError):
                    await self.run(setting)
        except ServerError as error:
            self._failed_to_open(error, began)
        except LinkLost:
            pass
        else:
            self.error = None
            self._connect_timeout = FIRST_CONNECT_TIMEOUT
        finally:
            self.waiting_since = None
        return self.connected

    def _failed_to_open(self, error: ServerError, began: float) -> None:
        self.error = error
        now = clock.now()
        self.retry_at = now + (RETRY_LOGIN if error.code in LOGIN_REFUSED else 0.5)
        # Each handshake that we abandon counts towards max_connect_errors, which blocks our host.
        if now - began >= self._connect_timeout:
            self._connect_timeout = min(self._connect_timeout * 2, LONGEST_CONNECT_TIMEOUT)

    async def run(self, sql: str) -> Result:
        connection = self.connection
        if connection is None or connection.closed:
            raise LinkLost
        connection.before_parsing = self.before_parsing
        sent = self.waiting_since = clock.now()
        try:
            result = await connection.query(sql)
        except ServerError as error:
            if connection.closed:
                self.error = error
                raise LinkLost from None
            raise
        finally:
            self.waiting_since = None
        self.last_answered = sent
        return result

    async def keep_alive(self, unused_for: float = KEEP_ALIVE_SECONDS) -> None:
        if clock.now() - self.last_answered >= unused_for:
            with suppress(ServerError):
                await self.run(KEEP_ALIVE)

    async def close(self) -> None:
        """Say goodbye if it is idle; otherwise just hang up."""
        if self.round and not self.round.done():
            self.round.cancel()
            await asyncio.wait([self.round])
        connection, self.connection = self.connection, None
        if connection is None:
            return
        try:
            if not connection.closed:
                with suppress(ServerError, TimeoutError):
                    await asyncio.wait_for(connection.aclose(), 0.5)
        finally:
            connection.close()
