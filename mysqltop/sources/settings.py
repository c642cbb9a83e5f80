"""Which global variables are settings."""

from itertools import compress
from operator import ne

from mysqltop.readings import Reading

# Listed among the variables, but they are state that moves by itself.
NOT_SETTINGS = frozenset(
    {
        "gtid_binlog_pos",
        "gtid_binlog_state",
        "gtid_current_pos",
        "gtid_executed",
        "gtid_owned",
        "gtid_purged",
        "gtid_slave_pos",
        "innodb_monitor_disable",
        "innodb_monitor_enable",
        "innodb_monitor_reset",
        "innodb_monitor_reset_all",
        "timestamp",
        "wsrep_start_position",
    }
)


def settings_differ(new: Reading | None, old: Reading | None) -> bool:
    """Tell whether two readings differ in more than NOT_SETTINGS. A missing one differs from any."""
    if new is None or old is None or len(new.rows) != len(old.rows):
        return True
    return any(row[0] not in NOT_SETTINGS for row in compress(new.rows, map(ne, new.rows, old.rows)))
