"""Server-side prepared statements over the binary protocol, which PyMySQL does not speak.

JDBC, Go and sysbench send statements this way, and the server keeps no digest of them.
"""

import struct
from dataclasses import dataclass
from typing import Any

from pymysql.constants import COMMAND, FIELD_TYPE


@dataclass(frozen=True)
class Prepared:
    """One execution of a statement with a `?` for each of its integer arguments."""

    sql: str
    arguments: tuple[int, ...] = ()
    close: bool = False
    """Close it afterwards, so that it is prepared again every time."""


class PreparedStatements:
    """The statements that one PyMySQL connection has prepared."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._ids: dict[str, int] = {}

    def execute(self, statement: Prepared) -> None:
        """Run the statement, and discard its rows."""
        if statement.sql not in self._ids:
            self._ids[statement.sql] = self._prepare(statement.sql)
        count = len(statement.arguments)
        request = struct.pack("<IBI", self._ids[statement.sql], 0, 1)  # No cursor, one iteration.
        if count:
            no_nulls, types = bytes((count + 7) // 8), struct.pack("<H", FIELD_TYPE.LONGLONG) * count
            request += no_nulls + b"\1" + types + struct.pack(f"<{count}q", *statement.arguments)
        self._connection._execute_command(COMMAND.COM_STMT_EXECUTE, request)
        if not self._connection._read_packet().is_ok_packet():
            self._skip_to_end()  # The columns.
            self._skip_to_end()  # The rows.
        if statement.close:
            closing = struct.pack("<I", self._ids.pop(statement.sql))
            self._connection._execute_command(COMMAND.COM_STMT_CLOSE, closing)

    def _prepare(self, sql: str) -> int:
        self._connection._execute_command(COMMAND.COM_STMT_PREPARE, sql)
        id, columns, parameters = self._connection._read_packet().read_struct("<xIHH")
        for count in (parameters, columns):
            if count:
                self._skip_to_end()
        return int(id)

    def _skip_to_end(self) -> None:
        while not self._connection._read_packet().is_eof_packet():
            pass
