"""How one kind of server differs in its statements and its behaviour, so that no caller tests a version."""

from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

Family = Literal["5.7", "8", "mariadb"]


class Dialect(Struct, frozen=True, kw_only=True):
    """The defaults are those of a current MySQL."""

    family: Family
    """Servers of one family have the same privileges."""
    unblock_hosts_sql: str = "TRUNCATE TABLE performance_schema.host_cache"
    list_prepared_sql: str = "XA RECOVER CONVERT XID"
    """It lists prepared XA transactions with their XIDs as XA COMMIT takes them."""
    page_compression_off: str = "COMPRESSION='None'"
    """The table option."""
    binlog_reader: str = "mysqlbinlog -vv --include-gtids='{gtids}'"
    """The command that prints the transactions `gtids`, which the server `server_id` wrote."""
    purge_threads_need_restart: bool = True
    flush_outlives_kill: bool = True
    """FLUSH TABLES marks a table as old, so statements go on waiting after the FLUSH is killed."""
    page_cleaner_does_all_writes: bool = False
    """No session writes a page for itself. Pages are counted as they are written, not when a pass ends,
    and those that wait for the disk are in `flushing.pending_writes` alone."""
    group_ddl_blocks_applier: bool = False
    """A member of a replication group may apply nothing else while it applies DDL."""


_MARIADB = Dialect(
    family="mariadb",
    unblock_hosts_sql="FLUSH LOCAL HOSTS",
    list_prepared_sql="XA RECOVER FORMAT='SQL'",
    page_compression_off="PAGE_COMPRESSED=0",
    binlog_reader="mariadb-binlog -vv --server-id={server_id}",
    flush_outlives_kill=False,
    page_cleaner_does_all_writes=True,
)


@lru_cache(maxsize=64)
def dialect_of(flavor: str | None, release: tuple[int, ...]) -> Dialect:
    if flavor == "mariadb":
        return replace(_MARIADB, purge_threads_need_restart=release < (10, 7))
    return Dialect(family="5.7" if release < (8,) else "8", group_ddl_blocks_applier=release < (8, 0, 27))
