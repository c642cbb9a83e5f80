"""The servers that the watched ones talk to, and that are not watched yet.

These addresses come from servers, so nobody connects to one before the user has agreed to it.
"""

import ipaddress
import re
from collections.abc import Collection, Iterator
from typing import Literal

from msgspec import Struct

from mysqltop.model.replication.channels import address
from mysqltop.model.topology import Peers, source_of, watched_members
from mysqltop.model.topology.links import index
from mysqltop.model.topology.members import host_of

Relation = Literal["source", "replica", "member"]

_HOST = re.compile(r"[A-Za-z0-9_:][A-Za-z0-9_.:-]{0,252}")
_DEFAULT_PORT = 3306


class Candidate(Struct, frozen=True):
    host: str
    port: int
    relation: Relation
    learnt_from: str
    """The watched server that told of it."""
    how: str
    """For the question that the user is asked: "the source of db2:3306"."""

    @property
    def address(self) -> str:
        return address(self.host, self.port)


def undiscovered(peers: Peers) -> tuple[Candidate, ...]:
    """List the servers that the watched ones know of and that are not watched, each once."""
    known = index(peers)
    replica_ids = _watched_replicas(peers)
    found: dict[str, Candidate] = {}
    identities: set[str] = set()
    for name in peers:
        for candidate, uuid in _known_to(name, peers, replica_ids.get(name, ())):
            watched = known.at(candidate.host, candidate.port) is not None and uuid is None
            named = candidate.address in peers or (uuid and (uuid in known.by_uuid or uuid in identities))
            if watched or named or not _HOST.fullmatch(candidate.host) or not 0 < candidate.port < 65536:
                continue
            identities.update([uuid] if uuid else [])
            found.setdefault(candidate.address.lower(), candidate)
    return tuple(found.values())


def _known_to(
    name: str, peers: Peers, watched_ids: Collection[int | None]
) -> Iterator[tuple[Candidate, str | None]]:
    snapshot = peers[name].now

    def candidate(host: str, port: int | None, relation: Relation, how: str) -> Candidate:
        if port is None:
            port = int(snapshot.frame.setting("port") or _DEFAULT_PORT)
            how += "; its port is a guess"
        if _is_loopback(host) and not _is_loopback(host_of(name)):
            how += "; this is that server's own loopback, which may not be ours"
        return Candidate(host, port, relation, name, how)

    for channel in snapshot.replication.channels:
        if source_of(name, channel, peers) is None:
            how = f"the source of {name}" + (f", channel {channel.name}" if channel.name else "")
            yield candidate(channel.source_host, channel.source_port, "source", how), channel.source_uuid

    replicas = snapshot.replication.replicas
    for replica in replicas if len(watched_ids) < len(replicas) else ():
        if replica.host and replica.server_id not in watched_ids:
            yield candidate(replica.host, replica.port, "replica", f"a replica of {name}"), replica.uuid

    cluster = snapshot.cluster
    watched = watched_members(name, peers)
    for member in cluster.members:
        if member.address and member.address not in watched:
            host = host_of(member.address)
            port = member.address.rpartition(":")[2] if host != member.address.strip("[]") else None
            uuid = member.id if cluster.kind == "group_replication" else None
            how = f"a member of the cluster of {name}"
            yield candidate(host, int(port) if port else None, "member", how), uuid


def _watched_replicas(peers: Peers) -> dict[str | None, set[int | None]]:
    """By source, the server ids of the watched servers that are connected to it."""
    found: dict[str | None, set[int | None]] = {}
    for name, window in peers.items():
        replication = window.now.replication
        for channel in replication.channels:
            if channel.receiver == "running":
                found.setdefault(source_of(name, channel, peers), set()).add(replication.server_id)
    return found


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost" or host.startswith("/")
