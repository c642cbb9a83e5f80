"""The variables that differ between servers, without those that are meant to."""

import re
from collections.abc import Mapping

from msgspec import Struct

from mysqltop.model.window import Window


class Difference(Struct, frozen=True):
    name: str
    values: Mapping[str, str | None]
    """By server; None where the server has no such variable."""
    why: str | None = None
    """Given when the difference can break replication, lose data or change results."""


# A server's name, place or running state rather than a choice.
_INCIDENTAL = re.compile(
    r"server_(uu?)?id|hostname|(.*_)?(port|socket|dir|basename|index|path|address)|.*dir|pid_file|report_.*"
    r"|(general|slow_query|log_slow_query)(_log)?_file|log_error|relay_log|.*_info_file|init_file"
    r"|innodb_buffer_pool_filename|secure_file_priv|(admin_|mysqlx_)?ssl_(ca|capath|cert|key|crl|crlpath)"
    r"|gtid_(executed|purged|owned|(binlog|current|slave)_(pos|state))|timestamp|last_insert_id"
    r"|wsrep_(node_name|start_position|provider_options|provider|sst_auth|sst_donor|patch_version)"
    r"|group_replication_(group_seeds|bootstrap_group)|version_.*|build_id|innodb_version|license"
    r"|(character_set|collation)_(client|connection|database|results|system)"
    r"|system_versioning_asof|lower_case_file_system|have_.*|performance_schema_.*_(size|classes|instances)"
)
_OLD_WORDS = re.compile("master|slave")
_NEW_WORDS = {"master": "source", "slave": "replica"}
_RENAMED = {
    "tx_isolation": "transaction_isolation",
    "tx_read_only": "transaction_read_only",
    "log_slow_query": "slow_query_log",
    "log_slow_query_time": "long_query_time",
}
_SAME_VALUE = {"YES": "ON", "TRUE": "ON", "NO": "OFF", "FALSE": "OFF"}

_REASONS = {
    "The same statement can store or return different data": (
        "sql_mode character_set_server collation_server time_zone system_time_zone lower_case_table_names "
        "explicit_defaults_for_timestamp transaction_isolation default_storage_engine innodb_strict_mode"
    ),
    "Replication between them can fail": (
        "gtid_mode enforce_gtid_consistency gtid_strict_mode binlog_format binlog_row_image "
        "max_allowed_packet replica_max_allowed_packet sql_require_primary_key replica_skip_errors "
        "replica_exec_mode"
    ),
    "An older replica may not understand a newer source": "version",
    "A crash loses more on one than on another": (
        "sync_binlog innodb_flush_log_at_trx_commit innodb_doublewrite relay_log_recovery"
    ),
    "After a failover, replicas may not find what they need": (
        "log_bin log_replica_updates binlog_expire_logs_seconds expire_logs_days"
    ),
    "After a failover, the same load may not fit": (
        "innodb_buffer_pool_size max_connections innodb_redo_log_capacity innodb_log_file_size "
        "innodb_io_capacity innodb_io_capacity_max"
    ),
}
_WHY = {name: why for why, names in _REASONS.items() for name in names.split()}


def compare_variables(peers: Mapping[str, Window], *, everything: bool = False) -> tuple[Difference, ...]:
    """List the variables that differ, risky ones first, among the servers whose variables were read.

    Unless `everything` is asked for, a variable counts only among the servers that have it, so that
    comparing two versions does not list every variable that one of them lacks.
    """
    known = {
        name: _settings(window) for name, window in peers.items() if "variables" in window.now.frame.latest
    }
    differences = []
    for variable in {variable for settings in known.values() for variable in settings}:
        if not everything and _INCIDENTAL.fullmatch(variable):
            continue
        found = {server: settings.get(variable) for server, settings in known.items()}
        if len({pair and _normalized(pair[1]) for pair in found.values() if pair or everything}) > 1:
            spelling = min(pair[0] for pair in found.values() if pair)
            values = {server: pair[1] if pair else None for server, pair in found.items()}
            differences.append(Difference(spelling, values, _WHY.get(variable)))
    return tuple(sorted(differences, key=lambda difference: (difference.why is None, difference.name)))


def _settings(window: Window) -> dict[str, tuple[str, str]]:
    """(the server's spelling, value) by today's name, so that an alias is not a second difference."""
    settings: dict[str, tuple[str, str]] = {}
    for spelling, value in window.now.frame.latest["variables"].pairs.items():
        name = _RENAMED.get(spelling) or _OLD_WORDS.sub(lambda word: _NEW_WORDS[word[0]], spelling)
        if name == spelling or name not in settings:
            settings[name] = (spelling, "" if value is None else str(value))
    return settings


def _normalized(value: str) -> object:
    """What is left of a value without its spelling: 10.000000 is 10, and a list of flags has no order."""
    if re.fullmatch(r"\d+\.0+", value):
        return value.partition(".")[0]
    value = value.upper().replace("UTF8MB3", "UTF8")
    return frozenset(value.split(",")) if "," in value else _SAME_VALUE.get(value, value)
