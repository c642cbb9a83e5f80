from collections.abc import Iterator

from mysqltop.api import Context, Finding, FindingRef, Fix, Snapshot, Window, advisor, units
from mysqltop.api.replication import (
    AbsentMember,
    Cluster,
    Member,
    absent_members,
    cluster_members,
    watched_members,
)

_JOINING = ("RECOVERING", "Joining", "Joiner", "Joined", "Waiting on SST", "Initialized")
_SPLIT_BRAIN = "If the others are alive and take writes, this makes two clusters whose data drifts apart."


@advisor("cluster-member-down", panel="cluster", explains=("commit-stall",))
def cluster_member_down(window: Window, context: Context) -> Iterator[Finding]:
    """A member of a Group Replication or Galera cluster is unreachable, has left, or the quorum is lost.

    It says how many more losses the quorum survives. A member that is only catching up is `info`, and so is
    one that is only listed in the configuration while the cluster can still lose another.
    """
    now = window.now
    cluster = now.cluster
    if not cluster.kind or cluster.missing:
        return
    members = cluster_members(now.name, context.peers)
    unhealthy = [member for member in members if not member.healthy]
    absent = absent_members(now.name, context.peers)
    if not cluster.has_quorum:
        yield _no_quorum(now, unhealthy, absent, context)
    elif unhealthy or absent:
        yield _degraded(now, members, absent, context)


def _names(unhealthy: list[Member], absent: list[AbsentMember]) -> list[str]:
    names = [f"{member.address} is {member.state}" for member in unhealthy]
    names += [
        f"{one.server or one.address} {'has left' if one.seen else 'is missing'}"
        for one in absent
        if one.address
    ]
    if nameless := sum(not one.address for one in absent):
        names.append(f"{units.plural(nameless, 'configured member is', 'configured members are')} missing")
    return names


def _quorum_margin(cluster: Cluster) -> str:
    if cluster.tolerated_losses is None:
        return "what more the quorum survives depends on the members' weights"
    if cluster.tolerated_losses == 0:
        return "the quorum survives 0 more losses"
    return f"the quorum survives {units.plural(cluster.tolerated_losses, 'more loss', 'more losses')}"


def _degraded(
    now: Snapshot, members: tuple[Member, ...], absent: list[AbsentMember], context: Context
) -> Finding:
    cluster = now.cluster
    unhealthy = [member for member in members if not member.healthy]
    lost = [member for member in unhealthy if member.state not in _JOINING]
    harmful = lost or any(one.seen or not cluster.tolerated_losses for one in absent)
    evidence = [
        "Members: " + ", ".join(f"{m.address or 'an arbitrator'} {m.state or 'present'}" for m in members)
    ]
    if any(not one.seen for one in absent):
        evidence.append("Configured: " + ", ".join(cluster.configured))
    watched = watched_members(now.name, context.peers)
    fixes = [fix for member in lost for fix in _recover(cluster, member.address, watched, context)]
    fixes += [fix for one in absent for fix in _recover(cluster, one.address, watched, context)]
    if any(not one.seen for one in absent):
        variable = "wsrep_cluster_address" if cluster.kind == "galera" else "group_replication_group_seeds"
        fixes.append(Fix(f"If it was removed for good, take it out of {variable} on the others."))
    count = f"{len(members) - len(unhealthy)} of {len(members) + len(absent)} are up"
    return Finding(
        severity="warning" if harmful else "info",
        title=f"Cluster: {', '.join(_names(unhealthy, absent))}; {count}, and {_quorum_margin(cluster)}",
        evidence=tuple(evidence),
        fix=tuple(dict.fromkeys(fixes)) or (Fix("Wait while it catches up, and restart no other member."),),
        unrelated=("commit-stall",),
        remote_effects=_same_loss(now, [*lost, *absent], context),
    )


def _recover(cluster: Cluster, address: str, watched: dict[str, str], context: Context) -> Iterator[Fix]:
    name = watched.get(address)
    other = context.peers[name].now if name else None
    if other and other.state == "up" and other.cluster.state in ("OFFLINE", "ERROR"):
        yield from _rejoin(other)
        return
    rejoin = (
        "It rejoins by itself"
        if cluster.kind == "galera"
        else "If it does not rejoin, START GROUP_REPLICATION there"
    )
    yield Fix(
        f"Check {name or address or 'the missing member'}: its host, error log and network. {rejoin}. "
        "Until then, restart no other member."
    )


def _rejoin(member: Snapshot) -> Iterator[Fix]:
    if member.cluster.state == "ERROR":
        yield Fix(f"Read why it left in the error log of {member.name}, and fix that.")
        yield Fix("Then leave the group, and start again.", "STOP GROUP_REPLICATION", server=member.name)
    else:
        risk = "It cuts any maintenance short; with the clone plugin, its data may be replaced."
        yield Fix(f"Let {member.name} rejoin.", "START GROUP_REPLICATION", risk, server=member.name)


def _same_loss(now: Snapshot, lost: list[Member | AbsentMember], context: Context) -> tuple[FindingRef, ...]:
    """What the other watched members say of this loss, and the lost ones' own silence."""
    watched = watched_members(now.name, context.peers)
    # A member that has the quorum knows more than one that is cut off.
    others = [
        name
        for name in watched.values()
        if now.cluster.has_quorum or not context.peers[name].now.cluster.has_quorum
    ]
    return (
        *(FindingRef(name, "cluster-member-down") for name in others if name != now.name),
        *(
            FindingRef(watched.get(one.address, one.address), "server-stalled", "")
            for one in lost
            if one.address
        ),
    )


def _no_quorum(
    now: Snapshot, unhealthy: list[Member], absent: list[AbsentMember], context: Context
) -> Finding:
    cluster = now.cluster
    if cluster.state in ("OFFLINE", "ERROR"):
        return Finding(
            severity="critical" if cluster.state == "ERROR" else "warning",
            title=f"This member is {cluster.state}: it is out of its group, and gets none of its writes",
            evidence=("Configured: " + ", ".join(cluster.configured),),
            fix=tuple(_rejoin(now)),
            unrelated=("commit-stall",),
        )
    if cluster.kind == "galera":
        force = "SET GLOBAL wsrep_provider_options = 'pc.bootstrap=YES'"
        last_resort = Fix(
            "If they are dead, go on from the most advanced survivor.", force, _SPLIT_BRAIN, manual=True
        )
    else:
        text = "If they are dead, set group_replication_force_members to the survivors' group addresses."
        last_resort = Fix(text, risk=_SPLIT_BRAIN, manual=True)
    others = _names([member for member in unhealthy if not member.local], absent)
    return Finding(
        severity="critical",
        title="No quorum here, so nothing commits: " + (", ".join(others) or "this member is cut off"),
        evidence=(f"This member's state is {cluster.state}", "Configured: " + ", ".join(cluster.configured)),
        fix=(Fix("Bring the other members, or the network to them, back."), last_resort),
        remote_effects=_same_loss(now, [*unhealthy, *absent], context),
    )
