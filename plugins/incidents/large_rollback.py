from collections.abc import Iterator
from typing import NamedTuple

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units

from ._innodb import is_saved_text

_FIXES = (
    Fix("Wait for it. It keeps its locks until it ends, and another KILL does not hurry it."),
    Fix("Do not restart the server: the rollback would go on after crash recovery, on a cold buffer pool."),
)


class Rollback(NamedTuple):
    id: str
    session: int | None
    rows: int
    statement: str | None


def _rolling_back(now: Snapshot) -> list[Rollback]:
    if is_saved_text(now):
        listed = now.innodb_status.transactions
        return [
            Rollback(t.id, t.session, t.rows_modified or 0, t.statement) for t in listed if t.rolling_back
        ]
    return [
        Rollback(t.id, t.session, t.rows_modified or 0, t.last_statement)
        for t in now.sessions.transactions
        if t.rolling_back
    ]


def _sizes(window: Window, id: str) -> list[tuple[float, int, bool]]:
    """(clock, changes, rolling back) wherever the window has seen this transaction."""
    return [
        (past.clock - (past.frame.age("transactions") or 0), t.rows_modified, t.rolling_back)
        for past in window.last(300)
        for t in (past.innodb_status.transactions if is_saved_text(past) else past.sessions.transactions)
        if t.id == id and t.rows_modified is not None
    ]


def _finding(now: Snapshot, rollback: Rollback, peak: int, rate: float | None) -> Finding:
    who = "A transaction with no session" if rollback.session is None else f"Session {rollback.session}"
    done = 1 - rollback.rows / peak
    left = (
        f"about {units.duration(max(round(rollback.rows / rate), 1))} left"
        if rate
        else "time left not yet known"
    )
    evidence = [f"{rollback.rows:,} changes are left to undo, of at least {peak:,}."]
    if rate:
        evidence.append(f"It undoes {units.count(rate)} a second.")
    waiting = tuple(
        w.waiter for w in now.locks.waits if rollback.session is not None and w.root == rollback.session
    )
    if waiting:
        evidence.append(f"Waiting for its locks: {units.plural(len(set(waiting)), 'session')}.")
    return Finding(
        severity="warning",
        key=rollback.id,
        title=f"{who} is rolling back {units.count(peak)} changes: {units.percent(done)} done, {left}",
        evidence=tuple(evidence),
        sessions=() if rollback.session is None else (rollback.session,),
        victims=waiting,
        statement=rollback.statement,
        fix=_FIXES,
    )


@advisor(
    "large-rollback",
    thresholds={"rows": 50_000},
    panel="sessions",
    explains=("row-lock-wait", "metadata-lock-wait", "runaway-query", "purge-blocked"),
)
def large_rollback(window: Window, context: Context) -> Iterator[Finding]:
    """A transaction that changed at least `rows` rows is being undone, which can take longer than it ran.

    Progress is counted from the largest size that was seen, and the time left from its present pace.
    """
    for rollback in _rolling_back(window.now):
        # Small rollbacks come and go all the time, and are not worth a look at the past.
        if rollback.rows < context.thresholds["rows"] / 50:
            continue
        sizes = _sizes(window, rollback.id)
        peak = max((rows for _, rows, _ in sizes), default=0)
        if peak < max(context.thresholds["rows"], 1):
            continue
        falling = [(clock, rows) for clock, rows, rolling_back in sizes if rolling_back]
        (began, before), (ended, after) = falling[0], falling[-1]
        rate = (before - after) / (ended - began) if ended > began and before > after else None
        yield _finding(window.now, rollback, peak, rate)
