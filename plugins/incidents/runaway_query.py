from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units
from mysqltop.api.indexes import advise_index
from mysqltop.api.sessions import Scan, is_backup, read_scans
from mysqltop.api.statements import normalize, verb_of

from ._sessions import end_session, facts, name, sentence

_MAX_FINDINGS = 3


@advisor(
    "runaway-query", thresholds={"seconds": 10, "warning_seconds": 60, "rows": 1_000_000}, panel="sessions"
)
def runaway_query(window: Window, context: Context) -> Iterator[Finding]:
    """One statement has run for long, scanning or joining without an index.

    It is a note after `seconds` and a warning after `warning_seconds`. With an index, it must have read
    `rows` rows. Dumps, DDL and statements that wait for a lock are left alone.
    """
    limits = context.thresholds
    scans = [
        scan
        for scan in window.now.derive(read_scans)[:50]
        if scan.session.seconds >= limits["seconds"]
        and verb_of(scan.session.statement) in ("read", "write")
        and scan.session.killable
        and not is_backup(scan.session)
    ]
    alike: dict[str, list[Scan]] = {}
    for scan in scans:
        alike.setdefault(normalize(scan.session.statement or ""), []).append(scan)
    running_away = [group for group in alike.values() if _reads_too_much(group[0], limits["rows"])]
    for group in running_away[:_MAX_FINDINGS]:
        yield _finding(window.now, group, limits["warning_seconds"])


def _reads_too_much(scan: Scan, rows: float) -> bool:
    if max(scan.rows_read or 0, scan.planned_rows or 0) >= rows or scan.full_joins:
        return True
    # A plain scan that only waits for its client to take the rows harms nobody.
    return scan.no_index and scan.session.activity != "network"


def _finding(now: Snapshot, group: list[Scan], warning_seconds: float) -> Finding:
    scan = group[0]
    session = scan.session
    what = (
        "a join with no index"
        if scan.full_joins
        else "a scan with no index"
        if scan.no_index
        else "a statement"
    )
    evidence = facts(session)
    rows = ""
    if scan.rows_read and (scan.rows_read >= 10_000 or not scan.full_joins):
        evidence.append(f"At its present rate, it has examined about {units.count(scan.rows_read)} rows.")
        rows = "" if scan.full_joins else f", and has examined about {units.count(scan.rows_read)} rows"
    if scan.planned_rows:
        evidence.append(f"Its plan has {units.count(scan.planned_rows)} rows or more examined.")
        rows = f"; its plan examines {units.count(scan.planned_rows)} rows or more"
    elif scan.full_joins:
        evidence.append(
            f"It joins {units.plural(scan.full_joins, 'table')} by comparing every row with every other. "
            "The server does not count those among the rows examined until the statement ends."
        )
    if len(group) > 1:
        evidence.append(
            f"Sessions {', '.join(str(s.session.id) for s in group[1:10])} run the same statement."
        )
    advice = advise_index(now, session.statement or "", session.db)
    return Finding(
        severity="warning" if session.seconds >= warning_seconds else "info",
        title=f"{sentence(name(session))} has run {what} for {units.duration(session.seconds)}{rows}",
        key=str(session.id),
        evidence=(*evidence, *advice.evidence),
        sessions=tuple(each.session.id for each in group),
        statement=session.statement,
        since=now.wall - session.seconds,
        fix=(
            *(fix for each in group[:5] for fix in end_session(now, each.session, only_statement=True)),
            Fix("See its plan while it runs.", f"EXPLAIN FOR CONNECTION {session.id}", manual=True),
            *advice.fixes,
        ),
    )
