"""Semi-synchronous replication, whose names depend on which plugin is loaded."""

from mysqltop.model.replication.rows import whole
from mysqltop.model.replication.types import SemiSync
from mysqltop.readings import Frame


def read_semi_sync(frame: Frame) -> SemiSync | None:
    as_source = next((w for w in ("source", "master") if frame.enabled(f"rpl_semi_sync_{w}_enabled")), None)
    as_replica = next((w for w in ("replica", "slave") if frame.enabled(f"rpl_semi_sync_{w}_enabled")), None)
    if not as_source and not as_replica:
        return None
    status, setting = f"Rpl_semi_sync_{as_source}_", f"rpl_semi_sync_{as_source}_"
    timeout = frame.setting(setting + "timeout")
    waits, waited = frame.rate(status + "tx_waits"), frame.rate(status + "tx_wait_time")
    required = frame.setting(setting + "wait_for_replica_count", setting + "wait_for_slave_count")
    return SemiSync(
        source_enabled=bool(as_source),
        source_active=frame.value("status", status + "status") == "ON",
        replica_enabled=bool(as_replica),
        replica_active=frame.value("status", f"Rpl_semi_sync_{as_replica}_status") == "ON",
        clients=whole(frame.status(status + "clients")),
        required_clients=whole(required or 1) if as_source else None,
        waiting_sessions=whole(frame.status(status + "wait_sessions")),
        timeout=None if timeout is None else timeout / 1000,
        average_wait=waited / waits / 1e6 if waits and waited is not None else None,
        unacknowledged_per_second=frame.rate(status + "no_tx"),
        fallbacks=whole(frame.status(status + "no_times")),
    )
