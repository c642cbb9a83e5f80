"""InnoDB's lock waits: read only while a session waits, and then only as much as is affordable."""

from collections import Counter

from mysqltop.capabilities import is_mariadb, is_mysql_8_or_later
from mysqltop.parsing.lock_terms import locked_place
from mysqltop.readings import Frame, columns
from mysqltop.sources.session_signals import threads_of, transactions_unread
from mysqltop.sources.source import (
    PERFORMANCE_SCHEMA,
    PROCESS,
    Argument,
    Query,
    Source,
    safe,
)

MAX_PAIRS = 1500
MAX_ROW_LOCKS = 5000
MAX_QUEUES = 20


def _queues(frame: Frame) -> Counter[str]:
    """How many wait at each place."""
    return Counter(map(locked_place, filter(None, columns(frame, "transactions", "requested_lock"))))


def _row_waits_exist(frame: Frame) -> bool:
    if transactions_unread(frame):
        return is_mysql_8_or_later(frame) and bool(frame.status("Innodb_row_lock_current_waits"))
    return any(columns(frame, "transactions", "requested_lock"))


def _pairs_are_few(frame: Frame) -> bool:
    """Tell whether the lock wait tables are small enough to read.

    The wait tables pair each waiter with all those ahead of it: half a million rows for 1,000.
    """
    unread = transactions_unread(frame)
    sizes = [frame.status("Innodb_row_lock_current_waits") or 0] if unread else list(_queues(frame).values())
    return sum(size * (size - 1) for size in sizes) <= 2 * MAX_PAIRS


def _queue_heads(frame: Frame, most_locks: float = float("inf")) -> list[int]:
    """The session that has waited longest in each of the longest queues."""
    waiting = sorted(
        (since or 0, session, locked_place(lock))
        for lock, since, session, locks in columns(
            frame, "transactions", "requested_lock", "wait_started", "session", "rows_locked"
        )
        if lock and (locks or 0) <= most_locks
    )
    heads = {place: session for _, session, place in reversed(waiting)}
    return [heads[place] for place, _ in _queues(frame).most_common(MAX_QUEUES) if place in heads]


def _head_threads(frame: Frame) -> dict[str, Argument]:
    if not transactions_unread(frame):
        return {"threads": threads_of(frame, _queue_heads(frame))}
    running = columns(frame, "sessions", "since", "thread_id", "info", "state")
    oldest = sorted(
        (since or 0, thread) for since, thread, info, state in running if info and state != "User sleep"
    )
    return {"threads": [thread for _, thread in oldest[:MAX_QUEUES]]}


def _small_head_transactions(frame: Frame) -> dict[str, Argument]:
    heads = set(_queue_heads(frame, MAX_ROW_LOCKS / MAX_QUEUES))
    return {
        "transactions": [int(i) for i, s in columns(frame, "transactions", "id", "session") if s in heads]
    }


def _row_locks_are_few(frame: Frame) -> bool:
    """Tell whether data_locks is small enough to read.

    All of data_locks takes seconds with a million locks, and stalls every writer meanwhile.
    """
    return is_mysql_8_or_later(frame) and (
        sum(filter(None, columns(frame, "transactions", "rows_locked"))) <= MAX_ROW_LOCKS
    )


def _xa_is_in_use(frame: Frame) -> bool:
    return bool(frame.status("Com_xa_prepare")) or 0 in columns(frame, "transactions", "session")


_PAIRS = (
    "SELECT requesting_engine_transaction_id AS waiter, requesting_engine_lock_id AS lock_id, "
    "blocking_engine_transaction_id AS blocker FROM performance_schema.data_lock_waits"
)
_OLD_PAIRS = (
    "SELECT requesting_trx_id AS waiter, requested_lock_id AS lock_id, blocking_trx_id AS blocker "
    "FROM information_schema.innodb_lock_waits"
)
_DATA_LOCKS = (
    "SELECT engine_transaction_id AS trx, engine_lock_id AS lock_id, lock_mode AS mode, "
    "CONCAT(object_schema, '.', object_name) AS object, index_name, LEFT(lock_data, 200) AS data "
    "FROM performance_schema.data_locks WHERE lock_status = 'WAITING'"
)
_INNODB_LOCKS = (
    "SELECT lock_trx_id AS trx, lock_id, lock_mode AS mode, lock_table AS object, lock_index AS index_name, "
    "LEFT(lock_data, 200) AS data FROM information_schema.innodb_locks"
)
_PS = (PERFORMANCE_SCHEMA,)

SOURCES = (
    Source(
        "row_lock_waits",
        (
            Query(_PAIRS, "all", _PS, lambda frame: is_mysql_8_or_later(frame) and _pairs_are_few(frame)),
            Query(
                _PAIRS + " WHERE requesting_thread_id IN ({threads})",
                "heads",
                _PS,
                is_mysql_8_or_later,
                _head_threads,
            ),
            Query(_OLD_PAIRS, "all", (PROCESS,), lambda f: not is_mysql_8_or_later(f) and _pairs_are_few(f)),
        ),
        about="Which transaction waits for which",
        # In step with `transactions`: before MySQL 8 they share a cache, which every read keeps stale.
        every=0.4,
        when=_row_waits_exist,
        blocks_on="innodb",
        order=22,
        safe_columns=safe("waiter lock_id blocker"),
    ),
    Source(
        "row_locks",
        (
            Query(_DATA_LOCKS, "waiting", _PS, _row_locks_are_few),
            Query(
                _DATA_LOCKS + " AND engine_transaction_id IN ({transactions})",
                "heads",
                _PS,
                is_mysql_8_or_later,
                _small_head_transactions,
            ),
            Query(_INNODB_LOCKS, "involved", (PROCESS,), lambda frame: not is_mysql_8_or_later(frame)),
        ),
        about="The table, index and row of each row lock wait",
        every=0.4,
        when=lambda frame: not transactions_unread(frame) and _row_waits_exist(frame),
        blocks_on="innodb",
        order=23,
        safe_columns=safe("trx lock_id mode object index_name"),
    ),
    Source(
        "prepared",
        (
            Query("XA RECOVER FORMAT='SQL'", "sql", applies=is_mariadb),
            Query("XA RECOVER CONVERT XID", "hex", ("XA_RECOVER_ADMIN ON *.*",), lambda f: not is_mariadb(f)),
        ),
        about="Prepared XA transactions",
        every=2,
        when=_xa_is_in_use,
        trigger=lambda frame: 0 in columns(frame, "transactions", "session") or _row_waits_exist(frame),
        blocks_on="innodb",
        order=29,
        safe_columns=safe("formatid gtrid_length bqual_length"),
    ),
)
