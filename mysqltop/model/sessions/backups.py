"""Telling a backup from other sessions, by its names and by the statements that dump tools send."""

import re

from mysqltop.model.sessions.types import Session

_NAME = re.compile("backup|dump|xtra|bkp|snapshot", re.IGNORECASE)
_STATEMENT = re.compile(
    r"SQL_NO_CACHE \*/|/\*!40100 WITH CONSISTENT SNAPSHOT|SAVEPOINT sp\b|mydumper|mysqlsh", re.IGNORECASE
)


def looks_like_backup(names: str | None, statement: str | None) -> bool:
    """Guess whether it is a backup, from its statement and the `names` of its account and program."""
    return bool(_NAME.search(names or "") or _STATEMENT.search(statement or ""))


def is_backup(session: Session) -> bool:
    return looks_like_backup(f"{session.user} {session.program}", session.last_statement)
