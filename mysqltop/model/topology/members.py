"""A cluster seen through all of its watched members."""

from msgspec import Struct
from msgspec.structs import replace

from mysqltop.model.cluster import Cluster, Member
from mysqltop.model.topology.links import Peers, index


class AbsentMember(Struct, frozen=True):
    """A member that the cluster had, or was set up with, and has no more."""

    address: str
    """Empty when only the count tells that one is gone."""
    seen: bool
    """Whether it is known to have been a member, rather than only listed in the configuration."""
    server: str | None = None
    """Its name, if it is watched."""


def watched_members(name: str, peers: Peers) -> dict[str, str]:
    """The watched servers of the same cluster, this one included, by their address as members."""
    cluster = peers[name].now.cluster
    found = {cluster.local.address: name} if cluster.local else {}
    for other in index(peers).by_cluster.get(cluster.id, ()) if cluster.id else ():
        if local := peers[other].now.cluster.local:
            found.setdefault(local.address, other)
    return found


def cluster_members(name: str, peers: Peers) -> tuple[Member, ...]:
    """`cluster.members`, with what only each member knows about itself, where that member is watched."""
    watched = watched_members(name, peers)
    members = []
    for member in peers[name].now.cluster.members:
        other = peers[watched[member.address]].now if member.address in watched else None
        own = other.cluster.local if other and other.state == "up" else None
        untold = member.state is None or (member.healthy and member.applier_queue is None)
        members.append(replace(own, local=member.local) if own and untold else member)
    return tuple(members)


def absent_members(name: str, peers: Peers) -> list[AbsentMember]:
    """List the members that the cluster has lost.

    An expelled member leaves no trace on the others: only our memory and their configuration tell.
    """
    window = peers[name]
    cluster = window.now.cluster
    present = {member.address for member in cluster.members}
    watched = watched_members(name, peers)
    past = [snapshot.cluster for snapshot in window.snapshots if snapshot.cluster.id == cluster.id]
    most = max(len(before.members) for before in past)
    known = {member.address for before in past for member in before.members if most > len(cluster.members)}
    known |= {address for address, other in watched.items() if not _is_in(peers[other].now.cluster, cluster)}
    absent = [AbsentMember(address, True, watched.get(address)) for address in sorted(known - present - {""})]

    short = len(set(cluster.configured)) - len(cluster.members) - len(absent)
    if short > 0:
        unmatched = _unmatched(cluster.configured, present | known)
        names = unmatched if len(unmatched) == short else [""] * short
        absent += [AbsentMember(address, False) for address in names]
    return absent


def _is_in(other: Cluster, cluster: Cluster) -> bool:
    """Tell whether a server is among these members.

    Galera members can go by different addresses in each other's eyes, but not by different counts.
    """
    return bool(other.has_quorum) and len(other.members) == len(cluster.members)


def _unmatched(configured: tuple[str, ...], members: set[str]) -> list[str]:
    """List the configured addresses that no member has.

    Members talk to each other on other ports than clients use, so a host alone may have to do.
    """
    by_address = [address for address in dict.fromkeys(configured) if address not in members]
    if len(by_address) < len(set(configured)):
        return by_address
    hosts = set(map(host_of, members))
    return [address for address in by_address if host_of(address) not in hosts]


def host_of(address: str) -> str:
    host, colon, port = address.rpartition(":")
    return (host if colon and port.isdigit() else address).strip("[]")
