"""What the sources of the workload and their model must agree on: the limits, and what counts as DDL."""

import re

from mysqltop.readings import Frame, number

MOST_TABLES = 3000
MOST_CONNECTIONS = 500
MOST_ACCOUNTS = 50
MOST_ROWS = 200

_DDL = re.compile(
    r"\s*+(?:/\*.*?\*/\s*+)*+(?:ALTER\s+(?:\w+\s+){0,2}TABLE|CREATE\s+(?:\w+\s+){0,3}INDEX|OPTIMIZE)\b",
    re.IGNORECASE | re.DOTALL,
)


def is_ddl(statement: str) -> bool:
    return _DDL.match(statement) is not None


def has_few_tables(frame: Frame) -> bool:
    """A table's figures outlast its place in the definition cache, so its file is counted too."""
    files = number(frame.value("instruments", "files"))
    return files is not None and max(files, frame.status("Open_table_definitions") or 0) <= MOST_TABLES


def has_few_clients(frame: Frame) -> bool:
    accounts = frame.latest.get("accounts")
    connections = frame.status("Threads_connected") or 0
    return accounts is not None and len(accounts.rows) <= MOST_ACCOUNTS and connections <= MOST_CONNECTIONS
