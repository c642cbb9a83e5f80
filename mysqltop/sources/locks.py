"""Locks above InnoDB: metadata, flush, global and user-level. They are read only while a session waits."""

from mysqltop.capabilities import is_mariadb, is_mysql_8_or_later, records_statements
from mysqltop.parsing.lock_terms import MDL_INSTRUMENT, user_lock_name, waited_lock
from mysqltop.readings import Frame, columns
from mysqltop.sources.session_signals import knows_threads, threads_of, waited_kinds
from mysqltop.sources.source import (
    PERFORMANCE_SCHEMA,
    PROCESS,
    Argument,
    Query,
    Source,
    has_performance_schema,
    safe,
)

USER_LOCK_SLOTS = 4


def _holders_are_recorded(frame: Frame) -> bool:
    """Tell whether holders are on record: not for locks taken before the instrument was turned on."""
    rows = list(columns(frame, "metadata_locks", "type", "db", "name", "pending"))
    wanted = {row[:3] for row in rows if row[3]}
    return bool(wanted) and wanted <= {row[:3] for row in rows if not row[3]}


def _holder_must_be_inferred(frame: Frame) -> bool:
    kinds = waited_kinds(frame) - {"user"}
    return (
        bool(kinds)
        and knows_threads(frame)
        and not (is_mysql_8_or_later(frame) and _holders_are_recorded(frame))
    )


def _suspect_threads(frame: Frame) -> dict[str, Argument]:
    oldest = sorted((s or 0, session) for s, session in columns(frame, "transactions", "started", "session"))
    idle = sorted(
        (s or 0, session)
        for s, session, info in columns(frame, "sessions", "since", "id", "info")
        if not info
    )
    return {"threads": threads_of(frame, [session for _, session in oldest[:100] + idle[:50]])}


def _wanted_user_locks(frame: Frame) -> dict[str, int]:
    """One waiting session for each name."""
    return {
        name: session
        for session, state, statement in columns(frame, "sessions", "id", "state", "info")
        if waited_lock(state) == "user" and (name := user_lock_name(statement))
    }


def _user_lock_slots(frame: Frame) -> dict[str, Argument]:
    wanted = list(_wanted_user_locks(frame).items())
    slots: dict[str, Argument] = {}
    for slot in range(USER_LOCK_SLOTS):
        slots[f"name{slot}"], slots[f"waiter{slot}"] = wanted[slot % len(wanted)]
    return slots


def _lock_was_taken(frame: Frame) -> bool:
    return any(frame.rate(counter) for counter in ("Com_flush", "Com_lock_tables", "Com_backup"))


def _since_last_status(frame: Frame) -> dict[str, Argument]:
    seconds = frame.latest["status"].clock - frame.previous["status"].clock + (frame.age("status") or 0)
    return {"milliseconds": int(seconds * 1000) + 300}


# The name of a user-level lock is a literal: a checksum stands for it, so that redaction can drop `label`.
_USER_LEVEL = "object_type IN ('USER LEVEL LOCK', 'LOCKING SERVICE')"
_METADATA_LOCKS = (
    f"SELECT object_type AS type, IF({_USER_LEVEL}, NULL, object_schema) AS db, "
    f"IF({_USER_LEVEL}, CRC32(CONCAT_WS('.', object_schema, object_name)), object_name) AS name, "
    "lock_type AS mode, lock_status = 'PENDING' AS pending, owner_thread_id AS thread_id, "
    "lock_duration AS duration, "
    f"IF({_USER_LEVEL}, CONCAT_WS('.', object_schema, object_name), NULL) AS label "
    "FROM performance_schema.metadata_locks WHERE lock_status IN ('GRANTED', 'PENDING') "
    "AND NOT object_schema <=> 'performance_schema' LIMIT 50000"
)
_PLUGIN_LOCKS = (
    "SELECT thread_id AS session, lock_type AS type, table_schema AS db, table_name AS name, "
    "lock_mode AS mode FROM information_schema.metadata_lock_info WHERE lock_type <> 'User lock' LIMIT 50000"
)
_OPEN_TABLES = (
    "SELECT DISTINCT owner_thread_id AS thread_id, object_schema AS db, object_name AS name, "
    "external_lock AS mode FROM performance_schema.table_handles WHERE owner_thread_id > 0"
)
_HISTORY = (
    "SELECT thread_id, event_id, current_schema AS db, LEFT(sql_text, 1024) AS text "
    "FROM performance_schema.events_statements_history WHERE NOT errors AND (thread_id IN ({threads}) "
    "OR event_name IN ('statement/sql/flush', 'statement/sql/lock_tables', 'statement/sql/unlock_tables'))"
)
_USER_LOCKS = " UNION ".join(
    f"SELECT {{waiter{slot}}} AS waiter, IS_USED_LOCK({{name{slot}}}) AS holder"
    for slot in range(USER_LOCK_SLOTS)
)
_INSTRUMENTS = (
    f"SELECT name, enabled FROM performance_schema.setup_instruments WHERE name = '{MDL_INSTRUMENT}' "
    "UNION ALL SELECT name, enabled FROM performance_schema.setup_consumers "
    "WHERE name IN ('events_statements_current', 'global_instrumentation', 'thread_instrumentation', "
    "'statements_digest') "
    "UNION ALL SELECT 'statement instruments', IF(COUNT(*), 'NO', 'YES') "
    "FROM performance_schema.setup_instruments WHERE 'NO' IN (enabled, timed) "
    "AND (name LIKE 'statement/sql/%' OR name LIKE 'statement/abstract/%') "
    "UNION ALL SELECT 'actors', IF(COUNT(*), 'YES', 'NO') FROM performance_schema.setup_actors "
    "WHERE enabled = 'YES'"
)
_PLUGIN = (
    "SELECT 'metadata_lock_info' AS name, IF(plugin_status = 'ACTIVE', 'YES', 'NO') AS enabled "
    "FROM information_schema.plugins WHERE plugin_name = 'METADATA_LOCK_INFO'"
)
_JUST_ACTED = (
    "SELECT id, query_id FROM information_schema.processlist "
    "WHERE command = 'Sleep' AND time_ms < {milliseconds}"
)
_PS = (PERFORMANCE_SCHEMA,)

SOURCES = (
    Source(
        "lock_instruments",
        (
            Query(
                f"{_INSTRUMENTS} UNION ALL {_PLUGIN}",
                "all",
                _PS,
                lambda f: is_mariadb(f) and has_performance_schema(f),
            ),
            Query(_PLUGIN, "plugin", applies=is_mariadb),
            Query(_INSTRUMENTS, "all", _PS, has_performance_schema),
        ),
        about="Whether metadata locks and statements are recorded",
        every=60,
        trigger=lambda frame: (frame.age("lock_instruments") or 0) >= 1.5 and bool(waited_kinds(frame)),
        order=24,
        safe_columns=safe("name enabled"),
    ),
    Source(
        "metadata_locks",
        (
            Query(
                _PLUGIN_LOCKS,
                "plugin",
                (PROCESS,),
                lambda f: f.value("lock_instruments", "metadata_lock_info") == "YES",
            ),
            Query(
                _METADATA_LOCKS,
                "instrument",
                _PS,
                lambda f: knows_threads(f) and f.value("lock_instruments", MDL_INSTRUMENT) == "YES",
            ),
        ),
        about="Metadata locks",
        when=lambda frame: bool(waited_kinds(frame)),
        order=26,
        safe_columns=safe("type db name mode pending thread_id session duration"),
    ),
    Source(
        "open_tables",
        (Query(_OPEN_TABLES, grants=_PS),),
        about="Which session has which table open",
        when=lambda frame: (
            knows_threads(frame)
            and (bool(waited_kinds(frame) & {"flush", "table"}) or _holder_must_be_inferred(frame))
        ),
        order=26,
        safe_columns=safe("thread_id db name mode"),
    ),
    Source(
        "statement_history",
        (Query(_HISTORY, grants=_PS, arguments=_suspect_threads),),
        about="Recent statements, from which a lock's holder is inferred",
        every=2,
        when=lambda frame: _holder_must_be_inferred(frame) and records_statements(frame),
        order=27,
        safe_columns=safe("thread_id event_id db"),
        statement_columns=safe("text"),
    ),
    Source(
        "lock_takers",
        (
            Query(_JUST_ACTED, "taken", (PROCESS,), _lock_was_taken, _since_last_status),
            Query("SELECT 0 AS id, 0 AS query_id", "none"),
        ),
        about="Who had just acted when a FLUSH or LOCK TABLES was counted, on MariaDB",
        every=3600,
        when=lambda frame: is_mariadb(frame) and not knows_threads(frame),
        trigger=_lock_was_taken,
        order=24,
        safe_columns=safe("id query_id"),
    ),
    Source(
        "wait_starts",
        (),
        about="When sessions were first seen to wait for a lock",
        blocks_on=None,
        safe_columns=safe("id seen_free seen_waiting"),
    ),
    Source(
        "user_locks",
        (Query(_USER_LOCKS, arguments=_user_lock_slots),),
        about="The holders of user-level locks",
        when=lambda frame: "user" in waited_kinds(frame) and bool(_wanted_user_locks(frame)),
        order=27,
        safe_columns=safe("waiter holder"),
    ),
)
