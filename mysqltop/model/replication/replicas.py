"""Who reads this server's binary log."""

from msgspec.structs import replace

from mysqltop.model.replication.rows import modern_records, whole
from mysqltop.model.replication.types import Replica
from mysqltop.model.sessions import read_sessions
from mysqltop.model.topic import BaseSnapshot


def read_replicas(snapshot: BaseSnapshot) -> tuple[Replica, ...]:
    """List the replicas: addresses from the process list, ports and ids from SHOW REPLICAS."""
    # That list is asked for only while somebody reads the log, which spares a look at every session.
    if "replica_hosts" not in snapshot.frame.latest and "replica_hosts" not in snapshot.frame.failures:
        return ()
    connected = [
        Replica(host=session.address, user=session.user, session=session.id)
        for session in read_sessions(snapshot).all
        if session.command.startswith("Binlog Dump")
    ]
    registered = [
        Replica(
            host=row.get("host") or None,
            port=whole(row.get("port")) or None,
            server_id=whole(row.get("server_id")),
            uuid=row.get("replica_uuid") or None,
        )
        for row in modern_records(snapshot.frame.latest.get("replica_hosts"))
    ]
    if not registered:
        return tuple(connected)
    # Nothing joins the two lists, so one without report_host gets an address only where there is no choice.
    hosts = {replica.host for replica in connected}
    if len(connected) == len(registered) == 1:
        one, reader = registered[0], connected[0]
        return (replace(one, host=one.host or reader.host, user=reader.user, session=reader.session),)
    if len(hosts) == 1:
        return tuple(replace(replica, host=replica.host or connected[0].host) for replica in registered)
    if all(replica.host for replica in registered):
        return tuple(registered)
    ports = {replica.port for replica in registered}
    return tuple(
        replace(replica, port=registered[0].port if len(ports) == 1 else None) for replica in connected
    )
