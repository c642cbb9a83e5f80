"""Fitting findings to Amazon RDS and Aurora, so that advisors write only for a server of one's own."""

import re

from msgspec.structs import replace

from mysqltop.advice.finding import Fix
from mysqltop.model.provider import Provider, kill_statement, provider_of
from mysqltop.readings import Frame

_AMAZON_DECIDES = frozenset(
    """binlog-never-expires binlog-off binlog-errors-ignored doublewrite-off replica-super-writable
    replica-not-crash-safe file-access-unrestricted old-tls native-aio-off fdatasync-off double-buffering
    flush-method-no-fsync doublewrite-small restore-settings-left-on""".split()  # noqa: SIM905
)
_STOCK = frozenset(
    """sql-mode-lax local-infile-on plaintext-allowed slow-log-blind performance-schema-off gtid-not-strict
    cold-restart""".split()  # noqa: SIM905
)
_NOT_ON_AURORA = frozenset(
    """redo-small checkpoint-pressure flush-checklist io-capacity-low io-capacity-high adaptive-flushing-off
    dirty-limit-low log-buffer-small log-writer-threads lru-flushing-behind page-checksums-off
    binlog-not-synced innodb-strict-off query-cache-on primary-read-only""".split()  # noqa: SIM905
)
SKIPPED_CHECKS: dict[Provider | None, frozenset[str]] = {
    None: frozenset(),
    "rds": _AMAZON_DECIDES | _STOCK,
    "aurora": _AMAZON_DECIDES | _STOCK | _NOT_ON_AURORA,
}
"""Checks of what the service decides, of its stock settings, and of what Aurora's storage does not have."""

_KILL = re.compile(r"\bKILL (QUERY )?(\d+)\b")
_CHANNEL = r"('(?:[^'\\]|\\.|'')*')"
_START_OR_STOP = re.compile(
    rf"\b(START|STOP) (?:REPLICA|SLAVE)\b(?: {_CHANNEL})?(?: (?:IO|SQL)_THREAD)?(?: FOR CHANNEL {_CHANNEL})?"
)
_PROCEDURES = (
    (
        r"SET gtid_next = ('[^']+'); BEGIN; COMMIT; SET gtid_next = 'AUTOMATIC'",
        r"CALL mysql.rds_skip_transaction_with_gtid(\1)",
    ),
    (r"SET GLOBAL sql_(?:slave|replica)_skip_counter = 1", "CALL mysql.rds_skip_repl_error"),
    (r"PURGE BINARY LOGS .*", "CALL mysql.rds_set_configuration('binlog retention hours', 24)"),
)
_REFUSED = re.compile(r"(?:CHANGE|RESET|(?:UN)?INSTALL|ALTER INSTANCE|SET gtid_next|\w+ GROUP_REPLICATION)\b")
_KEEP_IT = re.compile(r" No restart is needed; to keep it, .* in the option file\.|, and put that in .* too")


def _replication_call(match: re.Match[str]) -> str:
    call, channel = f"CALL mysql.rds_{match[1].lower()}_replication", match[2] or match[3]
    return call if channel in (None, "''") else f"{call}_for_channel({channel})"


def _on_amazon(text: str) -> str:
    text = _KILL.sub(lambda kill: f"CALL mysql.rds_kill{'_query' if kill[1] else ''}({kill[2]})", text)
    text = _START_OR_STOP.sub(_replication_call, text)
    for statement, procedure in _PROCEDURES:
        text = re.sub(statement, procedure, text)
    return text


def for_provider(fix: Fix, frame: Frame) -> Fix:
    """Rewrite a fix into one that can be followed on the frame's server."""
    if provider_of(frame) is None:
        kill = _KILL.fullmatch(fix.sql or "")
        return replace(fix, sql=kill_statement(frame, int(kill[2]), bool(kill[1]))) if kill else fix
    text, sql = _on_amazon(fix.text), fix.sql and _on_amazon(fix.sql)
    if sql and sql.startswith("SET GLOBAL "):
        settings = re.sub(r"(?:^SET |(?<=, ))GLOBAL (\w+) = ", r"\1=", sql)
        text, sql = f"{_KEEP_IT.sub('', text)} Set {settings} in the parameter group.", None
    elif sql and _REFUSED.match(sql):
        text, sql = f"{text} Amazon allows this only where it has a mysql.rds_ procedure: {sql}", None
    text = text.replace("the option file", "the parameter group")
    return replace(fix, text=text, sql=sql, undo=sql and fix.undo and _on_amazon(fix.undo))
