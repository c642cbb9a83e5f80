"""Where the work goes: by table, by wait event and by account, and how far DDL has come.

The summaries are worked out anew for each reader, at a cost that grows with the server's tables and
threads. So each is read only as often as its last cost allows, and not at all where that would be large.
"""

from collections.abc import Callable

from mysqltop.capabilities import MAX_ROWS, MAX_TABLES, has_few_tables, is_mariadb
from mysqltop.parsing.ddl import is_ddl
from mysqltop.readings import Frame, columns
from mysqltop.sources.session_signals import knows_threads
from mysqltop.sources.source import PERFORMANCE_SCHEMA, PROCESS, Query, Source, has_performance_schema, safe

SERVER_SHARE = 0.000_1
"""Of the server's time, for each summary: a tenth of a millisecond a second."""

_GRANTS = (PERFORMANCE_SCHEMA,)


def cost_allows(frame: Frame, source: str, at_least: float) -> bool:
    reading, round_trip = frame.latest.get(source), frame.latest.get("identity")
    if reading is None or source in frame.failures:
        return False
    cost = reading.took - (round_trip.took if round_trip else 0)
    return (frame.age(source) or 0) >= max(at_least, cost / SERVER_SHARE)


def _summary(
    name: str, about: str, every: float, affordable: Callable[[Frame], bool], names: str, *queries: Query
) -> Source:
    def due(frame: Frame) -> bool:
        latest, previous = frame.latest.get(name), frame.previous.get(name)
        if latest is None or previous is None or latest.query != previous.query:
            return (frame.age(name) or 0) >= 2.5 and name not in frame.failures
        return cost_allows(frame, name, every)

    return Source(
        name,
        queries,
        about=about,
        every=600,
        when=lambda frame: has_performance_schema(frame) and affordable(frame),
        trigger=due,
        order=88,
        safe_columns=safe(names),
    )


def _ddl_sessions(frame: Frame) -> list[int]:
    return [
        id for id, statement in columns(frame, "sessions", "id", "info") if statement and is_ddl(statement)
    ]


def _enabled(label: str, pattern: str) -> str:
    return (
        f"SELECT '{label}', COUNT(*) FROM performance_schema.setup_instruments"
        f" WHERE name LIKE '{pattern}' AND enabled = 'YES'"
    )


_MILLISECONDS = "DIV 1000000000"
_WAITS = (
    "SELECT event_name AS name, count_star AS waits, sum_timer_wait DIV 1000000 AS microseconds"
    " FROM performance_schema.events_waits_summary_global_by_event_name WHERE count_star > 0 AND"
)

INSTRUMENTS = (
    Source(
        "instruments",
        (
            Query(
                "SELECT name, enabled = 'YES' AS value FROM performance_schema.setup_consumers"
                " WHERE name = 'events_stages_current'"
                f" UNION ALL {_enabled('latches', 'wait/synch/%')}"
                f" UNION ALL {_enabled('stages', 'stage/innodb/alter table%')}"
                f" UNION ALL {_enabled('table io', 'wait/io/table/%')}"
                " UNION ALL SELECT 'files', COUNT(*) FROM"
                f" (SELECT 1 FROM performance_schema.file_instances LIMIT {MAX_TABLES + 1}) f",
                grants=_GRANTS,
            ),
        ),
        about="Which instruments are on, and whether there are many tables",
        every=300,
        when=has_performance_schema,
        order=86,
        safe_columns=safe("name value"),
    ),
)

ACCOUNTS = (
    Source(
        "accounts",
        (
            Query(
                "SELECT user, host, total_connections AS connects FROM performance_schema.accounts"
                " WHERE user IS NOT NULL ORDER BY total_connections DESC LIMIT 1000",
                grants=_GRANTS,
            ),
        ),
        about="Connections made, by account",
        every=10,
        when=has_performance_schema,
        order=87,
        safe_columns=safe("user host connects"),
    ),
)

TABLE_IO = (
    _summary(
        "table_io",
        "Rows read and written, by table",
        15,
        has_few_tables,
        "db name fetched inserted updated deleted milliseconds",
        Query(
            "SELECT object_schema AS db, object_name AS name, count_fetch AS fetched,"
            " count_insert AS inserted, count_update AS updated, count_delete AS deleted,"
            f" sum_timer_wait {_MILLISECONDS} AS milliseconds"
            " FROM performance_schema.table_io_waits_summary_by_table"
            " WHERE count_star > 0 AND object_schema NOT IN ('mysql', 'performance_schema')"
            f" ORDER BY sum_timer_wait DESC LIMIT {MAX_ROWS}",
            grants=_GRANTS,
        ),
    ),
)

WAIT_EVENTS = (
    _summary(
        "wait_events",
        "Time by wait event",
        15,
        has_few_tables,
        "name waits microseconds",
        Query(
            # A condition is what an idle thread sleeps on.
            f"{_WAITS} event_name <> 'idle' AND event_name NOT LIKE 'wait/synch/cond/%'"
            f" ORDER BY sum_timer_wait DESC LIMIT {MAX_ROWS}",
            "all",
            _GRANTS,
            lambda frame: bool(frame.value("instruments", "latches")),
        ),
        # MySQL 8 finds these by their key, a hundred times faster. Files have a source of their own.
        Query(
            f"{_WAITS} event_name IN"
            " ('wait/io/table/sql/handler', 'wait/lock/table/sql/handler', 'wait/lock/metadata/sql/mdl')",
            "tables",
            _GRANTS,
        ),
    ),
)

DDL = (
    Source(
        "ddl_stages",
        (
            Query(
                "SELECT t.processlist_id AS id, s.event_name AS stage, s.work_completed AS done,"
                " s.work_estimated AS total FROM performance_schema.events_stages_current s"
                " JOIN performance_schema.threads t ON t.thread_id = s.thread_id"
                " WHERE s.end_event_id IS NULL AND t.processlist_id IN ({sessions})",
                grants=_GRANTS,
                arguments=lambda frame: {"sessions": _ddl_sessions(frame)},
            ),
        ),
        about="The progress of DDL",
        every=2,
        when=lambda frame: (
            bool(frame.value("instruments", "events_stages_current"))
            and knows_threads(frame)
            and bool(_ddl_sessions(frame))
        ),
        order=89,
        safe_columns=safe("id stage done total"),
    ),
    Source(
        "ddl_progress",
        (
            Query(
                "SELECT id, stage, max_stage, progress FROM information_schema.processlist"
                " WHERE id IN ({sessions}) AND max_stage > 0",
                grants=(PROCESS,),
                arguments=lambda frame: {"sessions": _ddl_sessions(frame)},
            ),
        ),
        about="The progress of DDL that copies a table, on MariaDB",
        every=2,
        when=lambda frame: is_mariadb(frame) and bool(_ddl_sessions(frame)),
        order=89,
        safe_columns=safe("id stage max_stage progress"),
    ),
)
