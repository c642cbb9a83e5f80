import re
from collections.abc import Iterator
from typing import NamedTuple

from mysqltop.api import (
    Context,
    Finding,
    FindingRef,
    Fix,
    Snapshot,
    Window,
    advisor,
    one_line,
    sql_name,
    units,
)
from mysqltop.api.replication import (
    Channel,
    clock_skew,
    receive_lag,
    scanned_table,
    seconds_since_received,
    source_of,
    true_lag,
)
from mysqltop.api.sessions import Session
from mysqltop.api.statements import verb_of

from ._replication import backlog, blocked_applier, subject
from ._statements import by_digest

SETTLE_SECONDS = 5.0
"""For this long, a lag that dips under the limit is still the same finding, with the same cause."""
MIN_CAUSE_SECONDS = 2.0
"""A lock wait or a transaction shorter than this does not explain a lag."""
TREND_SECONDS = 10
STEADY = 0.1
"""A lag that changes by less than this many seconds a second is neither growing nor shrinking."""
JOBS = ("runaway-query", "load-spike")
"""Findings on a source that explain its replicas' lag, if they are about the sessions that write most."""
_DDL = re.compile(r"(?:\s|/\*[^*]*\*/)*(?:ALTER|CREATE|OPTIMIZE|DROP|TRUNCATE)\b", re.IGNORECASE)


class Cause(NamedTuple):
    words: str
    evidence: tuple[str, ...]
    fix: tuple[Fix, ...]
    culprit: Session | None = None
    victims: tuple[int, ...] = ()
    statement: str | None = None
    known: bool = True


@advisor(
    "replication-lag",
    thresholds={"seconds": 10, "critical_seconds": 300, "huge_rows": 10_000},
    panel="replication",
    explains=("replica-single-threaded",),
)
def replication_lag(window: Window, context: Context) -> Iterator[Finding]:
    """A replica is `seconds` behind its source, not counting a set delay or a difference between clocks.

    It names the cause: a local session that blocks a worker, a table without a primary key, a transaction
    of `huge_rows` or more (a tenth of that, if it is slow), DDL, or a slow link.
    On a cluster member, it is raised when a local session has blocked the applier for that long.
    """
    now = window.now
    for channel in now.replication.channels:
        lag = _lag(window, channel, context)
        if lag is None or not _too_far_behind(window, channel, lag, context.thresholds["seconds"]):
            continue
        cause = _cause(window, channel, lag, context)
        trend = _trend(_growth(window, channel), lag)
        yield Finding(
            severity="critical" if lag >= context.thresholds["critical_seconds"] else "warning",
            key=channel.name,
            title=f"{subject(channel)} is {units.duration(lag)} behind: {cause.words}",
            evidence=(
                *cause.evidence,
                _lag_evidence(now, channel, lag, context),
                *([f"At the pace of the last {TREND_SECONDS}s, {trend}"] if trend and cause.known else ()),
                *backlog(channel),
            ),
            magnitude=lag,
            cause_known=cause.known,
            sessions=(cause.culprit.id,) if cause.culprit else (),
            victims=cause.victims,
            statement=cause.statement,
            fix=cause.fix,
            remote_causes=() if cause.victims else _job_on_source(now, channel, lag, context),
        )
    if now.cluster.kind:
        yield from _blocked_member(window, context.thresholds["seconds"])


def _job_on_source(now: Snapshot, channel: Channel, lag: float, context: Context) -> tuple[FindingRef, ...]:
    """The source's findings about the sessions that have run most of the writes which are being applied."""
    name = source_of(now.name, channel, context.peers)
    if name is None:
        return ()
    source = context.peers[name]

    def has_ended(session: Session, then: Snapshot) -> bool:
        # A statement that still runs has sent the replica nothing.
        later = source.now.sessions.by_id.get(session.id)
        return (
            not (later and later.statement)
            or later.seconds + MIN_CAUSE_SECONDS < session.seconds + source.now.clock - then.clock
        )

    writers = [
        session
        for then in dict.fromkeys((source.ago(lag), *source.last(SETTLE_SECONDS)))
        for session in then.sessions.active
        if verb_of(session.statement) == "write" and has_ended(session, then)
    ]
    groups = by_digest(writers)
    if not groups or 2 * len(groups[0][1]) <= sum(len(group) for _, group in groups):
        return ()
    job = tuple(sorted({session.id for session in groups[0][1]}))
    return tuple(FindingRef(name, id, sessions=job) for id in JOBS)


def _blocked_member(window: Window, limit: float) -> Iterator[Finding]:
    """Find a cluster member whose applier is blocked.

    A cluster member's data goes stale long before its queue is long enough for flow control.
    """

    def queue(snapshot: Snapshot) -> int:
        return (snapshot.cluster.local and snapshot.cluster.local.applier_queue) or 0

    if not all(map(queue, window.last(limit))):
        return
    blocked = blocked_applier(window.now)
    if blocked and blocked.wait.seconds >= limit:
        holder = blocked.holder
        yield Finding(
            severity="warning",
            key="cluster applier",
            title=f"This member is {units.duration(blocked.wait.seconds)} behind: it is {blocked.by}",
            evidence=(blocked.evidence, f"{units.plural(queue(window.now), 'transaction')} not applied"),
            sessions=(holder.id,) if holder else (),
            victims=(blocked.wait.waiter,),
            statement=holder.last_statement if holder else None,
            fix=blocked.fixes(window.now),
        )


def _lag(window: Window, channel: Channel, context: Context) -> float | None:
    """Seconds of lag; None where a stopped, disconnected or silent channel is the finding."""
    if channel.applier != "running":
        return None
    if channel.receiver != "running" or (seconds_since_received(window, channel) or 0) >= MIN_CAUSE_SECONDS:
        if not channel.behind:
            return None
        if channel.receiver != "running" or receive_lag(window.now.name, channel, context.peers):
            return channel.lag
    return true_lag(window.now.name, channel, context.peers)


def _too_far_behind(window: Window, channel: Channel, lag: float, limit: float) -> bool:
    if lag < limit / 2:
        return False
    earlier = [snapshot.replication.channel(channel.name) for snapshot in window.last(SETTLE_SECONDS)[:-1]]
    if lag < limit:
        return sum(bool(then and (then.lag or 0) >= limit) for then in earlier) > 1
    # The first event after a pause can read as one huge lag, for a single sample.
    spike = (
        channel.lag_basis == "reported" and earlier and earlier[-1] and earlier[-1].lag_basis == "caught up"
    )
    return not spike or (channel.lag or 0) < limit


def _lag_evidence(snapshot: Snapshot, channel: Channel, lag: float, context: Context) -> str:
    words = f"True lag {units.duration(lag)} behind {channel.source}"
    words += f"; the server reports {units.duration(channel.reported_lag)}"
    if channel.delay:
        words += f", of which {units.duration(channel.delay)} is the set delay"
    source = source_of(snapshot.name, channel, context.peers)
    if source and (skew := clock_skew(snapshot, context.peers[source].now)):
        words += f"; the two clocks differ by {units.duration(abs(skew))}"
    return words


def _cause(window: Window, channel: Channel, lag: float, context: Context) -> Cause:
    if channel.behind and (cause := _blocked(window.now, channel)):
        return cause
    # Between two transactions the evidence is gone for a moment.
    for snapshot in reversed(window.last(SETTLE_SECONDS)):
        then = snapshot.replication.channel(channel.name)
        if then and (
            cause := _no_primary_key(snapshot, then)
            or _huge_transaction(snapshot, then, context.thresholds["huge_rows"])
        ):
            return cause
    unreceived = receive_lag(window.now.name, channel, context.peers) or 0
    if unreceived >= lag / 2 and "relay log space" not in channel.receiver_state:
        return Cause(
            "the source's log arrives too slowly",
            (f"The source has transactions from {units.duration(unreceived)} ago that have not arrived",),
            (Fix("Check the link's bandwidth and loss, and the relay log's disk."),),
        )
    return _overloaded(window, channel, lag)


def _blocked(snapshot: Snapshot, channel: Channel) -> Cause | None:
    blocked = blocked_applier(snapshot, {worker.session for worker in channel.workers})
    if blocked is None or not (blocked.wait.seconds >= MIN_CAUSE_SECONDS or _holds_for_long(blocked.holder)):
        return None
    return Cause(
        f"a worker is {blocked.by}",
        (blocked.evidence,),
        blocked.fixes(snapshot),
        blocked.holder,
        (blocked.wait.waiter,),
        blocked.holder.last_statement if blocked.holder else None,
    )


def _holds_for_long(holder: Session | None) -> bool:
    """Whether the holder's transaction is old enough to explain a lag.

    A worker's wait starts again from nothing each time it times out and retries.
    """
    return (
        holder is not None
        and holder.transaction is not None
        and holder.transaction.seconds >= 5 * MIN_CAUSE_SECONDS
    )


def _no_primary_key(snapshot: Snapshot, channel: Channel) -> Cause | None:
    table = scanned_table(snapshot, channel)
    rate = snapshot.frame.rate
    read = (rate("Handler_read_rnd_next") or 0) + (rate("Handler_read_next") or 0)
    # With some other selective index, it does not have to scan.
    if table is None or read <= 100 * ((rate("Handler_update") or 0) + (rate("Handler_delete") or 0)):
        return None
    name = sql_name(*table)
    return Cause(
        f"{'.'.join(table)} has no primary key, so the applier scans it to find each row",
        (f"A worker is changing {name}, while the server reads {units.count(read)} rows a second in scans",),
        (
            Fix(f"Let it finish. Meanwhile, hold back further updates and deletes of {name} on the source."),
            Fix(
                f"Give {name} a primary key on the source, on columns that are unique or on a new one.",
                risk="The table is rebuilt, and the change reaches this replica only after the backlog.",
            ),
        ),
    )


def _huge_transaction(snapshot: Snapshot, channel: Channel, rows: float) -> Cause | None:
    sessions = snapshot.sessions.by_id
    for worker in channel.workers:
        session = sessions.get(worker.session or 0)
        if session is None:
            continue
        gtid = f" ({worker.applying})" if worker.applying else ""
        wait = Fix(
            "Let it finish.", risk="Stopping the applier rolls it back, and it starts from the beginning."
        )
        if session.statement and _DDL.match(session.statement):
            return Cause(
                f"the applier is running {one_line(session.statement, 70)}",
                (f"Thread {session.id} runs DDL{gtid}, and all later transactions wait for it",),
                (wait, Fix("Change large tables with an online schema change tool, which copies in chunks.")),
                statement=session.statement,
            )
        transaction = session.transaction
        changed = (transaction and transaction.rows_modified) or 0
        if transaction and changed >= (rows / 10 if transaction.seconds >= MIN_CAUSE_SECONDS else rows):
            age = units.duration(transaction.seconds)
            return Cause(
                f"it is applying one huge transaction, {units.count(changed)} rows so far",
                (f"Thread {session.id} has changed {changed:,} rows in {age}, in one transaction{gtid}",),
                (wait, Fix("On the source, split such jobs into transactions of a few thousand rows.")),
                statement=session.statement,
            )
    return None


def _growth(window: Window, channel: Channel) -> float | None:
    """Return the seconds of lag that are added each second, once that can be told."""

    def lag(snapshot: Snapshot) -> float | None:
        then = snapshot.replication.channel(channel.name)
        return then.lag if then else None

    return window.slope(lag, TREND_SECONDS) if window.covers(SETTLE_SECONDS) else None


def _trend(growth: float | None, lag: float) -> str | None:
    if growth is None:
        return None
    if growth < -STEADY:
        return f"it is catching up, in about {units.duration(lag / -growth)}"
    if growth > STEADY:
        # A lag cannot grow faster than time passes; a steeper slope is a jump in how it is measured.
        return f"it is falling behind by {units.duration(round(60 * min(growth, 1)))} a minute"
    return "it is not catching up"


def _overloaded(window: Window, channel: Channel, lag: float) -> Cause:
    growth = _growth(window, channel)
    trend = _trend(growth, lag)
    if trend and growth and growth < -STEADY:
        return Cause(trend, (), (Fix("Wait."),), known=False)
    fixes = [Fix("Look at this replica's disk and CPU, and at what the source has begun to write.")]
    names = ("replica_parallel_workers", "slave_parallel_workers")
    variable = next((name for name in names if window.now.frame.variable(name) is not None), None)
    if variable and (window.now.frame.setting(variable) or 0) <= 1:
        fixes.append(
            Fix(f"It applies with one thread. Stop the applier, SET GLOBAL {variable} = 4, and start it.")
        )
    return Cause(
        (f"{trend}; " if trend else "") + "no lock, huge transaction or table scan is seen to hold it up",
        tuple(f"Not visible: {missing}" for missing in _unavailable(window.now)),
        tuple(fixes),
        known=False,
    )


def _unavailable(snapshot: Snapshot) -> list[object]:
    unavailable = (
        snapshot.replication.unavailable.get("workers"),
        snapshot.sessions.unavailable.get("transactions"),
    )
    return [missing for missing in unavailable if missing]
