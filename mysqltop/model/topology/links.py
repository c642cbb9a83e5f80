"""Who replicates from whom. Servers are matched by identity: an address may be a proxy, a tunnel or NAT."""

from collections.abc import Mapping
from itertools import compress
from operator import is_not
from typing import NamedTuple

from mysqltop.model.replication import Channel, binlog_position
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.window import Window

Peers = Mapping[str, Window]


class Identity(NamedTuple):
    uuid: str | None
    """MariaDB has none."""
    server_id: str | None
    addresses: frozenset[tuple[str, str]]
    """Each (host, port) by which it is known, in lower case."""
    cluster: str | None


def _identity(snapshot: Snapshot) -> Identity:
    variable = snapshot.frame.variable
    dialled, _, dialled_port = snapshot.name.lower().rpartition(":")
    hosts = [snapshot.name, variable("hostname"), variable("report_host")]
    ports = [variable("port"), variable("report_port")]
    addresses = {(host.lower(), port) for host in hosts if host for port in ports if port}
    addresses.add((dialled.strip("[]"), dialled_port))
    return Identity(variable("server_uuid"), variable("server_id"), frozenset(addresses), snapshot.cluster.id)


class Index:
    """The names of the watched servers by UUID, server id, address and cluster."""

    def __init__(self, peers: Peers) -> None:
        self.identities = {name: window.now.derive(_identity) for name, window in peers.items()}
        self.by_uuid: dict[str | None, str] = {}
        self.by_server_id: dict[str | None, list[str]] = {}
        self.by_address: dict[tuple[str, str], str] = {}
        self.by_cluster: dict[str | None, list[str]] = {}
        for name, identity in self.identities.items():
            self.by_uuid.setdefault(identity.uuid, name)
            self.by_server_id.setdefault(identity.server_id, []).append(name)
            self.by_cluster.setdefault(identity.cluster, []).append(name)
            for address in identity.addresses:
                self.by_address.setdefault(address, name)

    def at(self, host: str, port: int | None) -> str | None:
        return self.by_address.get((host.lower(), str(port)))


_last: tuple[tuple[Window, ...], Index] | None = None


def index(peers: Peers) -> Index:
    """Return the index, which is built again only when a server is added, removed or replaced."""
    global _last
    windows = tuple(peers.values())
    if _last is not None and tuple(peers) == tuple(_last[1].identities):
        before, known = _last
        changed = compress(peers.items(), map(is_not, windows, before))
        if all(window.now.derive(_identity) == known.identities[name] for name, window in changed):
            _last = (windows, known)
            return known
    _last = (windows, Index(peers))
    return _last[1]


def source_of(name: str, channel: Channel, peers: Peers) -> str | None:
    """The watched server that a channel of `name` replicates from."""
    known = index(peers)
    if channel.source_uuid and (found := known.by_uuid.get(channel.source_uuid)):
        return None if channel.source_uuid == known.identities[name].uuid else found
    there = known.at(channel.source_host, channel.source_port)
    if there is not None and there != name:
        # One that has never answered has only its address; any other must be who the channel says it is.
        identity = known.identities[there]
        same_id = channel.source_server_id is None or identity.server_id == str(channel.source_server_id)
        if identity.server_id is None or (same_id and not channel.source_uuid):
            return there
    if channel.source_uuid or channel.source_server_id is None:
        return None
    # Unrelated topologies reuse server ids, so the binary log must fit too.
    candidates = known.by_server_id.get(str(channel.source_server_id), [])
    fitting = [other for other in candidates if other != name and _log_fits(channel, peers[other].now)]
    return fitting[0] if len(fitting) == 1 else None


def _log_fits(channel: Channel, source: Snapshot) -> bool:
    read, written = channel.read_position, binlog_position(source.frame)
    if read is None or written is None or source.frame.variable("server_uuid"):
        return False
    same_name = read.file.rpartition(".")[0] == written.file.rpartition(".")[0]
    serves = source.frame.status("Slave_connections") != 0
    return same_name and serves and abs(read.sequence - written.sequence) <= 1


def sources_of(name: str, peers: Peers) -> list[str | None]:
    """For each channel, its source, or None where that is not watched."""
    return [source_of(name, channel, peers) for channel in peers[name].now.replication.channels]
