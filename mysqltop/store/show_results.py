"""Results that a client printed, as the readings that our own sources would have given."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from zlib import crc32

from mysqltop.readings import Reading, Row, Value
from mysqltop.store.client_output import PAIR, Record

SEEN_ONLY_WITH_ROWS = frozenset({"transactions", "row_lock_waits", "row_locks", "metadata_locks"})
"""The client prints nothing for an empty result, so a round without one of these has none."""
_LOWER_CASE_COUNTERS = {"wsrep_local_state", "wsrep_cluster_size", "rocksdb_rows_read"}
_LISTS_SESSIONS = re.compile(r"\s*+(?:show|select)\b.{0,500}?\bprocesslist\b", re.IGNORECASE | re.DOTALL)
_COLLECTS = re.compile(
    r"\s*+(?:show\b|select\b.{0,2000}?\b(?:information|performance)_schema\b)", re.IGNORECASE | re.DOTALL
)


def as_utc(local: str | None) -> float | None:
    try:
        return datetime.fromisoformat(local or "").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def pairs_reading(pairs: Sequence[Row], time: float) -> Reading:
    """Status counters or variables, whichever these are: only counters begin with a capital."""
    names = [str(name) for name, _ in pairs]
    if all(name.isupper() for name in names):  # As information_schema spells them.
        is_status = not {"UPTIME", "QUESTIONS", "THREADS_RUNNING"}.isdisjoint(names)
        names = [name.capitalize() if is_status and name[:5] != "WSREP" else name.lower() for name in names]
    counters = sum(name[0].isupper() for name in names)
    is_status = counters > len(names) / 4 or not _LOWER_CASE_COUNTERS.isdisjoint(names)
    rows = [(name, value) for name, (_, value) in zip(names, pairs, strict=True)]
    return Reading("status" if is_status else "variables", time, time, PAIR, rows)


def _not_the_collector(rows: Sequence[Record]) -> list[Record]:
    """The sessions, without the one that listed them and those that its account had just sent to SHOW."""
    brief = [row for row in rows if row.get("time") in ("0", "1")]
    users = {row.get("user") for row in brief if _LISTS_SESSIONS.match(row.get("info") or "")}
    own = {
        row.get("id") for row in brief if row.get("user") in users and _COLLECTS.match(row.get("info") or "")
    }
    return [row for row in rows if _integer(row.get("id")) and row.get("id") not in own]


def table_readings(results: Sequence[list[Record]], time: float, zone: float) -> Iterator[Reading]:
    """The results that we have a source for. `zone` is how far the times in them are ahead of UTC."""

    def reading(source: str, query: str, records: Sequence[Mapping[str, Value]]) -> Reading:
        columns = tuple(records[0] if records else _session({}, 0))
        rows: list[Row] = [tuple(map(record.get, columns)) for record in records]
        return Reading(source, time, time, columns, rows, query=query)

    for result in results:
        columns = result[0].keys()
        if {"id", "command", "time"} <= columns:
            yield reading(
                "sessions", "processlist", [_session(row, time) for row in _not_the_collector(result)]
            )
        elif "trx_mysql_thread_id" in columns:
            yield reading("transactions", "", [_transaction(row, zone) for row in result])
        elif "requesting_trx_id" in columns:
            yield reading("row_lock_waits", "all", [_renamed(row, _WAITS) for row in result])
        elif "lock_trx_id" in columns:
            yield reading("row_locks", "involved", [_renamed(row, _LOCKS) for row in result])
        elif {"processlist_id", "lock_status", "lock_duration"} <= columns:
            if any(row.get("lock_status") == "PENDING" for row in result):
                yield reading("metadata_locks", "instrument", [_metadata_lock(row) for row in result])
        elif "slave_io_running" in columns or "replica_io_running" in columns:
            yield reading("replica_status", "slave" if "slave_io_running" in columns else "replica", result)


_WAITS = {"waiter": "requesting_trx_id", "lock_id": "requested_lock_id", "blocker": "blocking_trx_id"}
_LOCKS = {
    "trx": "lock_trx_id",
    "lock_id": "lock_id",
    "mode": "lock_mode",
    "object": "lock_table",
    "index_name": "lock_index",
    "data": "lock_data",
}


def _renamed(row: Record, names: Mapping[str, str]) -> dict[str, Value]:
    return {ours: row.get(theirs) for ours, theirs in names.items()}


def _integer(text: str | None) -> int | None:
    return int(text) if text and len(text) < 19 and text.isascii() and text.isdigit() else None


def _session(row: Record, time: float) -> dict[str, Value]:
    """A process list row as ours. Its id stands in for performance_schema's, also in its metadata locks."""
    id, statement = _integer(row.get("id")), row.get("info")
    return {
        "id": id,
        **{name: row.get(name) for name in ("user", "host", "db", "command", "state")},
        "since": int(time) - (_integer(row.get("time")) or 0),
        "info": statement and statement[:1024],
        "thread_id": id,
    }


def _transaction(row: Record, zone: float) -> dict[str, Value]:
    def unix(column: str) -> int | None:
        local = as_utc(row.get(column))
        return None if local is None else int(local - zone)

    return {
        "id": row.get("trx_id"),
        "session": _integer(row.get("trx_mysql_thread_id")),
        "started": unix("trx_started"),
        "state": row.get("trx_state"),
        **{
            name: _integer(row.get(f"trx_{name}"))
            for name in ("rows_locked", "rows_modified", "tables_locked")
        },
        "isolation": row.get("trx_isolation_level"),
        "autocommit_read": _integer(row.get("trx_autocommit_non_locking")),
        "wait_started": unix("trx_wait_started"),
        "requested_lock": row.get("trx_requested_lock_id"),
    }


def _metadata_lock(row: Record) -> dict[str, Value]:
    kind, db, name = row.get("object_type"), row.get("object_schema"), row.get("object_name")
    label = ".".join(filter(None, (db, name))) if kind in ("USER LEVEL LOCK", "LOCKING SERVICE") else None
    return {
        "type": kind,
        "db": None if label else db,
        "name": str(crc32(label.encode(errors="replace"))) if label else name,
        "mode": row.get("lock_type"),
        "pending": int(row.get("lock_status") == "PENDING"),
        "thread_id": _integer(row.get("processlist_id")),
        "duration": row.get("lock_duration"),
        "label": label,
    }
