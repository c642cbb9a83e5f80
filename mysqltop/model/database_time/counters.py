"""Turn the growth of performance_schema's statement counters into one list in which nothing counts twice."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from mysqltop.model.database_time.period import TIMER_WRAPS_AT, StatementWork, Work, total_of
from mysqltop.model.rows import select_from
from mysqltop.model.statements import COUNTERS, digest_growth, is_monitoring
from mysqltop.model.summaries import seconds_between
from mysqltop.model.topic import BaseSnapshot
from mysqltop.parsing.digest_text import statement_key, without_execute
from mysqltop.readings import Frame
from mysqltop.sources.database_time import MAX_PREPARED
from mysqltop.sources.statements import MAX_DIGESTS

PREPARED, OTHERS, SYNTAX_ERRORS = "prepared", "others", "syntax errors"
"""The keys of statements that the server counts only together."""
_REST = {
    PREPARED: "(prepared statements that are not counted one by one)",
    OTHERS: "(statements that are not counted one by one)",
    SYNTAX_ERRORS: "(statements with a syntax error)",
}
_EXECUTE, _ERROR = "statement/com/Execute", "statement/sql/error"
_DML = re.compile(r"SELECT|INSERT|UPDATE|DELETE|REPLACE|COMMIT|CALL|WITH|\(")
_NEVER_RUN = (0,) * len(COUNTERS)
_READ_APART = 0.05
"""Two summaries are read a moment apart, so this much of a difference between them means nothing."""


def rest(key: str, work: Work, lifetime: Work | None = None) -> StatementWork:
    return StatementWork(key, None, _REST[key], work, "rest", lifetime)


def _work(counters: Sequence[Any]) -> Work:
    calls, microseconds, examined, sent, affected, _, disk_tables, _, no_index, errors, locked = counters
    seconds = microseconds / 1e6
    return Work(
        seconds, calls, seconds, (locked or 0) / 1e6, examined, sent, affected, no_index, disk_tables, errors
    )


def _since(now: Work, before: Work) -> Work:
    """Return the work between two readings, in which the sum of its time may have wrapped."""
    if before.seconds - now.seconds > TIMER_WRAPS_AT / 2:
        now = now.plus(Work(seconds=TIMER_WRAPS_AT, call_seconds=TIMER_WRAPS_AT))
    return now.minus(before)


def _growth(
    frame: Frame, source: str, identity: tuple[str, str], group: tuple[str, str], seconds: float
) -> Iterator[tuple[tuple[Any, ...], Work, Work]]:
    """Yield each `group` of rows that ran, with its work in `seconds` and its work before."""
    if (between := seconds_between(frame, source)) <= 0:
        return
    old = {row[:2]: row[2:] for row in select_from(frame.previous[source], *identity, *COUNTERS)}
    # A row absent from a list that was cut short may be old, and its past is unknown.
    unlisted = _NEVER_RUN if len(old) < MAX_PREPARED else None
    pairs: defaultdict[tuple[Any, ...], list[tuple[Any, ...]]] = defaultdict(list)
    for row in select_from(frame.latest[source], *group, *identity, *COUNTERS):
        now, then = row[4:], old.get(row[2:4], unlisted)
        if then and then != now:
            pairs[row[:2]].append((now, then if then[0] <= now[0] else _NEVER_RUN))
    for names, rows in pairs.items():
        total, before = (_work(list(map(sum, zip(*side, strict=True)))) for side in zip(*rows, strict=True))
        yield names, _since(total, before).times(seconds / between), before


def _add(statements: dict[str, StatementWork], each: StatementWork) -> None:
    if other := statements.get(each.key):
        each = replace(
            other,
            work=other.work.plus(each.work),
            lifetime=total_of(filter(None, (other.lifetime, each.lifetime))),
            known_for=max(filter(None, (other.known_for, each.known_for)), default=None),
        )
    statements[each.key] = each


def counted_statements(snapshot: BaseSnapshot, seconds: float) -> dict[str, StatementWork] | None:
    """Return what ran, by key; None if not even our own statements were counted."""
    frame = snapshot.frame
    statements: dict[str, StatementWork] = {}
    dml: list[Work] = []
    executed: dict[str, Work] = {}
    is_counting = False
    for (db, digest), now, then, (text, sample, *_), known_for in digest_growth(snapshot):
        is_counting = True
        before = _work(then)
        work = _since(_work(now), before)
        if not text:
            _add(statements, rest(OTHERS, work, before))
            continue
        plain = without_execute(text)
        key = statement_key(db, plain, digest)
        if plain != text:
            executed[key] = work.plus(executed.get(key, Work()))
        elif _DML.match(text):
            dml.append(work)
        if db or not is_monitoring(text):
            _add(statements, StatementWork(key, db, plain, work, "digest", before, known_for, sample, digest))
    by_name = ("name", "name")
    totals = {
        name: pair for (name, _), *pair in _growth(frame, "statement_totals", by_name, by_name, seconds)
    }
    if not is_counting and not totals:
        return None
    if errors := totals.pop(_ERROR, None):
        _add(statements, rest(SYNTAX_ERRORS, *errors))
    _add_prepared(frame, statements, executed, totals.pop(_EXECUTE, None), seconds)
    if totals and (not is_counting or len(frame.latest["digests"].rows) >= MAX_DIGESTS):
        statements[OTHERS] = rest(OTHERS, total_of(work for work, _ in totals.values()).minus(total_of(dml)))
    return statements


def _add_prepared(
    frame: Frame,
    statements: dict[str, StatementWork],
    in_digests: dict[str, Work],
    total: Sequence[Work] | None,
    seconds: float,
) -> None:
    """A prepared statement's own counters go when it is closed, and then only the total has its work."""
    counted = list(in_digests.values())
    for (db, text), work, before in _growth(
        frame, "prepared_statements", ("thread_id", "id"), ("db", "text"), seconds
    ):
        if text and (key := statement_key(db, text)) not in in_digests:
            counted.append(work)
            _add(statements, StatementWork(key, db, text, work, "prepared", before))
    if total:
        work, lifetime = total
        left = work.minus(total_of(counted))
        if left.calls > work.calls * _READ_APART + 1 or not counted:
            statements[PREPARED] = rest(PREPARED, left, None if counted else lifetime)
