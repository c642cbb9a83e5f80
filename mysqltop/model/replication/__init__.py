"""Asynchronous replication, as one server sees it."""

from mysqltop.model.gtid import parse_set
from mysqltop.model.replication.channels import read_channel
from mysqltop.model.replication.lag import with_lag
from mysqltop.model.replication.replicas import read_replicas
from mysqltop.model.replication.rows import by_channel, gtid_text, modern_records, text, whole
from mysqltop.model.replication.semi_sync import read_semi_sync
from mysqltop.model.replication.types import (
    Channel,
    Position,
    Replica,
    Replication,
    Role,
    SemiSync,
    ThreadError,
    Worker,
)
from mysqltop.model.replication.workers import mariadb_workers, read_worker
from mysqltop.model.section import PERFORMANCE_SCHEMA_OFF, Unavailable, source_unavailable
from mysqltop.model.topic import BaseSnapshot, Panel, topic
from mysqltop.readings import Frame
from mysqltop.sources.replication import SOURCES

__all__ = [
    "Channel",
    "Position",
    "Replica",
    "Replication",
    "SemiSync",
    "ThreadError",
    "Worker",
    "read_replication",
]

_GAP_FIELDS = {
    "replica_status": "channels",
    "replica_workers": "workers",
    "replica_receivers": "heartbeat_age",
    "written": "gtid_executed",
    "heartbeat": "heartbeat_table_age",
}
_ROLES: dict[tuple[bool, bool], Role] = {
    (False, False): "standalone",
    (False, True): "primary",
    (True, False): "replica",
    (True, True): "relay",
}


@topic(
    "replication",
    sources=SOURCES,
    panel=Panel("replication", "Replication", "7", "Channels, workers, true lag and GTID sets"),
)
def read_replication(snapshot: BaseSnapshot) -> Replication:
    frame = snapshot.frame
    known = "replica_status" in frame.latest
    channels = _channels(snapshot)
    replicas = read_replicas(snapshot)
    written = next(iter(frame.records("written")), {})
    executed = gtid_text(written.get("executed", written.get("executed_gtid_set")))
    if executed is None and channels:
        executed = channels[0].executed
    gtids = parse_set(executed)
    return Replication(
        missing=None if known else source_unavailable(frame, "replica_status"),
        unavailable=_unavailable(frame, channels),
        age=(frame.age("replica_status") or 0.0) if channels else 0.0,
        role=_ROLES[bool(channels), bool(replicas)] if known else None,
        gtid_executed=executed,
        channels=channels,
        gtid_gaps=None if gtids is None else str(gtids.gaps()),
        gtid_mode=frame.variable("gtid_mode"),
        server_uuid=frame.variable("server_uuid"),
        server_id=whole(frame.setting("server_id")),
        binlog_position=binlog_position(frame),
        semi_sync=read_semi_sync(frame),
        replicas=replicas,
    )


def binlog_position(frame: Frame) -> Position | None:
    written = next(iter(frame.records("written")), {})
    return Position.of(written.get("file"), written.get("position")) or Position.of(
        frame.value("status", "Binlog_snapshot_file"), frame.value("status", "Binlog_snapshot_position")
    )


def _channels(snapshot: BaseSnapshot) -> tuple[Channel, ...]:
    frame = snapshot.frame
    rows = modern_records(frame.latest.get("replica_status"))
    if not rows:
        return ()
    workers, receivers = by_channel(frame, "replica_workers"), by_channel(frame, "replica_receivers")
    pool = mariadb_workers(snapshot) if "using_gtid" in rows[0] else ()
    timeout = frame.setting("replica_net_timeout", "slave_net_timeout")
    written = [] if "written" in frame.failures else frame.records("written")
    applied = written[0].get("applied") if written else None
    channels = []
    for row in rows:
        name = text(row, "channel_name")
        if name.startswith("group_replication_"):
            continue
        # MariaDB's column of that name counts this server's own writes too; the variable does not.
        if applied is not None:
            row["gtid_replica_pos"] = applied
        receiver = receivers.get(name, [{}])[0]
        shared = pool if row.get("replica_sql_running") == "Yes" else ()
        own = shared or [read_worker(worker) for worker in workers.get(name, ())]
        channels.append(with_lag(read_channel(row, receiver, own, timeout), receiver, snapshot))
    return tuple(channels)


def _unavailable(frame: Frame, channels: tuple[Channel, ...]) -> dict[str, Unavailable]:
    unavailable = {
        field: missing
        for source, field in _GAP_FIELDS.items()
        if source in frame.failures and (missing := source_unavailable(frame, source))
    }
    receivers = frame.latest.get("replica_receivers")
    # From MySQL 8 on, the replication tables answer even with performance_schema off.
    if channels and receivers and not receivers.rows and not frame.enabled("performance_schema"):
        unavailable["workers"] = unavailable["heartbeat_age"] = PERFORMANCE_SCHEMA_OFF
    elif any(channel.heartbeat_age is None for channel in channels):
        unavailable.setdefault(
            "heartbeat_age", Unavailable("the server gives no time for the last heartbeat")
        )
    if any(channel.lag is None for channel in channels):
        unavailable["lag"] = Unavailable(
            "a replica that is not running cannot tell its lag", "watch its source too"
        )
    if "heartbeat" in frame.latest and any(channel.heartbeat_table_age is None for channel in channels):
        unavailable["heartbeat_table_age"] = Unavailable(
            "the heartbeat table has no row from the source", "run pt-heartbeat --update on the source"
        )
    return unavailable
