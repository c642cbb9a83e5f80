"""A logged-in link to a server, which runs one statement at a time."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from mysqltop.connect.answers import MAX_PAYLOAD, Answer, Memo, ProtocolError
from mysqltop.connect.target import Target
from mysqltop.errors import ServerError
from mysqltop.readings import Result

if TYPE_CHECKING:
    from mysqltop.connect.login import Session

CONNECT_TIMEOUT = 10.0
AUTOCOMMIT = "SET autocommit = 1"
"""Not left to the server's default or to its init_connect: we must never hold a snapshot."""
SERVER_GONE, SERVER_LOST = 2006, 2013

_QUIT, _QUERY = b"\x01", b"\x03"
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
    """Autocommit is on and multi-statements are off. Every failure is a ServerError."""

    def __init__(self, session: "Session") -> None:
        self.id = session.id
        self.tls_version = session.tls_version
        """Such as TLSv1.3; None without TLS."""
        self.before_parsing: Callable[[], Awaitable[object]] | None = None
        self._reader, self._writer = session.reader, session.writer
        self._closed = False
        self._turn = asyncio.Lock()
        self._memos: dict[str, Memo] = {}
        self._memo_bytes = 0

    @property
    def closed(self) -> bool:
        return self._closed or self._reader.at_eof() or self._writer.is_closing()

    async def query(self, sql: str) -> Result:
        """Columns are in lower case; values are int, float, leniently decoded str, or None.

        There is no deadline. Cancelling closes the link, but the server goes on with the statement.
        """
        async with self._turn:
            if self.closed:
                self.close()
                raise ServerError("the connection is closed", SERVER_GONE)
            memo = self._recall(sql)
            try:
                result = await self._ask(sql, Answer(memo))
            except ServerError as error:
                if isinstance(error, ProtocolError) or error.code in (SERVER_LOST, *_LAST_WORDS):
                    self.close()
                raise
            except BaseException:
                self.close()
                raise
            if result.columns:
                self._remember(sql, memo)
            return result

    async def _ask(self, sql: str, answer: Answer) -> Result:
        try:
            self._writer.write(_packets(_QUERY + sql.encode(errors="replace")))
            while data := await self._reader.read(_CHUNK):
                if self.before_parsing:
                    await self.before_parsing()
                if (result := answer.feed(data)) is not None:
                    return result
        except OSError as error:
            raise ServerError(f"lost the connection: {error.strerror or error}", SERVER_LOST) from None
        raise ServerError("lost the connection", SERVER_LOST)

    def _remember(self, sql: str, memo: Memo) -> None:
        if len(memo.payloads) > _MEMO_BYTES:
            return
        memos = self._memos
        memos[sql] = memo
        self._memo_bytes += len(memo.payloads)
        while len(memos) > _MEMO_STATEMENTS or self._memo_bytes > _MEMO_BYTES:
            self._recall(next(iter(memos)))

    def _recall(self, sql: str) -> Memo:
        """Take the statement's memo out, or give a new one."""
        if (memo := self._memos.pop(sql, None)) is None:
            return Memo()
        self._memo_bytes -= len(memo.payloads)
        return memo

    def close(self) -> None:
        """Hang up at once. The server counts it in Aborted_clients, so prefer `aclose`."""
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
    connection = Connection(await log_in(target, timeout, tunnel))
    try:
        async with asyncio.timeout_at(deadline):
            await connection.query(AUTOCOMMIT)
    except TimeoutError:
        raise ServerError(f"logged in, but got no answer in {timeout:g} s", SERVER_LOST) from None
    except ServerError:
        await connection.aclose()
        raise
    return connection
