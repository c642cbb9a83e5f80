"""Wording that the findings about a change from the usual share."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mysqltop.api import Fix, Snapshot, Window, one_line, units
from mysqltop.api.database_time import (
    Change,
    Comparison,
    Excess,
    Sample,
    read_changes,
    readable,
    statement_key,
)
from mysqltop.api.statements import Table, tables_of

HARM = {"factor": 3, "sessions": 0.5}
"""Traffic suffers when it is `factor` times slower, and that adds `sessions` active sessions."""
SLOWER = 1.5
"""Times the usual latency. Less is not called slower."""
LENIENCY = 1.5
"""`factor` is divided by this for trouble that is just beginning or ending."""
BASELINE_SECONDS = 25
"""Of watching, before there is a baseline that does not rest on lifetime counters."""
LOCK_WAITS = ("row-lock-wait", "metadata-lock-wait", "table-flush-wait", "global-read-lock", "hot-row")
ACCEPT = Fix("If this is how things are meant to be now, accept it as normal: press B in the console.")

_SELECT_LIST = re.compile(r"^SELECT .{12,}? FROM ", re.IGNORECASE)
_COLUMN_LIST = re.compile(
    r"^((?:INSERT|REPLACE) [^(]+) \(.*|^(UPDATE \S+ SET) .{20,}?( WHERE .*)", re.IGNORECASE
)
_DROPPED_INDEX = re.compile(r"\bDROP (?:INDEX|KEY) (?:IF EXISTS )?(\w+)", re.IGNORECASE)
_HIDDEN_INDEX = re.compile(r"\bALTER (?:INDEX|KEY) (\w+) (?:INVISIBLE|IGNORED)", re.IGNORECASE)
_ADDED_INDEX = re.compile(r"\b(?:ADD|CREATE) (?:UNIQUE |FULLTEXT )?(?:INDEX|KEY)\b ?(\w*)", re.IGNORECASE)
_PRIVILEGES = re.compile(r"REVOKE|GRANT|(?:ALTER|DROP|RENAME) (?:SYSTEM_)?USER", re.IGNORECASE)
_EARLIER = {"watched": 180, "lifetime": 3600}
"""Seconds before the baseline's end from which a change may be the cause."""
_ONLY_LOGGING = re.compile(r"slow_query|long_query|general_log|log_output|log_slow")


class Culprit(NamedTuple):
    """A statement to name. For those that the server counts together, it is the one seen running most."""

    text: str
    sql: str
    """The form that keeps most of the original, for index advice."""
    db: str | None
    key: str
    is_estimate: bool

    @property
    def tables(self) -> tuple[Table, ...]:
        return tables_of(self.sql, self.db)


def culprit_of(comparison: Comparison, excess: Excess) -> Culprit | None:
    statement = excess.statement
    if statement.kind != "rest":
        sql = statement.sample or statement.text
        return Culprit(statement.readable, sql, statement.db, statement.key, False) if sql else None
    seen = comparison.seen_within(excess)
    return sampled_culprit(seen) if seen else None


def sampled_culprit(sample: Sample) -> Culprit:
    return Culprit(readable(sample.text), sample.text, sample.db, sample.key, True)


def brief(text: str, width: int = 52) -> str:
    """Shorten a statement to what tells it from others: SELECT … FROM orders WHERE customer_id = ?"""
    if len(text) > width:
        text = _SELECT_LIST.sub("SELECT … FROM ", text, 1)
        text = _COLUMN_LIST.sub(lambda found: f"{found[1] or found[2]} …{found[3] or ''}", text, 1)
    return one_line(text, width)


def times(factor: float) -> str:
    return f"{factor:.1f}".removesuffix(".0") + "x" if factor < 10 else f"{float(f'{factor:.2g}'):,.0f}x"


def sessions(load: float) -> str:
    return f"{load:.2f}" if load < 0.095 else units.count(load)


def share_of_time(comparison: Comparison, load: float) -> str:
    return f"{units.percent(min(load / (comparison.period.load or 1), 1))} of database time"


def before_and_now(excess: Excess) -> str:
    usual = excess.usual.latency if excess.usual else None
    return f"{times(excess.factor)} slower ({units.latency(usual)} to {units.latency(excess.latency)})"


def baseline_line(now: Snapshot, comparison: Comparison) -> str:
    baseline, period = comparison.baseline, comparison.period
    usual = f", usually {sessions(baseline.total.load)}" if baseline.total.calls else ""
    if baseline.kind == "watched":
        ago = units.duration(max(round(now.wall - baseline.until), 0))
        what = f"what was watched for {units.duration(round(baseline.seconds))}, until {ago} ago"
    elif baseline.total.calls:
        what = "the server's lifetime counters, which may include part of the trouble"
    else:
        what = "nothing yet, since it takes 30s of watching to learn what is usual"
    line = f"Average active sessions: {sessions(period.load)}{usual}. Baseline: {what}."
    return (
        f"{line} Without statement counters, times are estimated from samples." if period.estimated else line
    )


def clients_of(comparison: Comparison, key: str) -> list[str]:
    """The clients that were seen sending a statement, the busiest first."""
    return list(comparison.period.sampled(lambda sample: sample.client, key))


def running_now(now: Snapshot, keys: Iterable[str]) -> tuple[int, ...]:
    """The sessions that run one of these statements. Among very many, only the first are looked at."""
    wanted = set(keys)
    active = [session for session in now.sessions.active if session.statement][:200]
    return tuple(s.id for s in active if statement_key(s.db, s.statement or "") in wanted)


def changes_before(now: Snapshot, comparison: Comparison) -> list[Change]:
    """The changes since shortly before the baseline ended, newest first."""
    baseline = comparison.baseline
    since = baseline.until - _EARLIER[baseline.kind]
    return [change for change in reversed(read_changes(now).all) if change.time >= since]


def changes_to(changes: Sequence[Change], tables: Sequence[Table]) -> list[Change]:
    return [
        change
        for change in changes
        if change.kind == "ddl"
        and not is_about_privileges(change)
        and any(
            changed.matches(table) for changed in tables_of(change.statement, change.db) for table in tables
        )
    ]


def other_changes(changes: Sequence[Change]) -> list[Change]:
    """Return the changes that are about no table in particular."""
    return [
        change
        for change in changes
        if (change.kind != "ddl" or not change.statement) and not _ONLY_LOGGING.search(change.subject)
    ]


def is_about_privileges(change: Change) -> bool:
    return _PRIVILEGES.match(change.statement or change.subject) is not None


def dropped_index(change: Change) -> str | None:
    found = _DROPPED_INDEX.search(readable(change.statement or ""))
    return found and found[1]


def hidden_index(change: Change) -> str | None:
    found = _HIDDEN_INDEX.search(readable(change.statement or ""))
    return found and found[1]


def added_indexes(changes: Iterable[Change]) -> list[str]:
    return [name for change in changes for name in _ADDED_INDEX.findall(readable(change.statement or ""))]


def ago(now: Snapshot, change: Change) -> str:
    return f"{units.duration(max(round(now.wall - change.time), 0))} ago"


def change_lines(now: Snapshot, changes: Sequence[Change]) -> list[str]:
    return [f"{ago(now, change)}: {change}" for change in changes[:4]]


def suffering_line(comparison: Comparison, without: Iterable[Excess] = ()) -> str:
    """Say how the other statements fare, or nothing if that is not known."""
    keys = {each.statement.key for each in without}
    factor = comparison.slowing([each for each in comparison.statements if each.statement.key not in keys])
    if factor is None:
        return ""
    if factor < SLOWER:
        return "The other statements take about their usual time."
    return f"The other statements are {times(factor)} slower."


def cost(comparison: Comparison, excess: Excess) -> str:
    statement, work = excess.statement, excess.statement.work
    if not work.calls:
        sessions = units.plural(round(statement.running), "session")
        return f"It has run for {units.duration(statement.oldest)} in {sessions}, and has not ended."
    rows, results = map(work.per_call, (work.rows_examined, work.rows_sent + work.rows_affected))
    index = ", with no index" if work.no_index >= work.calls / 2 else ""
    return (
        f"It runs {units.count(work.calls / comparison.period.seconds)} times a second, takes "
        f"{units.latency(work.latency)} a call, and examines {units.count(rows)} "
        f"rows to return or change {units.count(results)}{index}."
    )


def ran_before(now: Snapshot, comparison: Comparison, excess: Excess) -> bool:
    """Among statements that are counted together, one that is costly now may just as well be new."""
    if excess.statement.kind != "rest":
        return True
    culprit = culprit_of(comparison, excess)
    changes = changes_before(now, comparison)
    return culprit is not None and bool(
        comparison.baseline.usual("sampled", culprit.key)
        or changes_to(changes, culprit.tables)
        or any(change.kind == "ddl" and not change.statement for change in changes)
    )


def waits_for_locks(comparison: Comparison) -> bool:
    return (comparison.main_wait or "").endswith("lock")


def has_ended(window: Window, comparison: Comparison) -> bool:
    """A queue that has just been let go is still in the last period, and would be left without its cause."""
    if waits_for_locks(comparison):
        waited_long = any(each.latency >= 1 for each in comparison.victims() if each.reason == "lock")
        return waited_long and not window.now.locks.waiting
    added = comparison.period.load - comparison.baseline.total.load
    running = [snapshot.frame.status("Threads_running") or 0 for snapshot in window.last(10)]
    return added >= 2 and max(running[-2:]) == min(running) <= max(running) - added
