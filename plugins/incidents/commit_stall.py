from collections.abc import Iterator
from statistics import fmean

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units
from mysqltop.api.database_time import Comparison, compare_recent
from mysqltop.api.sessions import Session

from ._innodb import is_saved_text, lasted
from ._slowdown import HARM, baseline_line, before_and_now

SECONDS = 2
_WRITES = ("Com_insert", "Com_update", "Com_delete", "Com_replace", "Com_insert_select")
_SEMI_SYNC_WAITS = ("Rpl_semi_sync_source_wait_sessions", "Rpl_semi_sync_master_wait_sessions")
_CONSEQUENCES = ("load-spike", "hot-row", "row-lock-wait", "runaway-query")


def _says_commit(session: Session) -> bool:
    return (session.statement or "").lstrip()[:6].upper() == "COMMIT"


def _committing(snapshot: Snapshot) -> list[Session]:
    return [
        session
        for session in snapshot.sessions.all
        if (session.activity == "commit" or (session.activity == "running" and _says_commit(session)))
        and session.role == "client"
    ]


def _awaits_replica(snapshot: Snapshot) -> bool:
    return any(snapshot.frame.status(name) for name in _SEMI_SYNC_WAITS)


def _commit_seconds(window: Window) -> float:
    """Estimate the seconds that a commit takes.

    Sessions in commit over commits a second; when none ends, the age of the oldest.
    """
    committing = _committing(window.now)
    counters = ("Com_commit",) if any(map(_says_commit, committing)) else _WRITES
    rate = sum(window.rate(name, SECONDS) or 0 for name in counters)
    oldest = max((session.seconds for session in committing), default=0)
    if not rate:
        return oldest
    return min(fmean(len(_committing(past)) for past in window.last(SECONDS)) / rate, oldest + 1)


def _semi_sync(now: Snapshot) -> tuple[str, list[str], list[Fix]]:
    state = now.replication.semi_sync
    role = "source" if now.frame.variable("rpl_semi_sync_source_enabled") else "master"
    switch = f"SET GLOBAL rpl_semi_sync_{role}_enabled = "
    evidence = []
    if state:
        evidence.append(f"Semi-synchronous replicas connected: {units.count(state.clients)}.")
        evidence.append(
            f"After {units.duration(state.timeout)} without an answer the source goes on without one."
        )
    fixes = [
        Fix("Look at the replica: is it up, is its receiver running, are its disk and the network well?"),
        Fix(
            "Or stop waiting for it.",
            switch + "OFF",
            "Commits are then acknowledged before any replica has them, and a failover can lose them.",
            switch + "ON",
            manual=True,
        ),
    ]
    return "a semi-synchronous replica does not answer in time", evidence, fixes


def _slow_fsync(window: Window, seconds: float = SECONDS) -> tuple[str, list[str], list[Fix]] | None:
    frame = window.now.frame
    recent = [past.frame for past in window.last(seconds)]
    counters = ("Innodb_os_log_pending_fsyncs", "Innodb_os_log_pending_writes")
    if frame.status(counters[0]) is None:
        counters = ("Innodb_data_pending_fsyncs", "Innodb_data_pending_writes")
    redo = sum(any(past.status(name) for name in counters) for past in recent) > len(recent) / 2
    unflushed = (frame.status("Innodb_lsn_current") or 0) > (frame.status("Innodb_lsn_flushed") or 0)
    binlog = frame.enabled("log_bin") and bool(frame.setting("sync_binlog"))
    if redo or (unflushed and not binlog):
        cause, log = "fsync of the redo log is slow", "redo log"
    elif binlog and window.now.cluster.kind is None:
        cause, log = "probably fsync of the binary log is slow", "binary log"
    else:
        return None
    settings = ", ".join(
        f"{name}={frame.variable(name)}" for name in ("innodb_flush_log_at_trx_commit", "sync_binlog")
    )
    evidence = [f"No commit waits for a replica. Each waits for the {log} to reach the disk ({settings})."]
    fixes = [
        Fix(f"Look at the {log}'s disk: iostat -x 1, its write cache, its burst credits, other writers."),
        Fix("Meanwhile, commit less often: put several changes in one transaction."),
    ]
    return cause, evidence, fixes


def _few_fsyncs(window: Window, slow: float) -> bool:
    """Whether the redo log is synced seldom enough for fsync to be the cause.

    With many threads and few cores commits queue too, but then the log is synced often.
    """
    counted = window.now.frame.status("Innodb_os_log_fsyncs") is not None
    rate = window.rate("Innodb_os_log_fsyncs" if counted else "Innodb_data_fsyncs", SECONDS)
    return rate is not None and rate <= 2 / slow


def _someone_may_commit(window: Window) -> bool:
    """Whether anything shows that transactions are being committed.

    Before MySQL 8, a COMMIT statement has no state of its own and is told only by its text.
    """
    now = window.now
    pending = now.frame.status("Innodb_data_pending_fsyncs")
    return bool(pending or now.sessions.activity.get("commit") or window.rate("Com_commit", 300))


def _from_text(now: Snapshot) -> Iterator[Finding]:
    status = now.innodb_status
    waiting = [t for t in status.transactions if "semi-sync ACK" in t.state and (t.seconds or 0) >= SECONDS]
    if waiting:
        cause, _, fixes = _semi_sync(now)
        yield Finding(severity="warning", title=f"Commits wait: {cause}", fix=(fixes[0],))


@advisor("commit-stall", thresholds={"seconds": 0.25, **HARM}, panel="redo", explains=_CONSEQUENCES)
def commit_stall(window: Window, context: Context) -> Iterator[Finding]:
    """Commits take `seconds` or longer, because fsync is slow or a semi-synchronous replica does not answer.

    It says which. Shorter commits count too when they are `factor` times slower than usual, and that adds
    `sessions` active sessions. Committing sessions keep their locks, and so block others.
    """
    now, slow = window.now, context.thresholds["seconds"]
    if is_saved_text(now):
        yield from _from_text(now)
        return
    if finding := _long_commits(window, slow) or _slower_commits(window, context):
        yield finding


def _slower_commits(window: Window, context: Context) -> Finding | None:
    """Commits that are short, but far slower than usual, and so many that it adds up."""
    recent, factor, sessions = (
        compare_recent(window),
        context.thresholds["factor"],
        context.thresholds["sessions"],
    )

    def suffers(comparison: Comparison, least: float) -> bool:
        return comparison.harm(factor) >= least and comparison.main_wait == "commit"

    if (
        recent is None
        or recent.now.baseline.kind != "watched"
        or recent.now.cpus_are_taken
        or recent.now.fills_cpus
    ):
        return None
    if not recent.lasts(lambda c: suffers(c, sessions), lambda c: c.harm(factor / 1.5) >= sessions / 2):
        return None
    now, comparison = window.now, recent.now
    replica = sum(map(_awaits_replica, window.last(5))) >= 2
    if comparison.main_wait != "commit" or not (
        diagnosis := _semi_sync(now) if replica else _slow_fsync(window, 5)
    ):
        return None
    cause, evidence, fixes = diagnosis
    period, top = comparison.period, comparison.victims(factor / 1.5)[0]
    commits = sum(each.statement.work.calls for each in comparison.victims(factor / 1.5)) / period.seconds
    return Finding(
        severity="warning",
        title=f"Commits, {units.count(commits)} a second, are {before_and_now(top)}: {cause}",
        evidence=(*evidence, baseline_line(now, comparison)),
        fix=tuple(fixes),
    )


def _long_commits(window: Window, slow: float) -> Finding | None:
    now = window.now
    replica = any(map(_awaits_replica, window.last(1)))
    if not (replica or _few_fsyncs(window, slow)) or not (committing := _committing(now)):
        return None
    if not (replica or _someone_may_commit(window)):
        return None
    steady = lasted(window, _committing, SECONDS, linger=2)
    seconds = _commit_seconds(window)
    # Without a sync at each commit, the log's rare fsyncs prove nothing.
    durable = replica or now.frame.setting("innodb_flush_log_at_trx_commit") in (1, 3)
    if not steady or seconds < (slow if durable else max(slow, 1)):
        return None
    diagnosis = _semi_sync(now) if replica else _slow_fsync(window)
    if diagnosis is None:
        return None
    cause, evidence, fixes = diagnosis
    return Finding(
        severity="critical" if seconds >= 10 else "warning",
        title=f"Commits take {units.duration(seconds)}: {cause}",
        evidence=(f"In commit now: {units.plural(len(committing), 'session')}.", *evidence),
        victims=tuple(session.id for session in committing),
        fix=tuple(fixes),
    )
