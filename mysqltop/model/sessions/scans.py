"""Statements that have been active for long, with what shows that they read too much.

No server counts a statement's examined rows while it runs, so several lesser signs are put together.
"""

import math

from msgspec import Struct

from mysqltop.model.rows import select
from mysqltop.model.sessions.types import Session
from mysqltop.model.snapshot import Snapshot
from mysqltop.readings import Frame, number

LONG_SECONDS = 5


class Scan(Struct, frozen=True):
    session: Session
    rows_read: int | None = None
    """An estimate. Rows that a join compares in memory are not counted."""
    no_index: bool = False
    full_joins: int = 0
    planned_rows: float | None = None
    """The rows, or combinations of rows, that the optimizer expects. Known for MariaDB's longest SELECT."""


def read_scans(snapshot: Snapshot) -> list[Scan]:
    """List the statements that read many rows, longest first."""
    frame = snapshot.frame
    if "longest_plan" not in frame.latest and "executions" not in frame.latest:
        return []
    before = snapshot.wall + (snapshot.server.clock_offset or 0) - LONG_SECONDS + 1
    rows = select(frame, "sessions", "info", "state", "since")
    if not any(info and state != "User sleep" and since and since <= before for info, state, since in rows):
        return []
    long = [
        session
        for session in snapshot.sessions.all
        if session.statement
        and session.seconds >= LONG_SECONDS
        and session.role == "client"
        and session.activity in ("running", "sort or temp table", "network")
    ]
    long.sort(key=lambda session: (session.since, session.id))
    selects = (s for s in long if (s.statement or "").lstrip("( \n")[:4].upper() in ("SELE", "WITH"))
    explained = next(selects, None)
    return [_from_plan(frame, s) if s is explained and not s.execution else _from_counters(s) for s in long]


def _from_counters(session: Session) -> Scan:
    execution = session.execution if session.execution and session.execution.running else None
    if execution is None:
        return Scan(session, session.transaction.rows_locked or None if session.transaction else None)
    return Scan(session, execution.rows_examined, execution.no_index_used, execution.full_joins)


def _from_plan(frame: Frame, session: Session) -> Scan:
    steps = select(frame, "longest_plan", "id", "select_type", "type", "rows")
    if not steps or "longest_plan" in frame.failures:
        return _from_counters(session)
    joins: dict[tuple[object, bool], list[tuple[bool, float]]] = {}
    for select_id, kind, access, rows in steps:
        join = joins.setdefault((select_id, "DEPENDENT" in (kind or "")), [])
        join.append((access in ("ALL", "index"), max(number(rows) or 1, 1)))
    sizes = [(dependent, math.prod(rows for _, rows in join)) for (_, dependent), join in joins.items()]
    # A dependent subquery runs again for each outer row.
    once, again = (
        max((size for d, size in sizes if d == dependent), default=1) for dependent in (False, True)
    )
    return Scan(
        session,
        no_index=any(whole for join in joins.values() for whole, _ in join),
        full_joins=sum(whole for join in joins.values() for whole, _ in join[1:]),
        planned_rows=once * again,
    )
