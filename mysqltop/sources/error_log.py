"""The end of the error log, which MySQL 8.0.22 and later keep in a table."""

from mysqltop.readings import Frame, columns
from mysqltop.sources.source import PERFORMANCE_SCHEMA, Query, Source, has_performance_schema, safe
from mysqltop.sources.workload import cost_allows

MAX_ENTRIES = 200

# `mysqld --initialize` logs root's first password in plain words, and the table is filled from that file.
_MESSAGE = (
    "IF(data LIKE 'A temporary password is generated%',"
    " CONCAT(SUBSTRING_INDEX(data, ': ', 1), ': <secret>'), LEFT(data, 2000))"
)


def has_error_log(frame: Frame) -> bool:
    return frame.status("Error_log_latest_write") is not None


def _has_grown(frame: Frame) -> bool:
    # In an incident every reading is slow, which must not hide the log for long.
    overdue = (frame.age("error_log") or 0) >= 30 and "error_log" not in frame.failures
    if not overdue and not cost_allows(frame, "error_log", 3):
        return False
    newest = next(columns(frame, "error_log", "microseconds"), 0)
    return (frame.status("Error_log_latest_write") or 0) > (newest or 0)


SOURCES = (
    Source(
        "error_log",
        (
            Query(
                "SELECT CAST(UNIX_TIMESTAMP(logged) * 1000000 AS UNSIGNED) AS microseconds, prio AS level,"
                f" error_code AS code, subsystem, {_MESSAGE} AS message FROM performance_schema.error_log"
                f" ORDER BY logged DESC LIMIT {MAX_ENTRIES}",
                grants=(PERFORMANCE_SCHEMA,),
            ),
        ),
        about="The end of the error log",
        every=300,
        when=lambda frame: has_performance_schema(frame) and has_error_log(frame),
        trigger=_has_grown,
        order=89,
        # A message can quote statements, keys and whole records in any form, so redaction drops it.
        safe_columns=safe("microseconds level code subsystem"),
    ),
)

EPISODES = Source(
    "log_episodes",
    (),
    about="What an error log file tells. It is never asked of a server",
    safe_columns=safe("id key title time seconds count peak_per_minute remarks"),
    statement_columns=safe("statement"),
)
