from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Window, advisor, one_line, units
from mysqltop.api.error_log import LogEpisode, read_log_episodes
from mysqltop.api.innodb import Deadlock, StatusTransaction

from ._error_log import log_evidence, ongoing
from ._innodb import is_saved_text, span
from ._sessions import owner, sentence

MINUTE, RECENT_SECONDS = 60, 10
WRITES_PER_TRANSACTION = 4
_WRITES = ("Com_insert", "Com_update", "Com_delete", "Com_replace")


def _count(window: Window, seconds: float) -> int:
    """The number of deadlocks in the last `seconds`.

    By the counter, or as InnoDB status showed them: saved text has none, and 5.7's misses some.
    """
    recent, now = window.last(seconds), window.now
    shown = {
        (latest.transactions[0].id, latest.time)
        for past in recent
        if (latest := past.innodb_status.deadlock)
        and now.clock - past.clock + past.innodb_status.age + (latest.seconds_ago or 0) <= seconds
    }
    rate = window.rate("Innodb_deadlocks", seconds) or window.rate("lock_deadlocks", seconds, "metrics")
    return max(round((rate or 0) * span(recent)), len(shown))


def _is_frequent(window: Window, context: Context) -> bool:
    """Whether deadlocks are frequent, both in number and as a share of all transactions.

    A few among thousands of transactions are the ordinary price of concurrency.
    """
    least, recent_count = context.thresholds["count"], _count(window, RECENT_SECONDS)
    first_look = len(window.snapshots) == 2 and not is_saved_text(window.now)
    if recent_count < least - first_look and not (recent_count and _count(window, MINUTE) >= least * 3):
        return False
    writes = sum(window.rate(name, RECENT_SECONDS) or 0 for name in _WRITES)
    per_second = max(window.rate("Com_commit", RECENT_SECONDS) or 0, writes / WRITES_PER_TRANSACTION)
    return recent_count >= per_second * span(window.last(RECENT_SECONDS)) * context.thresholds["share"]


def _name(transaction: StatusTransaction) -> str:
    return owner(transaction.id, transaction.session, transaction.user, transaction.host)


def _evidence(deadlock: Deadlock) -> Iterator[str]:
    for transaction in deadlock.transactions[:6]:
        role = ", the victim," if transaction.id == deadlock.victim else ""
        statement = one_line(transaction.statement or "not recorded", 400)
        yield f"{sentence(_name(transaction))}{role} ran: {statement}"
        if transaction.holds:
            yield f"It held: {transaction.holds[0]}."
        if transaction.waits_for:
            yield f"It waited for: {transaction.waits_for}."
    if deadlock.too_deep:
        yield "No cycle was found: the chain of waits was too long to search, so InnoDB rolled one back."


def _fixes(deadlock: Deadlock | None) -> Iterator[Fix]:
    transactions = deadlock.transactions if deadlock else ()
    waits = [transaction.waits_for for transaction in transactions if transaction.waits_for]
    held = [lock for transaction in transactions for lock in transaction.holds]
    scanned = next(
        (t for t in transactions if (t.rows_locked or 0) > 100 + 10 * (t.rows_modified or 0)), None
    )
    if scanned:
        yield Fix(
            f"Add an index for the statement of {_name(scanned)}: it locked {scanned.rows_locked:,} rows."
        )
    if any(lock.kind == "insert intention" for lock in waits):
        yield Fix(
            "Do not lock a missing row and then insert it: use INSERT ... ON DUPLICATE KEY UPDATE, or READ "
            "COMMITTED, which takes few gap locks."
        )
    elif held and all(lock.mode == "S" for lock in held):
        yield Fix("Take the exclusive lock at the start (SELECT ... FOR UPDATE), not a shared one first.")
    yield Fix("Lock rows in the same order in every transaction, keep them short, and retry on error 1213.")


def _title(deadlock: Deadlock | None, frequency: str | None, ago: float | None) -> str:
    transactions = deadlock.transactions if deadlock else ()
    tables = sorted({t.waits_for.table for t in transactions if t.waits_for})
    place = f" on {' and '.join(tables[:2])}" if tables else ""
    if frequency:
        return f"Transactions keep deadlocking{place}: {frequency}"
    victim = next((t for t in transactions if deadlock and t.id == deadlock.victim), None)
    when = "" if ago is None else f" {units.duration(round(ago))} ago"
    return f"A deadlock{place}{when}" + (f" rolled back {_name(victim)}" if victim else "")


def _from_log(episode: LogEpisode, latest: Deadlock | None, context: Context) -> Finding:
    transactions = latest.transactions if latest else ()
    return Finding(
        severity="warning" if episode.peak_per_minute >= context.thresholds["count"] * 3 else "info",
        title=episode.title if episode.count > 1 else _title(latest, None, None),
        evidence=(*log_evidence(episode), *(_evidence(latest) if latest else ())),
        statement=next((t.statement for t in transactions if latest and t.id == latest.victim), None),
        fix=tuple(_fixes(latest)),
        since=episode.time,
    )


@advisor("deadlock", thresholds={"count": 3, "share": 0.05, "seconds": 60}, panel="locks")
def deadlock(window: Window, context: Context) -> Iterator[Finding]:
    """Transactions waited for each other, and InnoDB rolled one back.

    One within the last `seconds` is a note. It is a warning when there are `count` in ten seconds, or three
    times that in a minute, and they end at least the `share` of all transactions.
    """
    now = window.now
    status = now.innodb_status
    latest = status.deadlock
    if logged := ongoing(window, "deadlock"):
        yield _from_log(logged[0], latest, context)
        return
    if latest and latest.seconds_ago is None and not read_log_episodes(now).missing:
        return  # The log's last deadlock, whose episode is over.
    ago = None if latest is None or latest.seconds_ago is None else latest.seconds_ago + status.age
    if latest and ago is not None and ago > context.thresholds["seconds"]:
        latest = ago = None
    if latest is None and not window.rate("lock_deadlocks", RECENT_SECONDS, "metrics"):
        return
    in_a_minute = _count(window, MINUTE)
    seen = units.duration(max(round(min(span(window.last(MINUTE)), MINUTE)), 1))
    frequency = f"{in_a_minute:,} in the last {seen}" if _is_frequent(window, context) else None
    transactions = latest.transactions if latest else ()
    total = (
        [f"{in_a_minute:,} deadlocks in the last {seen}. The latest:"] if latest and in_a_minute > 1 else []
    )
    yield Finding(
        severity="warning" if frequency else "info",
        title=_title(latest, frequency, ago),
        evidence=(*total, *_evidence(latest))
        if latest
        else (f"Its statements are not known: {status.missing or 'not read yet'}.",),
        statement=next((t.statement for t in transactions if latest and t.id == latest.victim), None),
        fix=tuple(_fixes(latest)),
    )
