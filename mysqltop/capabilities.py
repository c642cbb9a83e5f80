"""What a server has, and what it can afford to be asked. The sources and the model must agree on both."""

from mysqltop.readings import Frame, number

MAX_TABLES = 3000
MAX_CONNECTIONS = 500
MAX_ACCOUNTS = 50
MAX_ROWS = 200
MAX_DEFINITIONS = 1000
"""Tables that one request for definitions and sizes looks at."""

GLOBAL_INSTRUMENTATION = "global_instrumentation"
FOR_THREADS = ("thread_instrumentation", "actors")
FOR_DIGESTS = (*FOR_THREADS, "statements_digest", "statement instruments")
SWITCHES = (GLOBAL_INSTRUMENTATION, *FOR_DIGESTS)
"""What silences performance_schema while it is on. All are on by default."""


def is_mariadb(frame: Frame) -> bool:
    """Tell MariaDB by a variable that only it has, since proxies and cloud services rewrite the version."""
    return frame.variable("gtid_domain_id") is not None


def is_mysql_57(frame: Frame) -> bool:
    return frame.variable("innodb_support_xa") is not None and not is_mariadb(frame)


def is_mysql_8_or_later(frame: Frame) -> bool:
    """Tell MySQL 8 by a variable that came with it, as did data_locks and performance_schema's indexes."""
    return frame.variable("information_schema_stats_expiry") is not None


def is_mysql_80(frame: Frame) -> bool:
    """Tell 8.0 from later versions by a variable that 8.2 removed."""
    return is_mysql_8_or_later(frame) and frame.variable("expire_logs_days") is not None


def is_galera(frame: Frame) -> bool:
    """Tell a Galera node by its provider, since Percona XtraDB Cluster has no global wsrep_on."""
    provider = (frame.variable("wsrep_provider") or "none").lower()
    return provider != "none" and frame.variable("wsrep_on") != "OFF"


def switched_off(frame: Frame, *switches: str) -> str | None:
    """Return the first of these SWITCHES that is known to be off."""
    return next((name for name in switches if frame.value("lock_instruments", name) == "NO"), None)


def records_statements(frame: Frame) -> bool:
    """Tell whether sessions' statements are kept up to date. If not, the old ones stay in the tables."""
    return not switched_off(frame, GLOBAL_INSTRUMENTATION, *FOR_THREADS, "events_statements_current")


def hung_status_blocks_disconnects(frame: Frame) -> bool:
    """Tell whether no thread can end while a SHOW GLOBAL STATUS hangs, as on MySQL 5.7."""
    return is_mysql_57(frame)


def has_few_tables(frame: Frame) -> bool:
    """Tell whether performance_schema's summaries by table are cheap to read.

    A table's values outlast its place in the definition cache, so its file is counted too.
    """
    files = number(frame.value("instruments", "files"))
    return files is not None and max(files, frame.status("Open_table_definitions") or 0) <= MAX_TABLES


def has_few_clients(frame: Frame) -> bool:
    accounts = frame.latest.get("accounts")
    connections = frame.status("Threads_connected") or 0
    return accounts is not None and len(accounts.rows) <= MAX_ACCOUNTS and connections <= MAX_CONNECTIONS
