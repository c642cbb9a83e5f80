"""Transactions that a replica has and its sources do not."""

from mysqltop.model.gtid import GtidPosition, GtidSet, parse_position, parse_set
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topology.links import Peers, sources_of
from mysqltop.model.window import Window


def errant_gtids(name: str, peers: Peers) -> str | None:
    """Return a replica's errant GTIDs: "" if there are none, or None when it cannot be told.

    MariaDB keeps only each writer's last GTID in a domain, so there it is the last errant one.
    """
    window = peers[name]
    found = sources_of(name, peers)
    sources = [peers[source].now for source in found if source]
    if not sources or any(source.state != "up" or "written" in source.frame.failures for source in sources):
        return None
    if window.now.server.flavor == "mariadb":
        errant: GtidSet | GtidPosition | None = _by_writer(window.now, sources)
    else:
        errant = _by_set(window, sources, all_watched=all(found))
    if errant and _may_be_in_a_ring(name, peers):
        return None
    return None if errant is None else str(errant)


def _by_set(window: Window, sources: list[Snapshot], all_watched: bool) -> GtidSet | None:
    replication = window.now.replication
    errant = parse_set(replication.gtid_executed)
    for source in sources:
        theirs = parse_set(source.replication.gtid_executed)
        if errant is None or theirs is None or source.replication.gtid_mode != "ON":
            return None
        errant -= theirs
    if not errant:
        return errant
    # A replica can be ahead of its source's own record: with semi-synchronous replication, or just because
    # it was read later. Whatever came over a channel is not errant, and nor are its own group's view changes.
    variable = window.now.frame.variable
    group = [variable("group_replication_group_name"), variable("group_replication_view_change_uuid")]
    errant = errant.without_uuids([*group, *(channel.source_uuid for channel in replication.channels)])
    for channel in replication.channels:
        errant -= parse_set(channel.retrieved) or GtidSet()
    foreign = errant.without_uuids([replication.server_uuid])
    if not foreign:
        return errant
    own = errant - foreign
    return own | (foreign & _executed_before(window, sources)) if all_watched else own


def _executed_before(window: Window, sources: list[Snapshot]) -> GtidSet:
    """What the replica had before any source was asked, which therefore cannot have been in flight."""
    readings = [source.frame.latest.get("written") for source in sources]
    asked = min((reading.clock - reading.took if reading else 0.0) for reading in readings)
    for snapshot in reversed(window.snapshots):
        if (reading := snapshot.frame.latest.get("written")) and reading.clock < asked:
            return parse_set(snapshot.replication.gtid_executed) or GtidSet()
    return GtidSet()


def _binlog_state(snapshot: Snapshot) -> GtidPosition | None:
    return parse_position(next(iter(snapshot.frame.records("written")), {}).get("binlog_state"))


def _by_writer(replica: Snapshot, sources: list[Snapshot]) -> GtidPosition | None:
    errant = _binlog_state(replica)
    domains = set()
    for source in sources:
        theirs = _binlog_state(source)
        if errant is None or theirs is None:
            return None
        errant -= theirs
        domains |= {*theirs.domains(), source.frame.setting("gtid_domain_id")}
    if not errant or replica.cluster.kind:
        return GtidPosition()
    # A domain of the replica's own is MariaDB's way to write locally on purpose.
    own_id = replica.replication.server_id
    applied = parse_position(replica.replication.channels[0].executed) or GtidPosition()
    return GtidPosition(
        {key: last for key, last in (errant - applied).last.items() if key[0] in domains and key[1] == own_id}
    )


def _may_be_in_a_ring(name: str, peers: Peers) -> bool:
    """Tell whether it may replicate in a ring, where its own writes are on their way to its source."""
    snapshot = peers[name].now
    takes_writes_for_others = bool(snapshot.replication.replicas) and not snapshot.server.read_only
    seen, waiting = {name}, [name]
    while waiting:
        current = waiting.pop()
        for source in sources_of(current, peers):
            if source is None:
                if takes_writes_for_others:
                    return True
            elif source == name:
                return True
            elif source not in seen:
                seen.add(source)
                waiting.append(source)
    return False
