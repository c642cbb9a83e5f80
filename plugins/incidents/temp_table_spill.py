import re
from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, one_line, units
from mysqltop.api.database_time import Recent, compare_recent

from . import _slowdown as slowdown
from ._statements import by_digest

_COUNTER = "Created_tmp_disk_tables"
_NEEDS_A_TABLE = re.compile(
    r"\b(?:GROUP BY|DISTINCT|UNION|ORDER BY|OVER)\b|\bFROM ?\( ?SELECT", re.IGNORECASE
)
_ABOUT_THE_SCHEMA = re.compile(r"SHOW\b|.*(?:information|performance)_schema", re.IGNORECASE)
_FIXES = (
    Fix("Add an index that serves its GROUP BY or ORDER BY, so that it needs no temporary table."),
    Fix("Or rewrite it for fewer rows and narrower columns. On 5.7 and MariaDB, TEXT and BLOB always spill."),
)


@advisor(
    "temp-table-spill",
    thresholds={"load": 0.1, "tables": 3},
    panel="statements",
    explains=("tmp-tables-spill",),
)
def temp_table_spill(window: Window, context: Context) -> Iterator[Finding]:
    """A statement keeps writing its temporary tables to disk.

    It is raised when one statement has spilled `tables` tables, goes on doing so, and keeps `load`
    of a session busy.
    """
    now, limits = window.now, context.thresholds
    if slow := _slow_tmpdir(window):
        yield slow
        return
    if not window.rate(_COUNTER, 4):
        return
    recent = compare_recent(window)
    if recent is None or recent.now.period.estimated:
        yield from _sampled(window, limits["tables"]) if "digests" not in now.frame.latest else ()
        return
    for excess in sorted(recent.now.statements, key=lambda each: -each.load):
        statement, work = excess.statement, excess.statement.work
        if (
            not work.disk_temp_tables
            or excess.load < limits["load"]
            or _ABOUT_THE_SCHEMA.match(statement.text)
        ):
            continue
        spilled = work.disk_temp_tables + (statement.lifetime.disk_temp_tables if statement.lifetime else 0)
        # A report that runs once a minute has spilled many times too, but does not keep at it.
        goes_on = work.disk_temp_tables >= limits["tables"] or _spilled_before(recent, statement.key)
        if spilled >= limits["tables"] and goes_on and (culprit := slowdown.culprit_of(recent.now, excess)):
            # Among statements that are counted together, the tables may be anybody's, such as our own.
            if culprit.is_estimate and not _NEEDS_A_TABLE.search(culprit.text):
                continue
            key = f"{statement.db}:{statement.digest[:16]}" if statement.digest else culprit.key
            rate, why = work.disk_temp_tables / recent.now.period.seconds, slowdown.cost(recent.now, excess)
            yield _finding(
                now, key, rate, culprit.text, statement.sample, why, "probably " * culprit.is_estimate
            )


def _spilled_before(recent: Recent, key: str) -> bool:
    return recent.lasts(
        lambda c: key in c.period.statements and c.period.statements[key].work.disk_temp_tables >= 1
    )


def _slow_tmpdir(window: Window) -> Finding | None:
    recent = compare_recent(window)
    delay = recent.now.period.levels.get("temp_table_delay", 0) if recent else 0
    if not (recent and delay >= 0.25 and window.rate(_COUNTER, 15)):
        return None
    period, now = recent.now.period, window.now
    spilling = period.sampled(lambda sample: sample.text if _NEEDS_A_TABLE.search(sample.text) else None)
    text = next(filter(None, spilling), None)
    if text is None or spilling[text] < max(period.seconds / 2, 3) or not recent.now.is_disturbed:
        return None
    tmpdir = one_line(now.frame.variable("tmpdir") or "", 40)
    return Finding(
        severity="warning",
        key="tmpdir",
        title=f"tmpdir ({tmpdir}) is probably slow, and statements wait for their temporary tables on disk",
        evidence=(
            f"Our own small temporary table there takes {units.latency(delay)}; other reads are quick.",
            slowdown.baseline_line(now, recent.now),
        ),
        statement=text,
        explains=("slowdown",),
        fix=(Fix("On the host, check the disk under tmpdir: iostat -x 1, df, dmesg -T | tail"), *_FIXES),
    )


def _sampled(window: Window, tables: float) -> Iterator[Finding]:
    """Find the spilling statement without digests.

    It uses the counter, less our own share of it, and the statements seen running.
    """
    recent = window.last(5)
    seconds = window.now.clock - recent[0].clock
    # Reading information_schema.processlist makes one such table.
    spilled = (window.rate(_COUNTER, 5) or 0) * seconds - (len(recent) - 1) * _own_tables(window.now)
    if spilled < min(tables, seconds) - 0.1 or _only_process_lists(window):
        return
    sightings = [
        session
        for snapshot in recent
        for session in snapshot.sessions.active
        if session.activity in ("running", "sort or temp table")
        and _NEEDS_A_TABLE.search(session.statement or "")
        and not _ABOUT_THE_SCHEMA.match(session.statement or "")
    ]
    for digest, sessions in by_digest(sightings)[:1]:
        if len(sessions) >= max(2, len(recent) / 2):
            why = "Without performance_schema the statement is inferred: it was seen running most often."
            yield _finding(
                window.now, "", spilled / seconds, digest, sessions[-1].statement, why, "probably "
            )


def _only_process_lists(window: Window) -> bool:
    """Whether monitors' process lists explain all that went into temporary tables on disk.

    MariaDB counts what goes into its disk tables, and each monitor's process list adds a row a session.
    """
    written = window.rate("Aria_pagecache_write_requests", 5)
    return written is not None and written < 10 * ((window.now.server.connections or 0) + 50)


def _own_tables(snapshot: Snapshot) -> int:
    reading = snapshot.frame.latest.get("sessions")
    return int(reading is not None and reading.query in ("mariadb", "processlist"))


def _finding(
    now: Snapshot, key: str, rate: float, digest: str, sample: str | None, why: str, doubt: str = ""
) -> Finding:
    limits = [
        f"{name} is {units.size(value)}"
        for name in ("tmp_table_size", "max_heap_table_size", "temptable_max_ram")
        if (value := now.frame.setting(name)) is not None
    ]
    return Finding(
        severity="warning",
        title=f"{units.count(rate)} temporary tables a second go to disk, {doubt}from {one_line(digest, 80)}",
        key=key,
        evidence=(why, f"Its temporary table does not fit in memory: {', '.join(limits)}."),
        statement=sample or digest,
        fix=_FIXES,
    )
