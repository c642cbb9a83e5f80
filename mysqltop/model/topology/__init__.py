"""What only several servers together can tell."""

from collections.abc import Mapping

from msgspec import Struct

from mysqltop.model.cluster import Member
from mysqltop.model.replication import Channel
from mysqltop.model.window import Window

Peers = Mapping[str, Window]


class Node(Struct, frozen=True, kw_only=True):
    """One row of the fleet."""

    name: str
    depth: int = 0
    parent: str | None = None
    last: bool = True
    """Whether it is its parent's last child."""
    role: str | None = None
    sources: tuple[str, ...] = ()
    """Every watched server that it replicates from."""
    in_ring: bool = False
    cluster: str | None = None


def arrange(peers: Peers) -> tuple[Node, ...]:
    """Every server once, each replica after its source, and the members of a cluster together."""
    return tuple(Node(name=name) for name in peers)


def source_of(name: str, channel: Channel, peers: Peers) -> str | None:
    return None


def errant_gtids(name: str, peers: Peers) -> str | None:
    return None


def true_lag(name: str, channel: Channel, peers: Peers) -> float | None:
    return channel.lag


def cluster_members(name: str, peers: Peers) -> tuple[Member, ...]:
    return peers[name].now.cluster.members
