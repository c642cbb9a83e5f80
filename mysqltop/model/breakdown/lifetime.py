"""The workload since the server started, from its counters as they stand."""

from msgspec.structs import replace

from mysqltop.model.breakdown.periods import own_account
from mysqltop.model.breakdown.summary import summarize
from mysqltop.model.breakdown.workload import ListedSummaries, Workload
from mysqltop.model.database_time.counters import OTHERS, PREPARED, rest
from mysqltop.model.database_time.period import Period, StatementWork, Work, total_of
from mysqltop.model.rows import select
from mysqltop.model.statements import COUNTERS, is_monitoring
from mysqltop.model.topic import BaseSnapshot
from mysqltop.parsing.digest_text import statement_key, without_execute
from mysqltop.readings import Frame


def _work(row: tuple[float, ...]) -> Work:
    calls, microseconds, examined, sent, affected, _, on_disk, _, no_index, errors, locked = (
        amount or 0 for amount in row
    )
    seconds = microseconds / 1e6
    return Work(seconds, calls, seconds, locked / 1e6, examined, sent, affected, no_index, on_disk, errors)


def _statements(frame: Frame) -> dict[str, StatementWork]:
    counters: dict[tuple[str | None, str], tuple[float, ...]] = {}
    texts: dict[tuple[str | None, str], str] = {}
    for source in ("digest_totals", "digests"):
        counters |= {row[:2]: row[2:] for row in select(frame, source, "db", "digest", *COUNTERS)}
    for source in ("costliest_digests", "digests"):
        texts |= {row[:2]: row[2] for row in select(frame, source, "db", "digest", "text")}
    statements: dict[str, StatementWork] = {}
    in_digests = False
    for (db, digest), row in counters.items():
        if not (text := texts.get((db, digest))):
            each = rest(OTHERS, _work(row))
        elif db or not is_monitoring(text):
            plain = without_execute(text)
            in_digests |= plain != text
            each = StatementWork(statement_key(db, plain, digest), db, plain, _work(row), digest=digest)
        else:
            continue
        if other := statements.get(each.key):
            each = replace(each, work=each.work.plus(other.work))
        statements[each.key] = each
    for name, *amounts in select(frame, "statement_totals", "name", *COUNTERS):
        if name == "statement/com/Execute" and amounts[0] and not in_digests:
            statements[PREPARED] = rest(PREPARED, _work(tuple(amounts)))
    return statements


def lifetime_workload(snapshot: BaseSnapshot) -> Workload:
    """Return it by statement, table, schema, user and host. Nothing was sampled, so the rest is unknown."""
    frame = snapshot.frame
    statements = _statements(frame)
    if not statements:
        return Workload(ListedSummaries([]))
    counters = ("user", "host", "statements", "milliseconds", "rows_examined", "errors")
    period = Period(
        end=frame.tick.clock,
        seconds=frame.status("Uptime") or 1,
        total=total_of(each.work for each in statements.values()),
        statements=statements,
        accounts={
            f"{user}@{host}": Work(ms / 1000, calls, ms / 1000, rows_examined=rows, errors=errors)
            for user, host, calls, ms, rows, errors in select(frame, "account_statements", *counters)
        },
    )
    summary = replace(summarize(period, frame.tick.wall), own_account=own_account(frame))
    return Workload(ListedSummaries([summary], frame))
