"""The readings that a slow log is turned into. They are never asked of a server."""

from mysqltop.sources.source import Source, safe

CALLS = Source(
    "slow_log",
    (),
    about="One period of a slow log, by statement and by who sent it",
    safe_columns=safe(
        "key db user host microseconds calls call_microseconds lock_microseconds rows_examined rows_sent"
        " rows_affected no_index disk_temp_tables errors"
    ),
    statement_columns=safe("text"),
)
SURGES = Source(
    "slow_log_surges",
    (),
    about="The statements that take far more of a slow log's time than they did",
    safe_columns=safe(
        "group key db account start started_by end seconds calls latency lock_time rows_examined"
        " earlier_seconds earlier_calls earlier_latency earlier_rows_examined earlier_surges earlier_quickest"
    ),
    statement_columns=safe("text"),
)
SOURCES = (CALLS, SURGES)
