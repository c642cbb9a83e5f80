"""One client connection to a sandbox server."""

import contextlib
import socket
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

import pymysql
from pymysql.constants import COMMAND

from mysqltop.sandbox.prepared import Prepared, PreparedStatements

Rows = list[tuple[Any, ...]]


class Session:
    """A client connection with autocommit on. A refused statement raises pymysql's error."""

    def __init__(self, kill: Callable[[int], None], **login: Any) -> None:
        self._kill = kill
        self._connection = pymysql.connect(
            autocommit=True, charset="utf8mb4", ssl_disabled=True, connect_timeout=60, **login
        )
        self._prepared = PreparedStatements(self._connection)
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self.id: int = self._connection.thread_id()  # type: ignore[no-untyped-call]

    @property
    def open(self) -> bool:
        return bool(self._connection.open)

    def _query(self, sql: str | bytes, arguments: Sequence[Any] | None) -> tuple[list[str], Rows]:
        with self._lock, self._connection.cursor() as cursor:
            cursor.execute(sql, arguments)
            return [column[0] for column in cursor.description or ()], list(cursor.fetchall())

    def run(self, sql: str | bytes, arguments: Sequence[Any] | None = None) -> Rows:
        return self._query(sql, arguments)[1]

    def records(self, sql: str, arguments: Sequence[Any] | None = None) -> list[dict[str, Any]]:
        """Run a query, and return its rows by column name, in lower case."""
        columns, rows = self._query(sql, arguments)
        return [dict(zip(map(str.lower, columns), row, strict=True)) for row in rows]

    def value(self, sql: str, arguments: Sequence[Any] | None = None) -> Any:
        """Run a query, and return the first column of its first row, or None."""
        rows = self.run(sql, arguments)
        return rows[0][0] if rows else None

    def execute(self, statement: Prepared) -> None:
        """Run a statement over the binary protocol, and discard its rows."""
        with self._lock:
            self._prepared.execute(statement)

    def start_slow_read(self, sql: str, bytes_per_second: int) -> None:
        """Send a query, and take its result from the socket at this pace until the session is closed."""

        def work(connection: Any) -> None:
            with self._lock, contextlib.suppress(pymysql.Error, OSError):
                connection._execute_command(COMMAND.COM_QUERY, sql)
                while not self._closing.wait(0.1):
                    connection._rfile.read(bytes_per_second // 10)

        threading.Thread(target=work, args=[self._connection], daemon=True).start()

    def start(self, *statements: str | bytes) -> Future[Rows]:
        """Run statements in the background. The future gets the last one's rows, or the first error."""
        future: Future[Rows] = Future()

        def work() -> None:
            try:
                future.set_result([self.run(statement) for statement in statements][-1])
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return future

    def close(self) -> None:
        """Disconnect, and end the statement that still runs."""
        busy = self._lock.locked()
        self._closing.set()
        if busy:
            self._kill(self.id)
            with contextlib.suppress(OSError, AttributeError):
                self._connection._sock.shutdown(socket.SHUT_RDWR)  # type: ignore[attr-defined]
        with self._lock, contextlib.suppress(pymysql.Error):
            self._connection.close()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
