from collections.abc import Iterator, Sequence

from mysqltop.api import Context, Finding, Severity, Snapshot, Window, advisor
from mysqltop.api.database_time import Comparison, Excess, Recent, compare_recent
from mysqltop.api.sessions import Session, is_backup

from ._added_work import added_work_finding
from ._slowdown import HARM, LENIENCY, LOCK_WAITS, has_ended, ran_before, waits_for_locks

_PILE_UP_SECONDS = 3
_READS_PER_WRITE = 10
"""Changing a row costs about as much as examining this many."""
_HEAVY_ROWS_PER_SECOND = 20_000
_HEAVY_CPUS = 0.3
_CONSEQUENCES = ("slowdown", "runaway-query", "concurrency-queue", "temp-table-spill")


@advisor(
    "load-spike",
    thresholds={"running": 8, "rows": 1000, "critical_running": 64, **HARM},
    panel="statements",
    explains=_CONSEQUENCES,
    explained_by=LOCK_WAITS,
)
def load_spike(window: Window, context: Context) -> Iterator[Finding]:
    """New work, or many more calls of a statement, has added `sessions` active sessions or more.

    It is a warning when the work fills the CPUs or earlier traffic is `factor` times slower, and otherwise a
    note. It is a warning at once when `running` sessions pile up on a statement that examines `rows` rows a
    call or more for little, and critical at `critical_running`.
    """
    if not (recent := compare_recent(window)):
        return
    now, limits, comparison = window.now, context.thresholds, recent.now
    factor, sessions = limits["factor"], limits["sessions"]

    def was_under_way(earlier: Comparison) -> bool:
        """Work that does harm now may have begun late in the span before."""
        had_begun = _load(earlier) >= comparison.added_load / 5 and (
            comparison.fills_cpus or (earlier is not comparison and earlier.is_disturbed)
        )
        return had_begun or _harms(earlier, factor / LENIENCY, sessions / 2)

    severity: Severity = "warning"
    added: Sequence[Excess] = comparison.added_work
    if any(ran_before(now, comparison, each) for each in _uncounted(comparison)):
        return
    if top := _piled_up(recent, limits["running"], limits["rows"]):
        if top in comparison.scans and top.statement.kind != "rest":
            return
        added = [top]
    elif not (added := [*_uncounted(comparison), *added]):
        return
    elif not recent.lasts(lambda c: _harms(c, factor, sessions), was_under_way):
        if not recent.lasts(
            lambda c: c.has_earlier_traffic and _load(c) >= sessions and not c.cpus_are_taken
        ):
            return
        severity = "info"
    elif not comparison.fills_cpus and has_ended(window, comparison):
        return
    executing = now.derive(_executing_sessions)
    if severity == "warning" and len(executing) >= limits["critical_running"]:
        severity = "critical"
    unrelated = [] if waits_for_locks(comparison) and not comparison.fills_cpus else [*LOCK_WAITS]
    if severity == "info":
        unrelated += _CONSEQUENCES
    elif not added[0].statement.work.disk_temp_tables and not comparison.period.estimated:
        unrelated.append("temp-table-spill")
    yield added_work_finding(window, comparison, added, executing, severity, tuple(unrelated))


def _executing_sessions(snapshot: Snapshot) -> list[Session]:
    """Client sessions that are executing, not waiting."""
    busy = ("running", "sort or temp table")
    return [s for s in snapshot.sessions.all if s.activity in busy and s.role == "client" and s.statement]


def _piled_up(recent: Recent, running: float, rows: float) -> Excess | None:
    window = recent.window
    if (window.now.server.threads_running or 0) <= running / 2 or not (
        top := recent.now.pile_up(running / 4, rows)
    ):
        return None
    executing = [snapshot.derive(_executing_sessions) for snapshot in window.last(_PILE_UP_SECONDS)]
    crowded = sum(sum(not is_backup(session) for session in each) >= running for each in executing)
    return top if crowded >= 2 else None


def _uncounted(comparison: Comparison) -> list[Excess]:
    """Among statements that are counted together, new work looks like a rise in the mean rows examined."""
    return [
        each for each in comparison.scans if each.statement.kind == "rest" and comparison.seen_within(each)
    ]


def _load(comparison: Comparison) -> float:
    return comparison.added_load + sum(each.slower for each in _uncounted(comparison))


def _harms(comparison: Comparison, factor: float, sessions: float) -> bool:
    load = _load(comparison)
    if load < 0.6 * sessions or comparison.cpus_are_taken:
        return False
    if comparison.fills_cpus or load - comparison.added_load >= sessions:
        return True
    # Where a plan has gone bad, that is what slows the rest.
    scanning = sum(each.slower for each in comparison.scans)
    is_watched = comparison.baseline.kind == "watched"
    return (
        is_watched
        and load > scanning
        and comparison.harm(factor) - scanning >= sessions
        and _is_heavy(comparison)
    )


def _is_heavy(comparison: Comparison) -> bool:
    """When everything is slow, a light new statement takes much time too, and is only another victim."""
    period = comparison.period
    works = [each.statement for each in comparison.added_work if each.more_work >= comparison.added_load / 10]
    rows = sum(each.work.rows_examined + _READS_PER_WRITE * each.work.rows_affected for each in works)
    calls = sum(each.work.calls for each in works) / period.seconds
    return (
        rows / period.seconds >= _HEAVY_ROWS_PER_SECOND
        or calls >= comparison.baseline.total.calls_per_second
        or any(each.running or each.kind == "rest" for each in works)
        or (comparison.rise("mysqld_cpu") or 0) >= _HEAVY_CPUS
    )
