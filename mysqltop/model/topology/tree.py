"""The fleet arranged as its replication tree."""

from collections.abc import Mapping

from msgspec import Struct

from mysqltop.model.topology.links import Peers, sources_of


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


class Ties(Struct, frozen=True, gc=False):
    """All that a server's place in the tree depends on."""

    sources: tuple[str, ...] = ()
    """Every watched server that it replicates from."""
    has_channels: bool = False
    read_only: bool = False
    role: str | None = None
    """As far as the server itself can tell."""
    cluster_kind: str | None = None
    cluster_id: str | None = None
    cluster_name: str | None = None


def ties_of(name: str, peers: Peers) -> Ties:
    now = peers[name].now
    cluster = now.cluster
    return Ties(
        tuple(dict.fromkeys(filter(None, sources_of(name, peers)))),
        bool(now.replication.channels),
        bool(now.server.read_only),
        ((cluster.local and cluster.local.role) or "member") if cluster.kind else now.replication.role,
        cluster.kind,
        cluster.id,
        cluster.name,
    )


def arrange(peers: Peers) -> tuple[Node, ...]:
    """Every server once, each replica under its source, and the members of a cluster together."""
    return tree_of({name: ties_of(name, peers) for name in peers})


def tree_of(fleet: Mapping[str, Ties]) -> tuple[Node, ...]:
    """`arrange`, for servers whose ties are known."""
    sources = {name: tuple(filter(fleet.__contains__, ties.sources)) for name, ties in fleet.items()}
    parents = {name: found[0] for name, found in sources.items() if found}
    rings = _rings(parents)
    for ring in rings:
        # Cut above the member that takes writes. By name among equals, so that the tree holds still.
        del parents[min(ring, key=lambda name: (fleet[name].read_only, name))]
    in_ring = {name for ring in rings for name in ring}
    feeding = {source for found in sources.values() for source in found}

    children: dict[str | None, list[str]] = {}
    for name in _clusters_together(fleet):
        children.setdefault(parents.get(name), []).append(name)
    nodes = []
    waiting = [(name, 0) for name in reversed(children.get(None, []))]
    while waiting:
        name, depth = waiting.pop()
        parent = parents.get(name)
        nodes.append(
            Node(
                name=name,
                depth=depth,
                parent=parent,
                last=children[parent][-1] == name,
                role=_role(fleet[name], name in feeding),
                sources=sources[name],
                in_ring=name in in_ring,
                cluster=fleet[name].cluster_name,
            )
        )
        waiting += [(child, depth + 1) for child in reversed(children.get(name, []))]
    return tuple(nodes)


def related_servers(name: str, fleet: Mapping[str, Ties], *, replicas: bool = True) -> list[str]:
    """The server and all that it is tied to, however remotely, by replication or by a cluster.

    Without `replicas`, replication is followed only towards the sources.
    """
    ties: dict[str, set[str]] = {each: set() for each in fleet}
    first_members: dict[str, str] = {}
    for each, own in fleet.items():
        for source in filter(fleet.__contains__, own.sources):
            ties[each].add(source)
            if replicas:
                ties[source].add(each)
        if own.cluster_id:
            first = first_members.setdefault(own.cluster_id, each)
            ties[each].add(first)
            ties[first].add(each)
    found, waiting = {name}, [name]
    while waiting:
        new = ties[waiting.pop()] - found
        found |= new
        waiting += new
    return [each for each in fleet if each in found]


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


def _clusters_together(fleet: Mapping[str, Ties]) -> list[str]:
    groups: dict[tuple[str | None, ...], list[str]] = {}
    for name, ties in fleet.items():
        key = (ties.cluster_kind, ties.cluster_id) if ties.cluster_id else (name,)
        groups.setdefault(key, []).append(name)
    return [name for group in groups.values() for name in group]


def _role(ties: Ties, feeds_others: bool) -> str | None:
    if feeds_others and not ties.cluster_kind:
        return "relay" if ties.has_channels else "primary"
    return ties.role
