"""Sessions, their transactions and their statements."""

from mysqltop.capabilities import is_mariadb, is_mysql_8_or_later, records_statements
from mysqltop.parsing.lock_terms import waited_lock
from mysqltop.readings import Frame, columns
from mysqltop.sources.memo import once_per_answer
from mysqltop.sources.session_signals import (
    LONG_RUNNING_SECONDS,
    knows_threads,
    long_running,
    present,
    threads_of,
    transactions_are_affordable,
    transactions_unread,
    waited_kinds,
)
from mysqltop.sources.source import (
    PERFORMANCE_SCHEMA,
    PROCESS,
    Argument,
    Query,
    Source,
    has_performance_schema,
    safe,
)
from mysqltop.sources.tmpdir import avoids_tmpdir

CANNOT_CONVERT_TEXT = 3854
MAX_EXECUTIONS = 300
_FEW_TIMERS = 20
_SURPRISING_AGE = 300


@once_per_answer("sessions", "transactions", "metadata_locks", "open_tables")
def _holders(frame: Frame) -> list[int]:
    """The sessions that hold locks, and then those that hold only a transaction."""
    held = set(columns(frame, "metadata_locks", "thread_id")) | set(
        columns(frame, "open_tables", "thread_id")
    )
    holders = [
        session
        for session, thread, state in (columns(frame, "sessions", "id", "thread_id", "state") if held else ())
        if thread in held and not waited_lock(state)
    ]
    transactions = sorted(
        (not locked, started or 0, session)
        for session, started, locked, requested, lone_read in columns(
            frame, "transactions", "session", "started", "rows_locked", "requested_lock", "autocommit_read"
        )
        if session and not requested and not lone_read
    )
    return holders[: MAX_EXECUTIONS // 2] + [session for _, _, session in transactions]


def _sessions_of_interest(frame: Frame) -> list[int]:
    """The sessions whose statements someone will ask about, those that hold locks first."""
    running = [session for session, _ in long_running(frame)]
    return list(dict.fromkeys(running + _holders(frame)))[:MAX_EXECUTIONS]


def _threads_of_interest(frame: Frame) -> dict[str, Argument]:
    # Without innodb_trx there is no telling who holds a transaction, so the longest idle are asked about.
    if transactions_unread(frame):
        idle = sorted(
            (since or 0, thread)
            for since, thread, command in columns(frame, "sessions", "since", "thread_id", "command")
            if command == "Sleep"
        )
        running = threads_of(frame, [session for session, _ in long_running(frame)])
        return {"threads": running + [thread for _, thread in idle[:MAX_EXECUTIONS]]}
    return {"threads": threads_of(frame, _sessions_of_interest(frame))}


@once_per_answer("sessions", "transactions", "metadata_locks", "open_tables")
def _doubtful_ages(frame: Frame) -> list[int]:
    """The sessions whose age matters, and may have been falsified by SET TIMESTAMP."""
    now, holding = present(frame), set(_holders(frame)[:MAX_EXECUTIONS])
    ages = {
        session: age
        for session, since, statement, name in columns(frame, "sessions", "id", "since", "info", "name")
        if (statement or session in holding)
        and since
        and not name
        and (age := abs(now - since)) >= LONG_RUNNING_SECONDS
    }
    oldest = sorted(ages, key=ages.__getitem__, reverse=True)[:MAX_EXECUTIONS]
    # Hundreds of timers are costly to read, so of the statements that look ordinary only the oldest are.
    return oldest[:_FEW_TIMERS] + [each for each in oldest[_FEW_TIMERS:] if ages[each] >= _SURPRISING_AGE]


def _timed_threads(frame: Frame) -> dict[str, Argument]:
    """Choose the threads whose statement timers to read.

    Ours are among them, since the timer of the statement that asks tells the present.
    """
    ours = [id for id, text in columns(frame, "sessions", "id", "info") if text == _THREADS]
    doubtful = _doubtful_ages(frame)
    # Each thread is a pass over all of them. A lone read's transaction is as old as its statement.
    lasting = {
        id for id, lone_read in columns(frame, "transactions", "session", "autocommit_read") if not lone_read
    }
    return {
        "statement": threads_of(frame, [*dict.fromkeys([*frame.tick.own_sessions, *ours]), *doubtful]),
        "transaction": threads_of(
            frame, [id for id in doubtful if id in lasting or transactions_unread(frame)]
        ),
    }


def _threads_are_complete(frame: Frame) -> bool:
    return has_performance_schema(frame) and not frame.status("Performance_schema_thread_instances_lost")


def _processlist_is_readable(frame: Frame) -> bool:
    """Tell whether information_schema.processlist still works.

    On MySQL 9 one emoji in anybody's statement fails it. After that, SHOW is used for good.
    """
    failure, reading = frame.failures.get("sessions"), frame.latest.get("sessions")
    if is_mariadb(frame):
        return False
    return not (failure and failure.code == CANNOT_CONVERT_TEXT) and not (reading and reading.query == "show")


def _longest_select(frame: Frame) -> int:
    selects = (s for s, text in long_running(frame) if text.lstrip("( \n")[:4].upper() in ("SELE", "WITH"))
    return next(selects, 0)


def _someone_is_blocked(frame: Frame) -> bool:
    return bool(frame.status("Innodb_row_lock_current_waits") or waited_kinds(frame))


# `since` rather than the time that has passed: an idle session's row then stays the same from tick to tick.
# Comparing names by their collation would be a fifth of the statement's time.
_THREADS = (
    "SELECT processlist_id AS id, processlist_user AS user, processlist_host AS host, processlist_db AS db, "
    "processlist_command AS command, processlist_state AS state, "
    "UNIX_TIMESTAMP() - processlist_time AS since, LEFT(processlist_info, 1024) AS info, thread_id, "
    "NULLIF(CAST(name AS BINARY), 'thread/sql/one_connection') AS name "
    "FROM performance_schema.threads WHERE processlist_id IS NOT NULL"
)
_PROCESSLIST = (
    "SELECT id, user, host, db, command, state, {since} AS since, LEFT(info, 1024) AS info{more} "
    "FROM information_schema.processlist"
)
_MARIADB_SINCE = "CAST(FLOOR(UNIX_TIMESTAMP(NOW(6)) - time_ms / 1000) AS SIGNED)"
# InnoDB gives its times in the system's time zone, whatever the session's is.
_TRANSACTIONS = (
    "SELECT trx_id AS id, trx_mysql_thread_id AS session, "
    "UNIX_TIMESTAMP(CONVERT_TZ(trx_started, 'SYSTEM', '+00:00')) AS started, trx_state AS state, "
    "trx_rows_locked AS rows_locked, trx_rows_modified AS rows_modified, trx_tables_locked AS tables_locked, "
    "trx_isolation_level AS isolation, trx_autocommit_non_locking AS autocommit_read, "
    "UNIX_TIMESTAMP(CONVERT_TZ(trx_wait_started, 'SYSTEM', '+00:00')) AS wait_started, "
    "trx_requested_lock_id AS requested_lock FROM information_schema.innodb_trx "
    "WHERE NOT trx_autocommit_non_locking OR trx_started < CONVERT_TZ(NOW(), '+00:00', 'SYSTEM')"
)
_EXECUTIONS = (
    "SELECT thread_id, event_id, end_event_id IS NULL AS running, LEFT(sql_text, 1024) AS text, digest, "
    "rows_examined, rows_sent, no_index_used, select_full_join AS full_joins, "
    "created_tmp_disk_tables AS disk_temp_tables "
    "FROM performance_schema.events_statements_current WHERE thread_id IN ({threads})"
)
_TIMERS = " UNION ALL ".join(
    f"SELECT '{kind}' AS kind, thread_id, end_event_id IS NULL AS running, timer_start, timer_end "
    f"FROM performance_schema.events_{kind}s_current WHERE thread_id IN ({{{kind}}}) AND timer_end > 0"
    for kind in ("statement", "transaction")
)
# A statement's rows_examined stays 0 until it ends, but its session's handler counters move.
_ROWS_READ = (
    "SELECT thread_id, CAST(SUM(variable_value) AS UNSIGNED) AS rows_read "
    "FROM performance_schema.status_by_thread WHERE thread_id IN ({threads}) AND variable_name IN "
    "('Handler_read_rnd_next', 'Handler_read_next', 'Handler_read_prev', 'Handler_read_key') "
    "GROUP BY thread_id"
)
_PROGRAMS = (
    "SELECT processlist_id AS id, attr_value AS program FROM performance_schema.session_connect_attrs "
    "WHERE attr_name = 'program_name' LIMIT 5000"
)


SOURCES = (
    Source(
        "sessions",
        (
            Query(_THREADS, "threads", (PERFORMANCE_SCHEMA,), _threads_are_complete),
            Query(
                _PROCESSLIST.format(since=_MARIADB_SINCE, more=", query_id"),
                "mariadb",
                (PROCESS,),
                lambda frame: is_mariadb(frame) and not avoids_tmpdir(frame),
            ),
            Query(
                _PROCESSLIST.format(since="UNIX_TIMESTAMP() - time", more=""),
                "processlist",
                (PROCESS,),
                _processlist_is_readable,
            ),
            Query("SHOW PROCESSLIST", "show", (PROCESS,)),
        ),
        about="Sessions",
        blocks_on=None,
        order=10,
        safe_columns=safe("id user host db command state since time thread_id name query_id"),
        statement_columns=safe("info"),
    ),
    Source(
        "transactions",
        (Query(_TRANSACTIONS, grants=(PROCESS,)),),
        about="InnoDB transactions",
        # InnoDB refreshes this table only after 0.1 s in which nobody has read it.
        every=0.4,
        when=transactions_are_affordable,
        blocks_on="innodb",
        order=21,
        safe_columns=safe(
            "id session started state rows_locked rows_modified tables_locked isolation autocommit_read "
            "wait_started requested_lock"
        ),
    ),
    Source(
        "executions",
        (Query(_EXECUTIONS, grants=(PERFORMANCE_SCHEMA,), arguments=_threads_of_interest),),
        about="The running or last statement of sessions that hold a transaction or a lock",
        when=lambda frame: (
            knows_threads(frame)
            and records_statements(frame)
            and (transactions_unread(frame) or bool(_sessions_of_interest(frame)))
        ),
        order=28,
        safe_columns=safe(
            "thread_id event_id running digest rows_examined rows_sent no_index_used full_joins "
            "disk_temp_tables"
        ),
        statement_columns=safe("text"),
    ),
    Source(
        "true_ages",
        (
            Query("SHOW PROCESSLIST", "show", (PROCESS,), is_mariadb),
            Query(_TIMERS, "timers", (PERFORMANCE_SCHEMA,), lambda f: not is_mariadb(f), _timed_threads),
        ),
        about="The true age of statements that seem old, which SET TIMESTAMP falsifies",
        when=lambda frame: (
            knows_threads(frame)
            and (is_mariadb(frame) or records_statements(frame))
            and bool(_doubtful_ages(frame))
        ),
        order=29,
        safe_columns=safe("id time kind thread_id running timer_start timer_end"),
        statement_columns=safe("info"),
    ),
    Source(
        "rows_read",
        (
            Query(
                _ROWS_READ,
                grants=(PERFORMANCE_SCHEMA,),
                arguments=lambda frame: {"threads": threads_of(frame, [s for s, _ in long_running(frame)])},
            ),
        ),
        about="Rows that long statements have read so far",
        every=3,
        when=lambda frame: (
            knows_threads(frame)
            and bool(long_running(frame))
            # Before MySQL 8 the table has no index, so every session's counters are gathered.
            and (is_mysql_8_or_later(frame) or (frame.status("Threads_connected") or 0) <= 300)
        ),
        order=70,
        safe_columns=safe("thread_id rows_read"),
    ),
    Source(
        "longest_plan",
        (
            Query(
                # It waits for the other session to answer, and only this limit shortens that wait.
                "SET STATEMENT max_statement_time = 0.1 FOR SHOW EXPLAIN FOR {session}",
                grants=(PROCESS,),
                arguments=lambda frame: {"session": _longest_select(frame)},
            ),
        ),
        about="The plan of the longest SELECT on MariaDB, which reports nothing else about it",
        when=lambda frame: is_mariadb(frame) and bool(_longest_select(frame)),
        order=71,
        safe_columns=safe("id select_type table type key rows"),
    ),
    Source(
        "sending",
        (
            Query(
                "SELECT id, state FROM information_schema.processlist"
                " WHERE state IN ('Sending to client', 'Writing to net')",
                grants=(PROCESS,),
            ),
        ),
        about="Sessions that wait for their client to read, which performance_schema.threads does not tell",
        when=lambda frame: (
            knows_threads(frame)
            and _someone_is_blocked(frame)
            and bool(long_running(frame))
            and (frame.status("Threads_connected") or 0) <= 2000
        ),
        order=72,
        safe_columns=safe("id state"),
    ),
    Source(
        "ports",
        (
            Query("SELECT id, host FROM performance_schema.processlist", "mysql", (PERFORMANCE_SCHEMA,)),
            Query("SELECT id, host FROM information_schema.processlist", "processlist", (PROCESS,)),
        ),
        about="Clients' ports, which performance_schema.threads lacks",
        every=30,
        when=knows_threads,
        trigger=lambda frame: (frame.age("ports") or 0) >= 5 and _someone_is_blocked(frame),
        order=72,
        safe_columns=safe("id host"),
    ),
    Source(
        "programs",
        (Query(_PROGRAMS, grants=(PERFORMANCE_SCHEMA,)),),
        about="The sessions' client programs",
        every=120,
        when=knows_threads,
        trigger=lambda frame: bool(frame.rate("Connections")),
        min_interval=4,
        order=58,
        safe_columns=safe("id program"),
    ),
)
