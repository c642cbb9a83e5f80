"""A logged-in link to a server, which runs one statement at a time."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING

from mysqltop import debug_log
from mysqltop.connect.answers import MAX_PAYLOAD, Answer, Memo, ProtocolError
from mysqltop.connect.settings import AUTOCOMMIT, IDENTIFY, NO_SYNC_WAIT
from mysqltop.connect.target import Target
from mysqltop.errors import ServerError
from mysqltop.readings import Result, ServerIdentity

if TYPE_CHECKING:
    from mysqltop.connect.driver import Session

log = logging.getLogger(__name__)

CONNECT_TIMEOUT = 10.0
SERVER_GONE, SERVER_LOST = 2006, 2013

_QUIT, _QUERY, _RESET_CONNECTION = b"\x01", b"\x03", b"\x1f"
_CHUNK = 1 << 20
_MEMO_BYTES, _MEMO_STATEMENTS = 4 << 20, 64
# After these the server hangs up: shutdown, aborted, packet too large, network errors, killed, idle.
_LAST_WORDS = frozenset({1053, *range(1152, 1162), 1184, 1927, 3169, 4031})


def _packets(payload: bytes) -> bytes:
    parts = (payload[at : at + MAX_PAYLOAD] for at in range(0, len(payload) + 1, MAX_PAYLOAD))
    return b"".join(
        len(part).to_bytes(3, "little") + bytes([number % 256]) + part for number, part in enumerate(parts)
    )


class Connection:
    """A session with autocommit on and multi-statements off. Every failure is a ServerError."""

    def __init__(self, session: "Session", name: str = "") -> None:
        self.name = name
        self.id = self._greeting_id = session.greeting_id
        """The session's id on the server, which `identify` asks of the server itself."""
        self.identity = ServerIdentity()
        self.borrowers = 0
        """While there are any, cancelling a statement leaves the connection open for its owner."""
        self.tls_version = session.tls_version
        """Such as TLSv1.3; None without TLS."""
        self.before_parsing: Callable[[], Awaitable[object]] | None = None
        self._reader, self._writer = session.reader, session.writer
        self._closed = False
        self._turn = asyncio.Lock()
        self._unfinished: asyncio.Task[Result] | None = None
        self._memos: dict[str, Memo] = {}
        self._memo_bytes = 0

    @property
    def closed(self) -> bool:
        return self._closed or self._reader.at_eof() or self._writer.is_closing()

    @property
    def proxied(self) -> bool:
        """Whether a proxy greeted us in the server's place, and so may send each statement elsewhere."""
        return self.id % 2**32 != self._greeting_id

    async def query(self, sql: str) -> Result:
        """Run a statement. Columns are in lower case; values are int, float, leniently decoded str, or None.

        There is no deadline. Cancelling closes the link unless it is borrowed, but either way the server
        goes on with the statement.
        """
        return await self._command(_QUERY + sql.encode(errors="replace"), sql)

    async def identify(self) -> bool:
        """Ask which server and which session this is. Return whether the server has an init_connect."""
        rows = (await self.query(IDENTIFY)).rows
        if len(rows) != 1 or len(rows[0]) < 5 or not isinstance(rows[0][0], int):
            raise ServerError("the server does not say which one it is")
        self.id = rows[0][0]
        self.identity = ServerIdentity(*(str(value or "") for value in rows[0][2:]))
        return bool(rows[0][1])

    async def prepare(self) -> None:
        """Identify the server, and undo whatever its init_connect did to the session."""
        await self._set_basics()
        if await self.identify():
            # Only where needed: on MySQL 5.7 it waits for as long as any SHOW GLOBAL STATUS hangs.
            with self.tolerating_refusal():
                await self._command(_RESET_CONNECTION, "COM_RESET_CONNECTION")
            await self._set_basics()

    async def _set_basics(self) -> None:
        await self.query(AUTOCOMMIT)
        with self.tolerating_refusal():
            await self.query(NO_SYNC_WAIT)

    @contextlib.contextmanager
    def tolerating_refusal(self) -> Iterator[None]:
        """Ignore a statement's error, unless the connection went with it."""
        try:
            yield
        except ServerError:
            if self.closed:
                raise

    async def _command(self, payload: bytes, text: str) -> Result:
        await self._turn.acquire()
        if not self.borrowers:
            return await self._exchange(payload, text)
        task = self._unfinished = asyncio.create_task(self._exchange(payload, text))
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(task)

    async def _exchange(self, payload: bytes, text: str) -> Result:
        """Send one command and read its answer, then give up the turn."""
        debugging, began, outcome = log.isEnabledFor(logging.DEBUG), time.monotonic(), "cancelled"
        try:
            if self.closed:
                raise ServerError("the connection is closed", SERVER_GONE)
            if debugging:
                log.debug("%s #%d sent: %s", self.name, self.id, text)
            memo = self._recall(text)
            result = await self._ask(payload, Answer(memo))
            outcome = f"{len(result.rows)} rows" if debugging else ""
        except ServerError as error:
            outcome = f"error {error.code}"
            if isinstance(error, ProtocolError) or error.code in (SERVER_GONE, SERVER_LOST, *_LAST_WORDS):
                self.close()
            raise
        except BaseException:
            self.close()
            raise
        finally:
            self._turn.release()
            if debugging:
                log.debug(
                    "%s #%d %s in %.1f ms", self.name, self.id, outcome, (time.monotonic() - began) * 1000
                )
        if result.columns:
            self._remember(text, memo)
        return result

    async def _ask(self, payload: bytes, answer: Answer) -> Result:
        try:
            self._writer.write(_packets(payload))
            while data := await self._reader.read(_CHUNK):
                if self.before_parsing:
                    await self.before_parsing()
                if (result := answer.feed(data)) is not None:
                    return result
        except OSError as error:
            raise ServerError(f"lost the connection: {error.strerror or error}", SERVER_LOST) from None
        raise ServerError("lost the connection", SERVER_LOST)

    def _remember(self, sql: str, memo: Memo) -> None:
        if memo.size > _MEMO_BYTES:
            return
        memos = self._memos
        memos[sql] = memo
        self._memo_bytes += memo.size
        while len(memos) > _MEMO_STATEMENTS or self._memo_bytes > _MEMO_BYTES:
            self._recall(next(iter(memos)))

    def _recall(self, sql: str) -> Memo:
        """Take the statement's memo out, or give a new one."""
        if (memo := self._memos.pop(sql, None)) is None:
            return Memo()
        self._memo_bytes -= memo.size
        return memo

    def close(self) -> None:
        """Hang up at once. The server counts it in Aborted_clients, so prefer `aclose`."""
        if not self._closed:
            log.debug("%s #%d closed", self.name, self.id)
        self._closed = True
        self._memos, self._memo_bytes = {}, 0
        with contextlib.suppress(RuntimeError):  # The event loop has already ended.
            self._writer.transport.abort()

    async def aclose(self) -> None:
        """Say goodbye and hang up, without waiting for the server."""
        if not self.closed and not self._turn.locked():
            self._writer.write(_packets(_QUIT))
        self.close()
        await asyncio.sleep(0)  # The transport closes its socket on the loop's next turn.


async def connect(target: Target, timeout: float = CONNECT_TIMEOUT, tunnel: str | None = None) -> Connection:
    """Log in within `timeout` seconds. `tunnel` is a local socket that leads to the target."""
    # The driver is slow to import, and commands that read a recording never need it.
    from mysqltop.connect.login import log_in

    deadline = asyncio.get_running_loop().time() + timeout
    log.debug("%s connecting to %s", target.name, target.address)
    debug_log.keep_secret(target.password)
    try:
        connection = Connection(await log_in(target, timeout, tunnel), target.name)
        await _prepare(connection, deadline, timeout)
    except ServerError as error:
        log.debug("%s could not connect: error %s, %s", target.name, error.code, error)
        raise
    log.debug("%s #%d connected to %r", target.name, connection.id, connection.identity)
    return connection


async def _prepare(connection: Connection, deadline: float, timeout: float) -> None:
    try:
        async with asyncio.timeout_at(deadline):
            await connection.prepare()
    except TimeoutError:
        raise ServerError(f"logged in, but got no answer in {timeout:g} s", SERVER_LOST) from None
    except ServerError:
        await connection.aclose()
        raise
