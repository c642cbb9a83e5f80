"""Open transactions, from innodb_trx or, when that cannot be read, from InnoDB's status."""

from collections.abc import Iterator, Mapping
from typing import Any

from mysqltop.model.innodb_status import read_innodb_status
from mysqltop.model.innodb_status.parts import StatusLock
from mysqltop.model.rows import select
from mysqltop.model.section import Unavailable, source_unavailable
from mysqltop.model.sessions.types import Transaction
from mysqltop.model.topic import BaseSnapshot
from mysqltop.parsing.lock_terms import locked_place

_COLUMNS = (
    *("id", "session", "started", "state", "rows_locked", "rows_modified", "tables_locked"),
    *("isolation", "autocommit_read", "wait_started", "requested_lock"),
)
_FROM_STATUS = "InnoDB's status stands in for innodb_trx, and can lack transactions that have only read"


def uses_status(snapshot: BaseSnapshot) -> bool:
    """Whether InnoDB's status is the fresher account of the transactions."""
    frame = snapshot.frame
    status, table = frame.latest.get("innodb_status"), frame.latest.get("transactions")
    if status is None or table is None:
        return status is not None
    return "transactions" in frame.failures and status.clock > table.clock


def read_transactions(
    snapshot: BaseSnapshot, now: int, statements: Mapping[int, str | None]
) -> tuple[list[Transaction], Unavailable | None]:
    """List the open transactions, oldest first. `statements` is by session."""
    if uses_status(snapshot):
        found = list(_from_status(snapshot, now, statements))
        found += _still_open(snapshot, now, statements, {transaction.session for transaction in found})
        failure = snapshot.frame.failures.get("transactions")
        missing: Unavailable | None = Unavailable(
            f"{_FROM_STATUS} ({failure.message})" if failure else _FROM_STATUS
        )
    else:
        rows = select(snapshot.frame, "transactions", *_COLUMNS)
        found = [_from_row(row, now, statements) for row in rows]
        missing = source_unavailable(snapshot.frame, "transactions")
    found.sort(key=lambda transaction: (transaction.started, transaction.session or 0))
    return found, missing


def _from_row(row: tuple[Any, ...], now: int, statements: Mapping[int, str | None]) -> Transaction:
    id, session, started, state, locked, modified, tables, isolation, lone_read, wait_started, lock = row
    started = int(started or now)
    return Transaction(
        str(id),
        session or None,
        started,
        max(now - started, 0),
        state,
        locked,
        modified,
        tables,
        isolation,
        bool(lone_read),
        max(now - int(wait_started), 0) if lock and wait_started else None,
        statements.get(session),
        locked_place(lock) if lock else None,
    )


def _still_open(
    snapshot: BaseSnapshot, now: int, statements: Mapping[int, str | None], listed: set[int | None]
) -> list[Transaction]:
    """Those in the last good answer of innodb_trx whose sessions have done nothing since."""
    frame = snapshot.frame
    read_at = now - (frame.age("transactions") or 0)
    sessions = select(frame, "sessions", "id", "command", "since")
    quiet = {id for id, command, since in sessions if command == "Sleep" and since and since < read_at - 1}
    rows = select(frame, "transactions", *_COLUMNS)
    return [_from_row(row, now, statements) for row in rows if row[1] in quiet and row[1] not in listed]


def status_place(lock: StatusLock) -> str:
    if lock.page is None:
        return lock.table
    return f"{lock.page[0]}:{lock.page[1]}:{lock.heap_numbers[0] if lock.heap_numbers else ''}"


def _from_status(
    snapshot: BaseSnapshot, now: int, statements: Mapping[int, str | None]
) -> Iterator[Transaction]:
    age = int(snapshot.frame.age("innodb_status") or 0)
    for found in read_innodb_status(snapshot).transactions:
        if not found.active:
            continue
        seconds = int(found.seconds or 0) + age
        yield Transaction(
            found.id,
            found.session,
            now - seconds,
            seconds,
            "ROLLING BACK" if found.rolling_back else "LOCK WAIT" if found.waits_for else "RUNNING",
            found.rows_locked or 0,
            found.rows_modified or 0,
            waited=(found.waited or 0) + age if found.waits_for else None,
            last_statement=statements.get(found.session or 0) or found.statement,
            waits_at=status_place(found.waits_for) if found.waits_for else None,
        )
