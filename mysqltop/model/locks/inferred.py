"""Waits that show only as a session's state: 5.7's and MariaDB's metadata locks, and every table flush."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from mysqltop.capabilities import is_mariadb
from mysqltop.model.locks.clues import Clues
from mysqltop.model.locks.types import Holders, LockWait
from mysqltop.model.rows import select
from mysqltop.model.sessions import Session, Sessions
from mysqltop.parsing.lock_terms import LockKind, user_lock_name, waited_lock
from mysqltop.parsing.sql_summary import Table, tables_of, verb_of
from mysqltop.readings import Frame

MAX_QUEUES = 20
"""Each costs a pass over all sessions. The holders of further ones stay unknown."""
_EXCLUSIVE = ("ddl", "lock tables", "flush")


def _waits(
    kind: LockKind, queue: Sequence[Session], object: object, holders: Holders[Session]
) -> Iterator[LockWait]:
    for position, waiter in enumerate(queue):
        for holder in holders.found[: 1 if position else None] or (None,):
            yield LockWait(
                kind,
                waiter.id,
                holder.id if holder else None,
                object=str(object) if object else None,
                seconds=waiter.seconds,
                probable=holders.probable,
                suspects=holders.suspects,
            )


def inferred_waits(
    frame: Frame, sessions: Sessions, clues: Clues, waiters: Sequence[Session], known: Mapping[int, Table]
) -> Iterator[LockWait]:
    """Infer the holders of locks that the server does not record.

    `known` has the table that a session waits for, where the server says that but not who holds it.
    """
    by_kind: dict[LockKind | None, list[Session]] = defaultdict(list)
    for waiter in sorted(waiters, key=lambda session: (session.since, session.id)):
        by_kind[waited_lock(waiter.state)].append(waiter)
    yield from _metadata(clues, by_kind["metadata"], known)
    yield from _flush(clues, by_kind["flush"])
    yield from _table_level(clues, by_kind["table"])
    yield from _user(frame, sessions, by_kind["user"])
    # MariaDB calls the global read lock a backup lock, and which of the two it is cannot be told.
    backup: LockKind = "global" if is_mariadb(frame) else "backup"
    yield from _global("global", clues, by_kind["global"])
    yield from _global(backup, clues, by_kind["backup"])


def _by_table(waiters: Sequence[Session], known: Mapping[int, Table]) -> dict[Table | None, list[Session]]:
    """Group the waiters by the table that they wait for.

    A statement that names several tables waits for the one that most others wait for too.
    """
    named = {w.id: (known[w.id],) if w.id in known else tables_of(w.statement, w.db) for w in waiters}
    weight: dict[Table, float] = defaultdict(float)
    for waiter in waiters:
        for table in named[waiter.id]:
            weight[table] += (
                len(waiters) if verb_of(waiter.statement) in _EXCLUSIVE else 1 / len(named[waiter.id])
            )
    queues = defaultdict(list)
    for waiter in waiters:
        queues[max(named[waiter.id], key=weight.__getitem__, default=None)].append(waiter)
    return queues


def _metadata(clues: Clues, waiters: Sequence[Session], known: Mapping[int, Table]) -> Iterator[LockWait]:
    first_exclusive = next((w for w in waiters if verb_of(w.statement) in _EXCLUSIVE), None)
    for number, (table, queue) in enumerate(_by_table(waiters, known).items()):
        head = next((w for w in queue if verb_of(w.statement) in _EXCLUSIVE), None)
        exclusive = head is not None
        head = head or queue[0]
        tables = (known[head.id],) if head.id in known else tables_of(head.statement, head.db)
        holders = clues.table_holders(head, tables, exclusive) if number < MAX_QUEUES else Holders([])
        if not exclusive:
            # Through a view, a trigger or a foreign key, they can wait for a table that they do not name.
            if first_exclusive and not clues.were_seen(holders, tables):
                yield from _waits("metadata", queue, table, Holders([first_exclusive], probable=True))
            else:
                yield from _waits("table", queue, table, holders)
            continue
        yield from _waits(
            "flush" if verb_of(head.statement) == "flush" else "metadata", [head], table, holders
        )
        behind = [waiter for waiter in queue if waiter is not head]
        yield from _waits("metadata", behind, table, Holders([head], probable=True))


def _flush(clues: Clues, waiters: Sequence[Session]) -> Iterator[LockWait]:
    for number, (table, queue) in enumerate(_by_table(waiters, {}).items()):
        head = queue[0]
        holders: Holders[Session] = Holders([])
        if number < MAX_QUEUES:
            tables = tables_of(head.statement, head.db)
            holders = clues.flush_holders(head, tables)
            if tables and not holders.found:
                holders = clues.flush_holders(head, ())._replace(probable=True)
        yield from _waits("flush", queue, table, holders)


def _table_level(clues: Clues, waiters: Sequence[Session]) -> Iterator[LockWait]:
    for number, (table, queue) in enumerate(_by_table(waiters, {}).items()):
        holders = clues.table_users(queue[0], table) if table and number < MAX_QUEUES else Holders([])
        yield from _waits("table", queue, table, holders)


def _global(kind: LockKind, clues: Clues, waiters: Sequence[Session]) -> Iterator[LockWait]:
    requesters = [waiter for waiter in waiters if verb_of(waiter.statement) == "freeze"]
    if requesters:
        yield from _waits(kind, requesters, None, clues.writers(requesters[0]))
    if writers := [waiter for waiter in waiters if verb_of(waiter.statement) != "freeze"]:
        yield from _waits(kind, writers, None, clues.global_lock_holders(writers[0]))


def _user(frame: Frame, sessions: Sessions, waiters: Sequence[Session]) -> Iterator[LockWait]:
    """List the waits for user-level locks. IS_USED_LOCK was asked for one waiter of each name."""
    held = dict(select(frame, "user_locks", "waiter", "holder"))
    queues = defaultdict(list)
    for waiter in waiters:
        queues[user_lock_name(waiter.statement)].append(waiter)
    for name, queue in queues.items():
        ids = {held[waiter.id] for waiter in queue if waiter.id in held}
        # Redaction leaves no names, but if one session holds all that were asked about, it is the one.
        shared = ids.pop() if len(ids) == 1 else None
        for waiter in queue:
            holder = sessions.by_id.get(held.get(waiter.id, shared) or 0)
            found = [holder] if holder and holder is not waiter else []
            yield from _waits("user", [waiter], name, Holders(found, name is None and waiter.id not in held))
