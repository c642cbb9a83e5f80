"""Statements that control replication, in the words of one server."""

from mysqltop.model.server import Server
from mysqltop.text import sql_string


def _says_replica(server: Server) -> bool:
    return server.flavor == "mysql" and server.release >= (8, 0, 23)


def channel_statement(server: Server, verb: str, channel: str, thread: str = "") -> str:
    """START or STOP one channel, or only its IO_THREAD or SQL_THREAD."""
    if server.flavor == "mariadb":
        words = [verb, "SLAVE", channel and sql_string(channel), thread]
    else:
        # Without FOR CHANNEL, MySQL acts on every channel.
        noun = "REPLICA" if _says_replica(server) else "SLAVE"
        words = [verb, noun, thread, "FOR CHANNEL", sql_string(channel)]
    return " ".join(filter(None, words))


def change_source_statement(server: Server, channel: str, setting: str, value: str) -> str:
    """Write CHANGE REPLICATION SOURCE. `setting` has no prefix, as HEARTBEAT_PERIOD; `value` is SQL."""
    if server.flavor == "mariadb":
        return f"CHANGE MASTER {sql_string(channel)} TO MASTER_{setting} = {value}"
    change = "REPLICATION SOURCE TO SOURCE" if _says_replica(server) else "MASTER TO MASTER"
    return f"CHANGE {change}_{setting} = {value} FOR CHANNEL {sql_string(channel)}"


def skip_statements(server: Server, channel: str, gtid: str | None) -> list[str]:
    """What makes a stopped applier pass over its next transaction, to be run in one session."""
    if server.flavor == "mariadb":
        choose = [f"SET default_master_connection = {sql_string(channel)}"] if channel else []
        return [*choose, "SET GLOBAL sql_slave_skip_counter = 1"]
    if gtid:
        return empty_transaction(gtid)
    noun = "replica" if server.release >= (8, 0, 26) else "slave"
    return [f"SET GLOBAL sql_{noun}_skip_counter = 1"]


def empty_transaction(gtid: str) -> list[str]:
    return [f"SET gtid_next = {sql_string(gtid)}", "BEGIN", "COMMIT", "SET gtid_next = 'AUTOMATIC'"]
