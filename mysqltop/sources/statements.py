"""Statement digests. Their counters only grow, so the model needs each digest's earlier values too."""

from mysqltop.readings import Frame
from mysqltop.sources.source import PERFORMANCE_SCHEMA, Query, Source, has_performance_schema, safe

TOTALS_EVERY = 120
MAX_DIGESTS = 500
BUSY_THREADS = 8

COUNTERS = (
    "count_star AS calls, sum_timer_wait DIV 1000000 AS microseconds, "
    "sum_rows_examined AS rows_examined, sum_rows_sent AS rows_sent, sum_rows_affected AS rows_affected, "
    "sum_created_tmp_tables AS temp_tables, sum_created_tmp_disk_tables AS disk_temp_tables, "
    "sum_select_full_join AS full_joins, sum_no_index_used AS no_index, sum_errors AS errors, "
    "sum_lock_time DIV 1000000 AS lock_microseconds"
)
"""What all of performance_schema's statement summaries have in common."""
COUNTER_COLUMNS = safe(
    "calls microseconds rows_examined rows_sent rows_affected temp_tables disk_temp_tables "
    "full_joins no_index errors lock_microseconds"
)
_COUNTERS = f"schema_name AS db, digest, {COUNTERS}"
_TEXT = ", UNIX_TIMESTAMP(first_seen) AS first_seen, LEFT(digest_text, 1024) AS text"
_MYSQL_8 = (
    ", LEFT(query_sample_text, 1024) AS sample, "
    "quantile_95 DIV 1000000 AS p95_microseconds, quantile_99 DIV 1000000 AS p99_microseconds"
)
_FROM = " FROM performance_schema.events_statements_summary_by_digest"
# A digest that this leaves out has not run since the last totals, which are then its earlier values.
_RECENT = (
    f" WHERE last_seen >= NOW() - INTERVAL {TOTALS_EVERY + 10} SECOND"
    f" ORDER BY last_seen >= NOW() - INTERVAL 15 SECOND DESC, sum_timer_wait DESC LIMIT {MAX_DIGESTS}"
)
_SAFE = COUNTER_COLUMNS | safe("db digest first_seen p95_microseconds p99_microseconds")


def _load_has_changed(frame: Frame) -> bool:
    """The advisors that read digests need them within seconds, as far as they are cheap to read."""
    reading = frame.latest.get("digests")
    if reading is None or (frame.age("digests") or 0) < max(0.7, reading.took * 50, len(reading.rows) / 100):
        return False
    scanned = (frame.rate("Handler_read_rnd_next") or 0) + (frame.rate("Handler_read_next") or 0)
    piling_up = (frame.status("Threads_running") or 0) >= BUSY_THREADS and scanned > 100_000
    return piling_up or bool(frame.rate("Created_tmp_disk_tables"))


SOURCES = (
    Source(
        "digest_totals",
        (Query(f"SELECT {_COUNTERS}{_FROM}", grants=(PERFORMANCE_SCHEMA,)),),
        about="The counters of every statement digest",
        every=TOTALS_EVERY,
        when=has_performance_schema,
        order=60,
        safe_columns=_SAFE,
    ),
    Source(
        "digests",
        (
            Query(f"SELECT {_COUNTERS}{_TEXT}{_MYSQL_8}{_FROM}{_RECENT}", "sampled", (PERFORMANCE_SCHEMA,)),
            Query(f"SELECT {_COUNTERS}{_TEXT}{_FROM}{_RECENT}", "plain", (PERFORMANCE_SCHEMA,)),
        ),
        about="Statement digests that have run lately",
        every=5,
        when=has_performance_schema,
        trigger=_load_has_changed,
        order=61,
        safe_columns=_SAFE,
        statement_columns=safe("text sample"),
    ),
)
