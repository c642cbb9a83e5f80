"""Build the last period from the statement counters and the sampled sessions."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from msgspec.structs import replace

from mysqltop.capabilities import FOR_DIGESTS, MAX_ROWS
from mysqltop.model.database_time.counters import OTHERS, PREPARED, counted_statements, rest
from mysqltop.model.database_time.logged import logged_period
from mysqltop.model.database_time.period import (
    IDLE_IN_TRANSACTION,
    Period,
    Sample,
    StatementWork,
    Work,
    total_of,
)
from mysqltop.model.database_time.sampling import COLUMNS
from mysqltop.model.instrumentation import instrumentation_unavailable
from mysqltop.model.rows import select
from mysqltop.model.section import NEEDS_TWO_READINGS, Unavailable, source_unavailable
from mysqltop.model.summaries import rates, seconds_between
from mysqltop.model.topic import BaseSnapshot, topic
from mysqltop.parsing.digest_text import fingerprint, statement_key, without_execute
from mysqltop.readings import Frame, columns
from mysqltop.sources import slow_log
from mysqltop.sources.database_time import SOURCES
from mysqltop.sources.memo import remember

_INPUTS = ("digests", "statement_totals", "prepared_statements", "account_statements", "routines")
_PREFIX = 250
_NOT_COUNTING = Unavailable(
    "performance_schema counts no statements", "enable its statement instruments and consumers"
)


@topic(
    "database_time",
    sources=(*SOURCES, *slow_log.SOURCES),
    export={"database_time": lambda period: _exported(period)},
    doctor=False,
)
def read_period(snapshot: BaseSnapshot) -> Period:
    """Return the last period that has ended."""
    frame = snapshot.frame
    # Format 1 recordings have no `period` readings.
    ending = frame.latest.get("period") or frame.latest.get("digests")
    if ending is None:
        return Period(missing=source_unavailable(frame, "period"))
    # The snapshots of several ticks share it, and those of one window can differ in its inputs.
    name = ("period", *(frame.latest[each].clock if each in frame.latest else None for each in _INPUTS))
    period = remember(ending, name, lambda: _build(snapshot, ending.clock))
    return replace(period, age=frame.age(ending.source) or 0.0)


def _exported(period: Period) -> dict[str, object]:
    total, seconds = period.total, period.seconds or 1
    errors = None if period.estimated else total.errors / seconds
    figures: dict[str, object] = {
        "active_sessions": period.load,
        "calls_per_second": total.calls / seconds,
        "latency": total.latency if total.calls else None,
        "errors_per_second": errors,
        "estimated": period.estimated,
    }
    return figures | dict.fromkeys(period.unavailable) if period.logged else figures


def _build(snapshot: BaseSnapshot, end: float) -> Period:
    frame = snapshot.frame
    levels = dict(columns(frame, "period", "name", "value"))
    length = levels.pop("seconds", None)
    if levels.pop("logged", None):
        return logged_period(frame, end, length or 0.0, levels)
    digests, previous = frame.latest.get("digests"), frame.previous.get("period")
    has_digests = digests is not None and (previous is None or digests.clock > previous.clock)
    seconds = seconds_between(frame, "digests") if has_digests else length
    if not seconds or seconds < 0 or length == 0:
        return Period(missing=NEEDS_TWO_READINGS)
    counted = counted_statements(snapshot, seconds) if has_digests else None
    statements = counted if counted is not None else {}
    samples, in_transaction = _add_samples(frame, statements, seconds, estimated=counted is None)
    unavailable = {}
    if counted is None:
        sampled = sum(sample.seconds for sample in samples)
        calls, rows, denied = (levels.get(name, 0) * seconds for name in ("questions", "rows_read", "denied"))
        statements = {
            OTHERS: rest(OTHERS, Work(sampled, calls, sampled, rows_examined=rows, errors=min(denied, calls)))
        }
        off = instrumentation_unavailable(frame, *FOR_DIGESTS)
        why = off or source_unavailable(frame, "digests") or _NOT_COUNTING
        unavailable = {"errors_per_second": why}
    return Period(
        unavailable=unavailable,
        end=end,
        seconds=seconds,
        estimated=counted is None,
        total=total_of(each.work for each in statements.values()),
        statements=statements,
        samples=samples,
        in_transaction=in_transaction,
        accounts=_accounts(frame, seconds),
        routines=_routines(frame, seconds),
        levels=levels,
    )


class _Listed:
    """Finds a sampled statement among those that the server counts, whether or not a call has just ended."""

    def __init__(self, frame: Frame, statements: Mapping[str, StatementWork]) -> None:
        self._frame, self._statements = frame, statements

    def key_of(self, db: str | None, text: str) -> str | None:
        key = statement_key(db, text)
        if key in self._statements or key in self._keys:
            return key
        return self._by_prefix.get((db, fingerprint(text)[:_PREFIX])) if len(text) > _PREFIX else None

    @cached_property
    def _keys(self) -> dict[str, tuple[str | None, str]]:
        digests = select(self._frame, "digests", "db", "text", "digest")
        plain = [(db, without_execute(text), digest) for db, text, digest in digests if text]
        prepared = [
            (db, text, None) for db, text in set(select(self._frame, "prepared_statements", "db", "text"))
        ]
        return {statement_key(*row): row[:2] for row in (*plain, *prepared) if row[1]}

    @cached_property
    def _by_prefix(self) -> dict[tuple[str | None, str], str]:
        """Return the keys of long statements, by schema and beginning.

        Long statements are cut in different places. Of several that begin alike, the costliest wins.
        """
        ran = sorted(self._statements.values(), key=lambda each: each.work.seconds)
        listed = [*self._keys.items(), *((each.key, (each.db, each.text)) for each in ran)]
        return {(db, fingerprint(text)[:_PREFIX]): key for key, (db, text) in listed if len(text) > _PREFIX}


def _add_samples(
    frame: Frame, statements: dict[str, StatementWork], seconds: float, estimated: bool
) -> tuple[list[Sample], dict[str, float]]:
    """Return the samples, and move the time of long statements into the periods in which they ran."""
    samples = []
    in_transaction: defaultdict[str, float] = defaultdict(float)
    listed = _Listed(frame, statements)
    moved: defaultdict[str, float] = defaultdict(float)
    for row in select(frame, "active_sessions", *COLUMNS):
        text, db, user, host, program, wait, tags, prepared, session, sampled, unfinished, running, oldest = (
            row
        )
        if wait == IDLE_IN_TRANSACTION:
            in_transaction[f"{user}@{host}"] += sampled / 1000
            continue
        counted_in = listed.key_of(db, text) if text and not estimated else None
        key = counted_in or statement_key(db, text or "")
        together = PREPARED if prepared and PREPARED in statements else OTHERS
        if estimated or (together in statements and counted_in not in statements):
            counted_in = together if estimated or prepared or not counted_in else counted_in
        if running and not estimated:
            counted_in = counted_in or key
            each = statements.get(counted_in) or StatementWork(key, db, text or "", Work(), "running")
            statements[counted_in] = replace(
                each, running=each.running + running, oldest=max(each.oldest, oldest)
            )
        moved[counted_in or key] += unfinished / 1000
        if sampled:
            doing = (text or "", db, user, host, program, wait, tags or "")
            samples.append(Sample(*doing, session, sampled / 1000, key, counted_in))
    if statements:
        # What ran inside a stored routine ends as a part of its CALL.
        longest = max(statements.values(), key=lambda each: each.work.call_seconds).key
        for key in moved.keys() - statements.keys():
            moved[longest] += moved.pop(key)
    for key, each in statements.items():
        work = each.work
        if key in moved or work.latency > seconds:
            inside = min(max(work.seconds + moved[key], 0), (work.calls + each.running) * seconds)
            statements[key] = replace(each, work=work._replace(seconds=inside))
    return samples, in_transaction


def _accounts(frame: Frame, seconds: float) -> dict[str, Work]:
    counters = ("statements", "milliseconds", "rows_examined", "errors")
    return {
        f"{user}@{host}": Work(ms / 1000, calls, ms / 1000, rows_examined=rows, errors=errors).times(seconds)
        for (user, host), (calls, ms, rows, errors) in rates(
            frame, "account_statements", ("user", "host"), counters, 1000
        )
    }


def _routines(frame: Frame, seconds: float) -> dict[str, Work]:
    counters = ("calls", "microseconds", "rows_examined")
    return {
        f"{kind.lower()} {db}.{name}": Work(us / 1e6, calls, us / 1e6, rows_examined=rows).times(seconds)
        for (kind, db, name), (calls, us, rows) in rates(
            frame, "routines", ("kind", "db", "name"), counters, MAX_ROWS
        )
        if calls
    }
