from collections.abc import Callable, Iterator

from mysqltop.api import Context, Finding, FindingRef, Fix, Snapshot, Window, advisor, units
from mysqltop.api.replication import Member, cluster_members, watched_members

from ._replication import Blocked, blocked_applier

SETTLE_SECONDS = 3.0
"""Flow control holds a queue near its limit, so it comes and goes. A shorter break is not its end."""


@advisor(
    "flow-control",
    thresholds={"seconds": 1, "paused": 0.2},
    panel="cluster",
    explains=("commit-stall", "load-spike", "replication-lag"),
)
def flow_control(window: Window, context: Context) -> Iterator[Finding]:
    """One slow member has made a Group Replication or Galera cluster hold back writes.

    In Group Replication, a queue over its threshold is the proof. In Galera, writes must be paused for the
    share `paused` of the time, over `seconds`. There, and in MySQL 5.7, a slow member can be named only
    if it is watched too.
    """
    now = window.now
    if not now.cluster.has_quorum or not now.cluster.flow_control:
        return
    seconds, galera = context.thresholds["seconds"], now.cluster.kind == "galera"
    if galera and not _lasts(window, lambda then: _paused(then) >= context.thresholds["paused"], seconds):
        return
    watched = watched_members(now.name, context.peers)
    windows = {address: context.peers[name] for address, name in watched.items()}
    answering = {address: own for address, own in windows.items() if own.now.state == "up"}

    def slows(member: Member) -> bool:
        def throttles(then: Snapshot) -> bool:
            return member.address in (then.cluster.flow_control.causes if then.cluster.flow_control else ())

        views = (window, answering.get(member.address))
        return any(throttles(then) for view in views if view for then in view.last(SETTLE_SECONDS))

    members = cluster_members(now.name, context.peers)
    paused = max(map(_paused, window.last(SETTLE_SECONDS))) if galera else None
    unseen = [member.address for member in members if member.address and member.address not in answering]
    others = tuple(FindingRef(name, "flow-control") for name in watched.values() if name != now.name)
    if slow := [member for member in members if slows(member)]:
        worst = max(slow, key=lambda member: member.applier_queue or 0)
        culprit = answering[worst.address].now if worst.address in answering else None
        yield _finding(now, worst, slow, culprit, paused, others)
    elif galera and len(answering) < len(members):
        yield Finding(
            severity="warning",
            title=f"Another member pauses the cluster's writes, up to {units.percent(paused)} of the time",
            evidence=(f"It is one of: {', '.join(unseen)}",) if unseen else (),
            fix=(
                Fix("Watch every member (mysqltop discover finds them): only the slow one knows that it is."),
            ),
            unrelated=("load-spike", "replication-lag"),
            remote_causes=others,
        )


def _paused(snapshot: Snapshot) -> float:
    flow = snapshot.cluster.flow_control
    return (flow.paused or 0.0) if flow else 0.0


def _lasts(window: Window, condition: Callable[[Snapshot], bool], seconds: float) -> bool:
    """Whether it was seen lately, and at least `seconds` before that; or now, when there is no past yet."""
    if 1 < len(window.snapshots) <= 3:
        return condition(window.now)
    seen = [snapshot.clock for snapshot in window.last(seconds + SETTLE_SECONDS) if condition(snapshot)]
    return (
        bool(seen) and seen[-1] - seen[0] >= seconds - 0.5 and window.now.clock - seen[-1] <= SETTLE_SECONDS
    )


def _finding(
    now: Snapshot,
    worst: Member,
    slow: list[Member],
    culprit: Snapshot | None,
    paused: float | None,
    others: tuple[FindingRef, ...],
) -> Finding:
    blocked = blocked_applier(culprit) if culprit else None
    name = culprit.name if culprit else worst.address
    limits = now.cluster.flow_control
    assert limits
    evidence = [_queues(member) for member in slow]
    evidence.append(f"Flow control starts at a queue of {units.count(limits.applier_limit)}")
    if paused is not None:
        evidence.append(f"Writes are paused up to {units.percent(paused)} of the time")
    why = f"{units.count(worst.applier_queue)} transactions wait to be applied there"
    if blocked:
        evidence.append(f"On {name}: {blocked.evidence}")
        why = f"its applier waits for a {blocked.lock}"
        why = f"its applier is {blocked.by}" if blocked.holder else why
    holder = blocked.holder if blocked else None
    return Finding(
        severity="critical" if (paused or 0) >= 0.9 else "warning",
        title=f"{name} slows the whole cluster's writes: {why}",
        evidence=tuple(evidence),
        # A session id means something only on its own server.
        sessions=(holder.id,) if holder and culprit is now else (),
        statement=holder.last_statement if holder else None,
        fix=tuple(_fixes(now, name, culprit, blocked)),
        # Every member sees it, and the slow one knows most.
        remote_causes=() if culprit is now else others,
    )


def _queues(member: Member) -> str:
    words = f"{member.address} has {units.count(member.applier_queue)} transactions waiting to be applied"
    return words + (
        f", and {units.count(member.certifier_queue)} to be certified" if member.certifier_queue else ""
    )


def _fixes(now: Snapshot, name: str, culprit: Snapshot | None, blocked: Blocked | None) -> Iterator[Fix]:
    if blocked and culprit:
        yield from blocked.fixes(culprit)
    else:
        unwatched = "" if culprit else " Watch it too, and mysqltop looks for you."
        yield Fix(f"On {name}, look for a local lock, DDL, a huge transaction or a slow disk.{unwatched}")
    if now.cluster.kind == "galera" and culprit:
        yield Fix(
            f"Let {name} fall behind without holding the others up.",
            "SET GLOBAL wsrep_desync = ON",
            risk="Its readers get ever older data, and its queue grows until you undo this.",
            undo="SET GLOBAL wsrep_desync = OFF",
            server=culprit.name,
        )
    elif now.cluster.kind == "group_replication":
        writer = now.cluster.local is not None and now.cluster.local.role == "primary"
        yield Fix(
            f"Let {name} fall behind without holding the others up"
            + ("." if writer else ": turn flow control off on the primary."),
            "SET GLOBAL group_replication_flow_control_mode = 'DISABLED'" if writer else None,
            risk="Its readers get ever older data, and a failover to it waits for its whole queue.",
            undo="SET GLOBAL group_replication_flow_control_mode = 'QUOTA'" if writer else None,
        )
