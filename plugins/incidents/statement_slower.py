from collections.abc import Iterator, Sequence

from mysqltop.api import Context, Finding, Fix, Severity, Snapshot, Window, advisor, sql_name, units
from mysqltop.api.database_time import Change, Comparison, Excess, compare_recent, readable
from mysqltop.api.indexes import advise_index
from mysqltop.api.statements import Table, tables_of, verb_of

from . import _slowdown as slowdown
from ._slowdown import HARM, Culprit

_CONSEQUENCES = (
    "slowdown",
    "runaway-query",
    "concurrency-queue",
    "row-lock-wait",
    "hot-row",
    "temp-table-spill",
)
_LAST_PERIOD = 5
"""Seconds. A change in the baseline's last period may not have shown yet."""
_NOTICEABLE = 0.1
"""Of `sessions`: less added load than this is not worth a note."""


@advisor(
    "statement-slower",
    thresholds=HARM,
    panel="statements",
    explains=_CONSEQUENCES,
)
def statement_slower(window: Window, context: Context) -> Iterator[Finding]:
    """A statement is `factor` times slower than usual: it examines more rows, or its table was altered.

    It is a warning when that adds `sessions` active sessions, and otherwise a note. A statement that waits
    for locks, or is only as much slower as all the others, is a victim and is not named.
    """
    if not (recent := compare_recent(window)):
        return
    now, factor, sessions = window.now, context.thresholds["factor"], context.thresholds["sessions"]

    def added(comparison: Comparison, times: float) -> float:
        return sum(each.slower for each in _at_fault(now, comparison, times))

    def was_under_way(earlier: Comparison) -> bool:
        """While the DDL itself ran, its own locks and load may have hidden the statement's part."""
        return added(earlier, factor / slowdown.LENIENCY) >= sessions / 2 or (
            earlier is not recent.now and earlier.is_disturbed
        )

    severity: Severity
    if recent.lasts(lambda c: added(c, factor) >= sessions, was_under_way):
        severity = "warning"
    elif recent.lasts(lambda c: added(c, factor) >= sessions * _NOTICEABLE):
        severity = "info"
    else:
        return
    found = _at_fault(now, recent.now, factor / slowdown.LENIENCY)
    if found and (culprit := slowdown.culprit_of(recent.now, found[0])):
        yield _finding(now, recent.now, found, culprit, severity)


def _at_fault(now: Snapshot, comparison: Comparison, factor: float) -> Sequence[Excess]:
    """The statements whose slowness is their own, worst first."""
    victims = comparison.victims(factor)
    if not victims:
        return ()
    if scans := [each for each in victims if each in comparison.scans]:
        return scans if slowdown.ran_before(now, comparison, scans[0]) else ()
    if comparison.baseline.kind == "lifetime" or comparison.cpus_are_taken or comparison.main_wait:
        return ()
    # The same rows take longer. That is the table's doing only if it has just changed, and others are well.
    changes = _possible_causes(comparison, slowdown.changes_before(now, comparison), is_scan=False)
    altered = [
        each
        for each in victims[:5]
        if each.reason == "slower"
        and verb_of(each.statement.text) == "write"
        and (culprit := slowdown.culprit_of(comparison, each))
        and slowdown.changes_to(changes, culprit.tables)
    ]
    if not altered or altered[0] is not victims[0] or comparison.added_load > altered[0].slower:
        return ()
    others = comparison.slowing([each for each in comparison.statements if each not in altered]) or 1
    return altered if others < altered[0].factor / 2 else ()


def _adds_work_to_writes(change: Change) -> bool:
    text = readable(change.statement or "").upper()
    return bool(slowdown.added_indexes([change])) or "TRIGGER" in text or "FOREIGN KEY" in text


def _finding(
    now: Snapshot, comparison: Comparison, found: Sequence[Excess], culprit: Culprit, severity: Severity
) -> Finding:
    excess, period = found[0], comparison.period
    work, usual = excess.statement.work, excess.usual
    is_scan = excess in comparison.scans
    inner = None if culprit.is_estimate else comparison.seen_within(excess)
    at_work = slowdown.sampled_culprit(inner) if inner else culprit
    changes = slowdown.changes_before(now, comparison)
    ddl = slowdown.changes_to(changes, (*at_work.tables, *culprit.tables))
    if not _possible_causes(comparison, ddl, is_scan=True) and is_scan:
        ddl = [*_unattributed(comparison, changes), *ddl]
    share = slowdown.share_of_time(comparison, excess.load)
    evidence = []
    if culprit.is_estimate:
        title = (
            f"{slowdown.brief(culprit.text)} has probably become slow, and takes most of the database time."
        )
        evidence.append(
            f"It was seen running most often among {excess.statement.text.strip('()')}. "
            f"Together they are {slowdown.before_and_now(excess)}, and take {share}."
        )
    else:
        title = f"{slowdown.brief(culprit.text)} is {slowdown.before_and_now(excess)} and takes {share}."
        if usual and excess.reason == "more rows":
            rows = units.count(work.per_call(work.rows_examined))
            title += f" It examines {rows} rows a call, up from {units.count(usual.rows_examined)}."
    if excess.lost_index and not culprit.is_estimate:
        evidence.append("It used an index before, and uses none now.")
    routines = [name for name, each in period.routines.items() if each.seconds >= work.seconds / 2]
    if routines and verb_of(culprit.sql) == "write":
        title += f" The time goes into {routines[0]}."
    if inner:
        evidence.append(f"Inside it runs: {at_work.text}")
    causes = _possible_causes(comparison, ddl, is_scan)
    if causes:
        title += " " + _what_happened(now, causes, at_work.tables)
    clients = slowdown.clients_of(comparison, culprit.key) or slowdown.clients_of(comparison, at_work.key)
    sender = f", sent by {', '.join(clients[:3])}" if clients else ""
    if not culprit.is_estimate:
        pace = (
            f"It runs {units.count(work.calls / period.seconds)} times a second"
            if work.calls
            else "No call ends"
        )
        evidence.append(f"{pace}{sender}.")
    elif clients:
        evidence.append(f"It is{sender[1:]}.")
    evidence += slowdown.change_lines(
        now, [*ddl, *(c for c in slowdown.other_changes(changes) if c not in ddl)]
    )
    evidence += [f"Also {slowdown.before_and_now(each)}: {each.statement.readable}" for each in found[1:4]]
    if is_scan:
        advice = advise_index(
            now, at_work.sql, at_work.db, None if inner else work.per_call(work.rows_examined)
        )
        evidence += advice.evidence
        fixes = _restore_plan(at_work, causes, advice.fixes)
        if ddl and ddl[0].time > comparison.baseline.until and slowdown.added_indexes(ddl[:1]) and ddl[1:]:
            fixes.insert(
                0, Fix(f"An index was added {slowdown.ago(now, ddl[0])}: see first whether that helps.")
            )
    else:
        evidence.append("It examines no more rows than before, but each row that it writes costs more.")
        fixes = _lighten_writes(causes)
    evidence += [slowdown.suffering_line(comparison, found), slowdown.baseline_line(now, comparison)]
    spills_nothing = () if work.disk_temp_tables else ("temp-table-spill",)
    return Finding(
        severity=severity,
        title=title,
        evidence=tuple(filter(None, evidence)),
        victims=slowdown.running_now(now, [at_work.key, *(each.statement.key for each in found)]),
        statement=culprit.text,
        fix=(*fixes, slowdown.ACCEPT),
        unrelated=_CONSEQUENCES if severity == "info" else spills_nothing,
    )


def _unattributed(comparison: Comparison, changes: Sequence[Change]) -> list[Change]:
    """Return the recent DDL that may have dropped an index, on any table.

    A trigger or a view can use a table that the statement does not name, and DDL may have no text.
    """
    return [
        change
        for change in changes
        if change.kind == "ddl"
        and change.time >= comparison.baseline.until - _LAST_PERIOD
        and (slowdown.dropped_index(change) or change.subject in ("ALTER TABLE", "DROP INDEX"))
    ]


def _possible_causes(comparison: Comparison, ddl: Sequence[Change], is_scan: bool) -> list[Change]:
    """A change after which all was well for a while is none, unless it took an index from what now scans."""
    baseline = comparison.baseline

    def is_recent(change: Change) -> bool:
        return baseline.kind == "watched" and change.time >= baseline.until - _LAST_PERIOD

    if not is_scan:
        return [change for change in ddl if is_recent(change) and _adds_work_to_writes(change)]
    return [
        each for each in ddl if is_recent(each) or slowdown.dropped_index(each) or slowdown.hidden_index(each)
    ]


def _what_happened(now: Snapshot, ddl: Sequence[Change], own: Sequence[Table]) -> str:
    for change in ddl:
        if index := slowdown.dropped_index(change):
            other = [t for t in tables_of(change.statement, change.db) if not any(map(t.matches, own))]
            index += f" of {other[0].name}" if other else ""
            return f"Index {index} was dropped {slowdown.ago(now, change)}."
        if index := slowdown.hidden_index(change):
            return f"Index {index} was made invisible {slowdown.ago(now, change)}."
    if added := slowdown.added_indexes(ddl):
        return f"{units.plural(len(added), 'index was', 'indexes were')} added {slowdown.ago(now, ddl[0])}."
    return f"{slowdown.ago(now, ddl[0])}: {slowdown.brief(str(ddl[0]), 44)}"


def _restore_plan(culprit: Culprit, ddl: Sequence[Change], advice: Sequence[Fix]) -> list[Fix]:
    tables = [sql_name(*filter(None, table)) for table in culprit.tables]
    for change in ddl:
        if (index := slowdown.hidden_index(change)) and not advice and len(tables) == 1:
            shown = "NOT IGNORED" if "IGNORED" in (change.statement or "").upper() else "VISIBLE"
            sql = f"ALTER TABLE {tables[0]} ALTER INDEX {sql_name(index)} {shown}"
            return [Fix("Let the optimizer use the index again.", sql, "It needs a brief metadata lock.")]
        if index := slowdown.dropped_index(change):
            return [*advice, Fix(f"Restore index {index}, as your migration or your last dump defines it.")]
    if any(fix.sql for fix in advice) or not tables:
        return [*advice] or [Fix("Look at its plan with EXPLAIN.")]
    analyze = Fix(
        "If no index was removed, stale statistics may have changed its plan: renew them.",
        f"ANALYZE TABLE {', '.join(tables[:5])}",
        "It takes moments, but other plans can change too. Before MySQL 8.0.24, new queries on the table "
        "then wait for those that are running.",
    )
    return [
        analyze,
        *advice,
        Fix("Or its parameters or the data have changed: look at its plan with EXPLAIN."),
    ]


def _lighten_writes(ddl: Sequence[Change]) -> list[Fix]:
    if added := slowdown.added_indexes(ddl):
        names = ", ".join(filter(None, added)) or "those just added"
        text = f"Drop the new indexes that no statement needs ({names}): every write maintains each."
        return [Fix(text, risk="A statement that has come to use one becomes slower.")]
    return [Fix(f"Undo or rework the change: {ddl[0]}")] if ddl else []
