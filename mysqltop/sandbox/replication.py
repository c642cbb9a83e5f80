"""Making one sandbox server replicate from another, in each version's words."""

from typing import Any

from mysqltop.sandbox.server import Options, Server
from mysqltop.sandbox.waiting import wait_for
from mysqltop.text import sql_string


def replication_options(version: str) -> Options:
    """What a source or a replica must be started with: a binary log and GTIDs."""
    common: Options = {"log_bin": "binlog", "relay_log": "relay"}
    if version == "mariadb":
        return {**common, "binlog_format": "ROW", "log_slave_updates": "ON"}
    gtids = {**common, "gtid_mode": "ON", "enforce_gtid_consistency": "ON"}
    if version == "5.7":
        tables = {"master_info_repository": "TABLE", "relay_log_info_repository": "TABLE"}
        return {**gtids, **tables, "log_slave_updates": "ON"}
    return gtids


def _old_words(server: Server) -> bool:
    return server.version in ("5.7", "mariadb")


def control(replica: Server, verb: str, threads: str = "", channel: str = "") -> None:
    """START, STOP or RESET one channel, as in control(replica, "STOP", "SQL_THREAD")."""
    name = sql_string(channel)
    if replica.version == "mariadb":
        replica.sql(f"{verb} SLAVE {name} {threads}")
    else:
        replica.sql(f"{verb} {'SLAVE' if _old_words(replica) else 'REPLICA'} {threads} FOR CHANNEL {name}")


def change_source(replica: Server, channel: str = "", **settings: str | int | float) -> None:
    """CHANGE REPLICATION SOURCE, with settings named without their prefix: delay=60."""
    prefix = "MASTER" if _old_words(replica) else "SOURCE"
    parts = [
        f"{prefix}_{name.upper()} = {sql_string(value) if isinstance(value, str) else value}"
        for name, value in settings.items()
    ]
    name = sql_string(channel)
    if replica.version == "mariadb":
        replica.sql(f"CHANGE MASTER {name} TO {', '.join(parts)}, MASTER_USE_GTID = slave_pos")
    elif replica.version == "5.7":
        replica.sql(f"CHANGE MASTER TO {', '.join(parts)} FOR CHANNEL {name}")
    else:
        replica.sql(
            f"CHANGE REPLICATION SOURCE TO {', '.join(parts)}, GET_SOURCE_PUBLIC_KEY = 1 FOR CHANNEL {name}"
        )


def channel_status(replica: Server, channel: str = "") -> dict[str, Any]:
    """A channel's row of SHOW REPLICA STATUS, with MySQL 8's column names in lower case."""
    asked = {"5.7": "SLAVE", "mariadb": "ALL SLAVES"}.get(replica.version, "REPLICA")
    for row in replica.records(f"SHOW {asked} STATUS"):
        if row.get("channel_name", row.get("connection_name")) == channel:
            return {key.replace("master", "source").replace("slave", "replica"): row[key] for key in row}
    return {}


def replicate(replica: Server, source: Server, channel: str = "", **settings: str | int | float) -> None:
    """Start a channel by GTID and wait until it is connected. `settings` are `change_source`'s."""
    login: dict[str, Any] = {"host": source.host, "port": source.port, "user": "repl", "connect_retry": 1}
    if replica.version != "mariadb":
        login["auto_position"] = 1
    change_source(replica, channel, **(login | {"password": source.password} | settings))
    control(replica, "START", channel=channel)
    wait_for(
        lambda: channel_status(replica, channel)["replica_io_running"] == "Yes",
        what=f"{replica.name} to connect to its source",
    )


def catch_up(replica: Server, source: Server, timeout: int = 120) -> None:
    """Wait until the replica has applied all that the source has written."""
    if source.version == "mariadb":
        ask, position = "SELECT MASTER_GTID_WAIT(%s, 1)", source.value("SELECT @@gtid_binlog_pos")
    else:
        ask = "SELECT WAIT_FOR_EXECUTED_GTID_SET(%s, 1)"
        position = source.value("SELECT @@global.gtid_executed")
    wait_for(lambda: replica.value(ask, [position]) == 0, timeout, f"{replica.name} to catch up")
