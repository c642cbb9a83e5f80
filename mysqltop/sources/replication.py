"""Replication channels, their threads, and what this server has written for others."""

import re
from dataclasses import replace

from mysqltop.capabilities import is_mariadb
from mysqltop.readings import Frame, columns, number
from mysqltop.sources.memo import once_per_answer
from mysqltop.sources.replication_errors import redact_error
from mysqltop.sources.source import PERFORMANCE_SCHEMA, PROCESS, Query, Source, has_performance_schema, safe
from mysqltop.text import sql_name

_CLIENT = ("REPLICATION CLIENT ON *.*",)
_CHANGES = ("Com_change_master", "Com_change_replication_source", "Com_slave_start", "Com_replica_start")


def _is_mysql(frame: Frame) -> bool:
    return not is_mariadb(frame)


def _is_replica(frame: Frame) -> bool:
    status = frame.latest.get("replica_status")
    return bool(status and status.rows)


def _is_or_became_replica(frame: Frame) -> bool:
    return _is_replica(frame) or any(map(frame.rate, _CHANGES))


def _has_mysql_channels(frame: Frame) -> bool:
    return _is_mysql(frame) and (_is_replica(frame) or bool(frame.variable("group_replication_group_name")))


@once_per_answer("sessions")
def _binlog_is_read(frame: Frame) -> bool:
    return not {"Binlog Dump", "Binlog Dump GTID"}.isdisjoint(columns(frame, "sessions", "command"))


def _has_replicas(frame: Frame) -> bool:
    if (connected := frame.status("Slaves_connected")) is not None:
        return connected > 0
    return frame.enabled("log_bin") and _binlog_is_read(frame)


def _is_in_topology(frame: Frame) -> bool:
    return _is_replica(frame) or _has_replicas(frame)


def _has_gtids(frame: Frame) -> bool:
    return frame.variable("gtid_mode") == "ON"


@once_per_answer("status", "replica_status")
def _applier_scans(frame: Frame) -> bool:
    """Tell whether the replica lags while the server reads far more rows than it changes."""
    if not _is_replica(frame):
        return False
    read = (frame.rate("Handler_read_rnd_next") or 0) + (frame.rate("Handler_read_next") or 0)
    changed = (frame.rate("Handler_update") or 0) + (frame.rate("Handler_delete") or 0)
    return read > 5000 + 100 * changed and _falls_behind(frame)


def _falls_behind(frame: Frame) -> bool:
    """Tell whether it lags: by its own report or, as 5.7's can stay 0, by standing still with work to do."""
    previous = frame.previous.get("replica_status")
    before = {row.get("exec_master_log_pos") for row in previous.records()} if previous else set()
    return any(
        (number(row.get("seconds_behind_source", row.get("seconds_behind_master"))) or 0)
        > (number(row.get("sql_delay")) or 0) + 1
        or row.get("exec_master_log_pos") in before - {row.get("read_master_log_pos")}
        for row in frame.records("replica_status")
    )


def _needs_keyless_tables(frame: Frame) -> bool:
    """Tell whether the tables without a primary key are needed.

    The list walks InnoDB's dictionary, so it is kept for its minute rather than read at each signal.
    """
    age = frame.age("keyless_tables")
    return (age is not None and age < 60) or _applier_scans(frame)


def _both_spellings(words: str) -> frozenset[str]:
    names = words.split()
    return frozenset(names + [name.replace("master", "source").replace("slave", "replica") for name in names])


def _times(**timestamps: str) -> str:
    """Select timestamps as Unix times. One that is not set reads 0."""
    return "".join(f"UNIX_TIMESTAMP({column}) + 0e0 AS {name}, " for name, column in timestamps.items())


_NOW = "UNIX_TIMESTAMP(NOW(6)) + 0e0 AS now"
_WORKERS = (
    "SELECT w.channel_name, w.worker_id, w.thread_id, w.service_state, w.last_error_number, "
    "w.last_error_message, t.processlist_id, t.processlist_state, t.processlist_time, "
    f"%s{_NOW} FROM performance_schema.replication_applier_status_by_worker w "
    "LEFT JOIN performance_schema.threads t USING (thread_id)"
)
_RECEIVERS = (
    "SELECT channel_name, c.heartbeat_interval, s.count_received_heartbeats, "
    "IF(channel_name = 'group_replication_applier', s.received_transaction_set, NULL) AS received, "
    f"{_times(heartbeat_at='s.last_heartbeat_timestamp')}%s{_NOW} "
    "FROM performance_schema.replication_connection_status s "
    "JOIN performance_schema.replication_connection_configuration c USING (channel_name)"
)
_KEYLESS = (
    "SELECT t.name FROM information_schema.{0}indexes i JOIN information_schema.{0}tables t "
    "USING (table_id) WHERE i.name = 'GEN_CLUST_INDEX' LIMIT 5000"
)

_HEARTBEAT = Source(
    "heartbeat",
    (),
    about="pt-heartbeat's table, where the configuration names one",
    when=_is_replica,
    order=44,
    safe_columns=frozenset({"server_id", "ts", "utc_now", "local_now"}),
)


def heartbeat_source(table: str) -> Source:
    """The source for a pt-heartbeat table, given as `schema.table`, with or without backticks."""
    parts = re.findall(r"`((?:[^`]|``)+)`|([^.]+)", table)
    name = sql_name(*(quoted.replace("``", "`") or bare for quoted, bare in parts))
    sql = (
        "SELECT server_id, CAST(ts AS CHAR) AS ts, CAST(UTC_TIMESTAMP(6) AS CHAR) AS utc_now, "
        f"CAST(CONVERT_TZ(UTC_TIMESTAMP(6), '+00:00', 'SYSTEM') AS CHAR) AS local_now FROM {name} "
        "ORDER BY ts DESC LIMIT 100"
    )
    return replace(_HEARTBEAT, queries=(Query(sql, grants=(f"SELECT ON {name}",)),))


SOURCES = (
    Source(
        "replica_status",
        (
            Query("SHOW ALL SLAVES STATUS", "mariadb", ("SLAVE MONITOR ON *.*",), is_mariadb),
            Query("SHOW REPLICA STATUS", "replica", _CLIENT, _is_mysql),
            Query("SHOW SLAVE STATUS", "slave", _CLIENT, _is_mysql),
        ),
        about="Replication channels",
        every=10,
        trigger=_is_or_became_replica,
        blocks_on="replication",
        order=40,
        safe_columns=_both_spellings(
            """channel_name connection_name master_host master_port master_user master_uuid master_server_id
            slave_io_running slave_sql_running slave_io_state seconds_behind_master sql_delay
            sql_remaining_delay master_log_file read_master_log_pos relay_master_log_file exec_master_log_pos
            relay_log_space last_io_errno last_sql_errno until_condition retrieved_gtid_set executed_gtid_set
            auto_position using_gtid gtid_io_pos gtid_slave_pos slave_received_heartbeats
            slave_heartbeat_period replicate_do_db replicate_ignore_db replicate_do_table
            replicate_ignore_table replicate_wild_do_table replicate_wild_ignore_table replicate_rewrite_db
            replicate_do_domain_ids replicate_ignore_domain_ids replicate_ignore_server_ids
            slave_sql_running_state"""
        ),
        redactors={"last_io_error": redact_error, "last_sql_error": redact_error},
    ),
    Source(
        "replica_workers",
        (
            Query(
                _WORKERS
                % (
                    "w.applying_transaction, w.last_applied_transaction, "
                    "w.applying_transaction_retries_count AS retries, "
                    + _times(
                        error_at="w.last_error_timestamp",
                        committed_at="w.applying_transaction_immediate_commit_timestamp",
                        started_at="w.applying_transaction_start_apply_timestamp",
                    )
                ),
                "timestamps",
                (PERFORMANCE_SCHEMA,),
            ),
            Query(
                _WORKERS % ("w.last_seen_transaction, " + _times(error_at="w.last_error_timestamp")),
                "plain",
                (PERFORMANCE_SCHEMA,),
            ),
        ),
        about="Replication workers, and their own errors",
        when=_has_mysql_channels,
        blocks_on="replication",
        order=41,
        safe_columns=safe(
            """channel_name worker_id thread_id service_state last_error_number processlist_id
            processlist_state processlist_time applying_transaction last_applied_transaction retries
            last_seen_transaction error_at committed_at started_at now"""
        ),
        redactors={"last_error_message": redact_error},
    ),
    Source(
        "replica_receivers",
        (
            Query(
                _RECEIVERS
                % _times(
                    queued_at="s.last_queued_transaction_end_queue_timestamp",
                    committed_at="s.last_queued_transaction_immediate_commit_timestamp",
                ),
                "timestamps",
                (PERFORMANCE_SCHEMA,),
            ),
            Query(_RECEIVERS % "", "plain", (PERFORMANCE_SCHEMA,)),
        ),
        about="Heartbeats and events received",
        when=_has_mysql_channels,
        blocks_on="replication",
        order=42,
        safe_columns=safe(
            """channel_name heartbeat_interval count_received_heartbeats received heartbeat_at queued_at
            committed_at now"""
        ),
    ),
    # SHOW GLOBAL VARIABLES cuts a GTID set at 1,024 characters, and the binary log's status waits for the
    # lock that a stalled commit holds, so that is the last resort.
    Source(
        "written",
        (
            Query(
                "SELECT @@global.gtid_current_pos AS executed, @@global.gtid_binlog_state AS binlog_state, "
                "@@global.gtid_slave_pos AS applied",
                "mariadb",
                applies=is_mariadb,
            ),
            Query("SELECT @@global.gtid_executed AS executed", "gtids", applies=_has_gtids),
            Query("SHOW BINARY LOG STATUS", "binary log", _CLIENT, _is_mysql),
            Query("SHOW MASTER STATUS", "master", _CLIENT, _is_mysql),
        ),
        about="How far this server has written",
        every=10,
        when=lambda frame: frame.enabled("log_bin") or _is_replica(frame),
        trigger=lambda frame: _is_in_topology(frame) or bool(frame.variable("group_replication_group_name")),
        blocks_on="replication",
        order=43,
        safe_columns=safe("executed binlog_state applied file position executed_gtid_set"),
    ),
    _HEARTBEAT,
    Source(
        "replica_hosts",
        (
            Query("SHOW SLAVE HOSTS", "mariadb", ("REPLICATION MASTER ADMIN ON *.*",), is_mariadb),
            Query("SHOW REPLICAS", "replica", ("REPLICATION SLAVE ON *.*",), _is_mysql),
            Query("SHOW SLAVE HOSTS", "slave", ("REPLICATION SLAVE ON *.*",), _is_mysql),
        ),
        about="The ports of this server's replicas; only discovery needs them",
        every=30,
        when=_has_replicas,
        blocks_on="replication",
        order=45,
        safe_columns=_both_spellings("server_id host port master_id slave_uuid"),
    ),
    Source(
        "keyless_tables",
        (
            Query(_KEYLESS.format("innodb_"), "innodb", (PROCESS,)),
            Query(_KEYLESS.format("innodb_sys_"), "innodb_sys", (PROCESS,)),
        ),
        about="Tables without a primary key, while a lagging replica scans",
        every=60,
        when=_needs_keyless_tables,
        order=80,
        safe_columns=frozenset({"name"}),
    ),
    Source(
        "applier_tables",
        (
            Query(
                "SELECT DISTINCT owner_thread_id, object_schema, object_name "
                "FROM performance_schema.table_handles WHERE owner_thread_id IN "
                "(SELECT thread_id FROM performance_schema.replication_applier_status_by_worker)",
                grants=(PERFORMANCE_SCHEMA,),
            ),
        ),
        about="The tables that workers have open, while a lagging replica scans",
        every=2,
        when=lambda frame: _is_mysql(frame) and has_performance_schema(frame) and _applier_scans(frame),
        order=81,
        safe_columns=frozenset({"owner_thread_id", "object_schema", "object_name"}),
    ),
)
