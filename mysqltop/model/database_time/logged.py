"""Build a period from a slow log, which counts exactly, but only the calls above long_query_time."""

from collections.abc import Mapping

from msgspec.structs import replace

from mysqltop.model.database_time.period import Period, Sample, StatementWork, Work, total_of
from mysqltop.model.rows import select
from mysqltop.model.section import Unavailable
from mysqltop.readings import Frame
from mysqltop.sources.slow_log import CALLS

COLUMNS = (
    *("key", "user", "host", "tags", "db", "text"),
    *(name.replace("seconds", "microseconds") for name in Work._fields),
)
ONLY_SLOW_CALLS = "a slow log holds only statements above long_query_time"
NOT_LOGGED = "(not logged)"
"""A call's program, and what it waited for."""
UNLISTED = "unlisted"
"""The key of the statements that there was no room for."""

_UNKNOWN = dict.fromkeys(
    ("active_sessions", "calls_per_second", "latency", "errors_per_second"), Unavailable(ONLY_SLOW_CALLS)
)


def logged_period(frame: Frame, end: float, seconds: float, levels: Mapping[str, float]) -> Period:
    if not seconds:
        return Period(missing=Unavailable("the slow log begins here"), levels=levels, logged=True)
    statements: dict[str, StatementWork] = {}
    samples = []
    for key, user, host, tags, db, text, inside, calls, whole, lock, *counts in select(
        frame, CALLS.name, *COLUMNS
    ):
        work = Work(inside / 1e6, calls, whole / 1e6, lock / 1e6, *counts)
        if known := statements.get(key):
            statements[key] = replace(known, work=known.work.plus(work))
        else:
            statements[key] = StatementWork(key, db, text, work, "rest" if key == UNLISTED else "digest")
        caller = (user, host, NOT_LOGGED, NOT_LOGGED, tags or "")
        samples.append(Sample(text, db, *caller, None, work.seconds, key, key, work))
    return Period(
        unavailable=_UNKNOWN,
        end=end,
        seconds=seconds,
        total=total_of(each.work for each in statements.values()),
        statements=statements,
        samples=samples,
        levels=levels,
        logged=True,
    )
