"""Variables and counters: the signals that every other source is chosen by."""

from mysqltop.readings import Frame
from mysqltop.sources.source import PROCESS, Query, Source


def _someone_ran_set(frame: Frame) -> bool:
    """SET is rare on a quiet server, so a change shows at once; on a busy one, within three seconds."""
    return bool(frame.rate("Com_set_option")) and (frame.age("variables") or 0) >= 2.5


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
        sooner=_someone_ran_set,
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
