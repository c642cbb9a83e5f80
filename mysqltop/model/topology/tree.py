"""The fleet arranged as its replication tree."""

from collections.abc import Mapping

from msgspec import Struct

from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topology.links import Peers, index, sources_of


class Node(Struct, frozen=True, kw_only=True):
    """One row of the fleet."""

    name: str
    depth: int = 0
    parent: str | None = None
    """The source that it is drawn under: that of its first channel whose source is watched."""
    last: bool = True
    """Whether it is its parent's last child."""
    role: str | None = None
    """standalone, primary, replica or relay; in a cluster, primary, secondary or member."""
    sources: tuple[str, ...] = ()
    """Every watched server that it replicates from."""
    in_ring: bool = False
    cluster: str | None = None


def arrange(peers: Peers) -> tuple[Node, ...]:
    """Every server once, each replica under its source, and the members of a cluster together."""
    sources = {name: tuple(dict.fromkeys(filter(None, sources_of(name, peers)))) for name in peers}
    parents = {name: found[0] for name, found in sources.items() if found}
    rings = _rings(parents)
    for ring in rings:
        # Cut above the member that takes writes. By name among equals, so that the tree holds still.
        del parents[min(ring, key=lambda name: (peers[name].now.server.read_only, name))]
    in_ring = {name for ring in rings for name in ring}
    feeding = {source for found in sources.values() for source in found}

    children: dict[str | None, list[str]] = {}
    for name in _clusters_together(peers):
        children.setdefault(parents.get(name), []).append(name)
    nodes = []
    waiting = [(name, 0) for name in reversed(children.get(None, []))]
    while waiting:
        name, depth = waiting.pop()
        snapshot, parent = peers[name].now, parents.get(name)
        nodes.append(
            Node(
                name=name,
                depth=depth,
                parent=parent,
                last=children[parent][-1] == name,
                role=_role(snapshot, name in feeding),
                sources=sources[name],
                in_ring=name in in_ring,
                cluster=snapshot.cluster.name,
            )
        )
        waiting += [(child, depth + 1) for child in reversed(children.get(name, []))]
    return tuple(nodes)


def related_servers(name: str, peers: Peers) -> list[str]:
    """The server and all that it is tied to, however remotely, by replication or by a cluster."""
    ties: dict[str, set[str]] = {each: set() for each in peers}
    clusters = index(peers).by_cluster
    for each, window in peers.items():
        cluster = window.now.cluster.id
        for other in filter(None, [*sources_of(each, peers), *(clusters[cluster][:1] if cluster else ())]):
            ties[each].add(other)
            ties[other].add(each)
    found, waiting = {name}, [name]
    while waiting:
        new = ties[waiting.pop()] - found
        found |= new
        waiting += new
    return [each for each in peers if each in found]


def _rings(parents: Mapping[str, str]) -> list[list[str]]:
    rings = []
    visited: set[str] = set()
    for name in parents:
        path = []
        while name in parents and name not in visited:
            visited.add(name)
            path.append(name)
            name = parents[name]
        if name in path:
            rings.append(path[path.index(name) :])
    return rings


def _clusters_together(peers: Peers) -> list[str]:
    groups: dict[tuple[str | None, ...], list[str]] = {}
    for name, window in peers.items():
        cluster = window.now.cluster
        groups.setdefault((cluster.kind, cluster.id) if cluster.id else (name,), []).append(name)
    return [name for group in groups.values() for name in group]


def _role(snapshot: Snapshot, feeds_others: bool) -> str | None:
    if snapshot.cluster.kind:
        local = snapshot.cluster.local
        return (local and local.role) or "member"
    role = snapshot.replication.role
    if feeds_others:
        return "relay" if snapshot.replication.channels else "primary"
    return role
