"""Variables and counters: the signals that every other source is chosen by."""

from mysqltop.sources.source import PROCESS, Query, Source

_METRICS = "SELECT name, `count` AS value FROM information_schema.innodb_metrics WHERE "
_PAIR = frozenset({"variable_name", "name", "value"})

SOURCES = (
    Source(
        "status",
        (Query("SHOW GLOBAL STATUS"),),
        about="Status counters",
        blocks_on=None,
        order=0,
        safe_columns=_PAIR,
    ),
    Source(
        "variables",
        (Query("SHOW GLOBAL VARIABLES"),),
        about="Global variables",
        every=15,
        trigger=lambda frame: bool(frame.rate("Com_set_option")),
        min_interval=2.5,
        blocks_on=None,
        order=1,
        safe_columns=_PAIR,
    ),
    Source(
        "identity",
        (Query("SELECT CURRENT_USER() AS account, UNIX_TIMESTAMP(NOW(6)) + 0e0 AS server_time"),),
        about="Our own account, and the server's clock",
        every=60,
        blocks_on=None,
        order=2,
        safe_columns=frozenset({"account", "server_time"}),
    ),
    Source(
        "metrics",
        # Disabled counters read 0 or stale, so they are left out.
        (
            Query(_METRICS + "status = 'enabled'", "mysql", (PROCESS,)),
            Query(_METRICS + "enabled = 1", "mariadb", (PROCESS,)),
        ),
        about="Enabled InnoDB metrics",
        blocks_on=None,
        order=20,
        safe_columns=_PAIR,
    ),
)
