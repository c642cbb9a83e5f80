from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units
from mysqltop.api.replication import Member, cluster_members, fellows

from ._replication import Blocked, blocked_applier

SETTLING = 3.0
"""Galera pauses in bursts, so both the pause and who asks for it are judged over this long."""


@advisor("flow-control", thresholds={"seconds": 2, "paused": 0.2}, panel="cluster")
def flow_control(window: Window, context: Context) -> Iterator[Finding]:
    """One slow member has made a Group Replication or Galera cluster hold back writes for `seconds`.

    In Galera, writes must be paused for the share `paused` of the time. There, and in MySQL 5.7, a slow
    member can be named only if it is watched too.
    """
    now = window.now
    if not now.cluster.has_quorum or not now.cluster.flow_control:
        return
    watched = fellows(now.name, context.peers)
    seconds = context.thresholds["seconds"]
    paused = _paused(window, seconds) if now.cluster.kind == "galera" else None
    if now.cluster.kind == "galera" and (paused or 0) < context.thresholds["paused"]:
        return

    def slows(member: Member) -> bool:
        own = context.peers[watched[member.address]] if member.address in watched else None
        if now.cluster.kind == "galera":
            return own is not None and own.now.state == "up" and any(map(_asks_for_pause, own.last(SETTLING)))
        return member.throttling and any(_over_limit(w, member, seconds) for w in (window, own) if w)

    members = cluster_members(now.name, context.peers)
    if slow := [member for member in members if slows(member)]:
        worst = max(slow, key=lambda member: member.applier_queue or 0)
        culprit = context.peers[watched[worst.address]].now if worst.address in watched else None
        yield _finding(now, worst, slow, culprit if culprit and culprit.state == "up" else None, paused)
    elif paused:
        unwatched = [member.address for member in members if member.address and member.address not in watched]
        yield Finding(
            severity="warning",
            title=f"Another member has paused the cluster's writes {units.percent(paused)} of the time",
            evidence=("Not watched: " + (", ".join(unwatched) or "none"),),
            fix=(
                Fix("Watch every member (mysqltop discover finds them): only the slow one knows that it is."),
            ),
            explains=("commit-stall",),
        )


def _paused(window: Window, seconds: float) -> float | None:
    if len(window.snapshots) < 2:
        return None
    # With only two samples, as from cron, they are all the proof there is.
    rate = window.rate("wsrep_flow_control_paused_ns", max(seconds, SETTLING))
    return None if rate is None else min(rate / 1e9, 1.0)


def _asks_for_pause(snapshot: Snapshot) -> bool:
    local = snapshot.cluster.local
    return local is not None and local.throttling


def _over_limit(window: Window, member: Member, seconds: float) -> bool:
    recent = window.last(seconds)
    return len(recent) > 1 and all(
        any(then.throttling for then in snapshot.cluster.members if then.address == member.address)
        for snapshot in recent
    )


def _finding(
    now: Snapshot, worst: Member, slow: list[Member], culprit: Snapshot | None, paused: float | None
) -> Finding:
    blocked = blocked_applier(culprit) if culprit else None
    limits = now.cluster.flow_control
    assert limits
    evidence = [_queues(member) for member in slow]
    evidence.append(f"Flow control starts at a queue of {units.count(limits.applier_limit)}")
    if paused is not None:
        evidence.append(f"Writes are paused {units.percent(paused)} of the time")
    why = f"{units.count(worst.applier_queue)} transactions wait to be applied there"
    if blocked:
        evidence.append(f"On {worst.address}: {blocked.evidence}")
        why = f"its applier waits for a {blocked.lock}"
        why = f"its applier is blocked by {blocked.who}" if blocked.holder else why
    holder = blocked.holder if blocked else None
    return Finding(
        severity="critical" if (paused or 0) >= 0.9 else "warning",
        title=f"{worst.address} slows the whole cluster's writes: {why}",
        evidence=tuple(evidence),
        # A session id means something only on its own server.
        sessions=(holder.id,) if holder and culprit is now else (),
        statement=holder.last_statement if holder else None,
        fix=tuple(_fixes(now, worst, culprit, blocked)),
        explains=("commit-stall", "load-spike"),
    )


def _queues(member: Member) -> str:
    words = f"{member.address} has {units.count(member.applier_queue)} transactions waiting to be applied"
    return words + (
        f", and {units.count(member.certifier_queue)} to be certified" if member.certifier_queue else ""
    )


def _fixes(now: Snapshot, worst: Member, culprit: Snapshot | None, blocked: Blocked | None) -> Iterator[Fix]:
    if blocked and culprit:
        yield from blocked.fixes(culprit)
    else:
        unwatched = "" if culprit else " Watch it too, and mysqltop looks for you."
        yield Fix(
            f"On {worst.address}, look for a local lock, DDL, a huge transaction or a slow disk.{unwatched}"
        )
    if now.cluster.kind == "galera" and culprit:
        yield Fix(
            f"Let {worst.address} fall behind without holding the others up.",
            "SET GLOBAL wsrep_desync = ON",
            risk="Its readers get ever older data, and its queue grows until you undo this.",
            undo="SET GLOBAL wsrep_desync = OFF",
            server=culprit.name,
        )
    elif now.cluster.kind == "group_replication":
        writer = now.cluster.local is not None and now.cluster.local.role == "primary"
        yield Fix(
            f"Let {worst.address} fall behind without holding the others up"
            + ("." if writer else ": turn flow control off on the primary."),
            "SET GLOBAL group_replication_flow_control_mode = 'DISABLED'" if writer else None,
            risk="Its readers get ever older data, and a failover to it waits for its whole queue.",
            undo="SET GLOBAL group_replication_flow_control_mode = 'QUOTA'" if writer else None,
        )
