"""Who is likeliest to hold a lock that the server keeps no record of."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from mysqltop.model.locks.types import MAX_HOLDERS, Holders
from mysqltop.model.rows import select, select_from
from mysqltop.model.sessions import Session, Sessions
from mysqltop.model.sessions.backups import is_backup
from mysqltop.parsing.lock_terms import waited_lock
from mysqltop.parsing.sql_summary import Table, Verb, tables_of, verb_of
from mysqltop.readings import Frame

SEEN = 10.0
"""The score of a session that was seen to use the table or to take the lock. Several can, and all hold it."""
POSSIBLE = 4.0
"""It has a transaction that began in time, but what that has touched is unknown."""
BLIND = 1.0
"""Nothing is known against it, except that it was there."""
UNLIKELY = 0.5
"""All its statements were seen, and only a view, a trigger or a foreign key could have led to the table."""
FEW = 3


def _among(wanted: Sequence[Table], tables: Sequence[Table]) -> bool:
    return any(table.matches(other) for table in tables for other in wanted)


class Clues:
    def __init__(self, frame: Frame, sessions: Sessions) -> None:
        self._frame = frame
        self._candidates = [s for s in sessions.all if s.role in ("client", "replication")]
        self._waiting_users = {s.user for s in sessions.all if waited_lock(s.state)}

    @cached_property
    def open_tables(self) -> dict[int | None, list[Table]] | None:
        """The open tables by thread id; None when they are not reported."""
        if "open_tables" not in self._frame.latest or "open_tables" in self._frame.failures:
            return None
        found = defaultdict(list)
        for thread, db, name in select(self._frame, "open_tables", "thread_id", "db", "name"):
            found[thread].append(Table(db, name))
        return dict(found)

    @cached_property
    def _history(self) -> dict[int | None, list[tuple[str | None, str | None]]]:
        """(text, db) by thread id, newest first."""
        found = defaultdict(list)
        rows = select(self._frame, "statement_history", "thread_id", "event_id", "text", "db")
        for thread, _, text, db in sorted(rows, key=lambda row: -row[1]):
            found[thread].append((text, db))
        return dict(found)

    @cached_property
    def _query_ids(self) -> dict[int, int | None]:
        """MariaDB's number for each session's last statement, which orders them within a second."""
        return dict(select(self._frame, "sessions", "id", "query_id"))

    @cached_property
    def _takers(self) -> dict[int, int]:
        """Query ids by session, of those that had just acted when the server counted a FLUSH or a LOCK."""
        reading = self._frame.latest.get("lock_takers")
        return dict(select_from(reading, "id", "query_id")) if reading and reading.query == "taken" else {}

    def _recent(self, session: Session) -> list[tuple[str | None, str | None]]:
        last = [(session.last_statement, session.db)] if session.last_statement else []
        return last + self._history.get(session.thread_id, [])

    def _explicit_lock(self, session: Session) -> tuple[str | None, str | None]:
        """The LOCK TABLES, or the like, that it has not undone."""
        for text, db in self._recent(session):
            if (verb := verb_of(text)) in ("lock tables", "freeze", "unlock"):
                undone = verb == "unlock" or (session.idle and "read_only" in (text or "").lower())
                return (None, None) if undone else (text, db)
        return None, None

    def _transaction_tables(self, session: Session) -> tuple[list[Table], Verb | None]:
        """The tables that its transaction was seen to use, and what began it if all of it was seen."""
        tables: list[Table] = []
        for text, db in self._recent(session):
            if (verb := verb_of(text)) in ("begin", "end", "ddl"):
                return tables, verb
            tables += tables_of(text, db)
        return tables, None

    def has_open(self, session: Session, tables: Sequence[Table]) -> bool:
        """Whether it uses one of these tables now, or any if none is given."""
        if self.open_tables is not None:
            used: Sequence[Table] = self.open_tables.get(session.thread_id, ())
        else:
            used = tables_of(session.statement, session.db)
        return _among(tables, used) if tables else bool(used)

    def _order(self, session: Session) -> tuple[int, int]:
        return self._query_ids.get(session.id) or 0, session.since

    def _may_hold_unseen(self, session: Session, waiter: Session) -> float:
        """Score it as the holder of an explicit lock that left no trace: it was idle before the wait."""
        if session.role != "client" or waited_lock(session.state):
            return 0
        quiet = session.idle and self._order(session) <= self._order(waiter)
        transaction = session.transaction
        if quiet and transaction and transaction.tables_locked and not transaction.rows_locked:
            return BLIND + 1.75  # LOCK TABLES with autocommit off.
        if is_backup(session):
            return BLIND + 1 + 0.5 * quiet
        if not quiet or session.execution or session.thread_id in self._history:
            return 0
        took = session.id in self._takers and self._takers[session.id] == self._query_ids.get(session.id)
        return BLIND + 0.5 * (session.user not in self._waiting_users) + 1.25 * took

    def _best(self, waiter: Session, score: Callable[[Session], float]) -> Holders[Session]:
        scored = [(points, s) for s in self._candidates if s is not waiter and (points := score(s)) > 0]
        scored.sort(key=lambda pair: (-pair[0], pair[1].since, pair[1].id))
        if not scored:
            return Holders([])
        top = scored[0][0]
        best = [session for points, session in scored if points == top]
        if BLIND <= top < POSSIBLE - 1 and 1 < len(best) <= FEW:
            # Sessions queue as soon as such a lock is taken, so the last to have acted is the likeliest.
            best = [session for session in best if self._order(session) == max(map(self._order, best))]
        found = best[:MAX_HOLDERS] if top >= SEEN or (len(best) == 1 and top > UNLIKELY) else []
        rest = [s.id for points, s in scored if s not in found and points >= min(top, SEEN) - 3]
        return Holders(found, bool(found), tuple(rest[:MAX_HOLDERS]))

    def table_holders(self, waiter: Session, tables: Sequence[Table], exclusive: bool) -> Holders[Session]:
        """Guess who holds the table. An `exclusive` waiter, such as DDL, conflicts with any user of it."""

        def score(session: Session) -> float:
            if session.state == waiter.state and not session.transaction:
                return 0
            lock, db = self._explicit_lock(session)
            if (
                verb_of(lock) == "lock tables"
                and _among(tables, tables_of(lock, db))
                and not waited_lock(session.state)
            ):
                return SEEN
            if tables and not waited_lock(session.state) and self.has_open(session, tables):
                if exclusive or session.idle or verb_of(session.statement) == "ddl":
                    return SEEN
                return POSSIBLE if is_backup(session) else 0
            if exclusive and session.transaction:
                return self._transaction_score(session, waiter, tables)
            if exclusive and session.idle:
                # InnoDB knows nothing of a transaction that has touched none of its rows.
                used, beginning = self._transaction_tables(session)
                if beginning == "begin" and _among(tables, used):
                    return SEEN
            taken = self._frame.status("Com_lock_tables") or self._frame.status("Com_flush")
            return self._may_hold_unseen(session, waiter) if taken and self.open_tables is None else 0

        return self._best(waiter, score)

    def _transaction_score(self, session: Session, waiter: Session, tables: Sequence[Table]) -> float:
        transaction = session.transaction
        if transaction is None or (session.state == waiter.state and transaction.started >= waiter.since):
            return 0
        used, beginning = self._transaction_tables(session)
        if session.state == waiter.state:
            # The statement that waits has not got its lock.
            used = used[len(tables_of(session.statement, session.db)) :]
            return POSSIBLE - 1 if not _among(tables, used) else POSSIBLE
        if _among(tables, used):
            return SEEN
        if beginning:
            return UNLIKELY
        # A long ALTER asks for its lock a second time at the end, so a younger transaction can hold it.
        if transaction.started > waiter.since:
            return POSSIBLE - 0.9 if transaction.seconds >= FEW else 0
        same_db = any(table.db == session.db for table in tables)
        acted_first = self._order(session) <= self._order(waiter) or transaction.started < waiter.since
        return POSSIBLE + same_db + 0.5 * acted_first

    def were_seen(self, holders: Holders[Session], tables: Sequence[Table]) -> bool:
        return any(self.has_open(s, tables) or self._explicit_lock(s)[0] for s in holders.found)

    def table_users(self, waiter: Session, table: Table) -> Holders[Session]:
        """Guess who uses the table, for engines that lock whole tables, such as MyISAM."""

        def score(session: Session) -> float:
            if waited_lock(session.state) == "table":
                return 0
            if self.has_open(session, [table]):
                return SEEN
            return self._may_hold_unseen(session, waiter) if self.open_tables is None else 0

        holders = self._best(waiter, score)
        return Holders(holders.found) if self.open_tables is not None else holders

    def flush_holders(self, waiter: Session, tables: Sequence[Table]) -> Holders[Session]:
        """Guess whom a table flush waits for.

        Whoever opens a flushed table has to wait, so those that have it open have the old version.
        """

        def score(session: Session) -> float:
            if waited_lock(session.state) == "flush" or not self.has_open(session, tables):
                return 0
            return SEEN if session.since <= waiter.since else POSSIBLE if tables or session.idle else 0

        holders = self._best(waiter, score)
        proven = self.open_tables is not None and all(s.since <= waiter.since for s in holders.found)
        return Holders(holders.found) if proven and holders.found else holders

    def global_lock_holders(self, waiter: Session) -> Holders[Session]:
        """Guess who has stopped all writes, or all DDL."""

        def score(session: Session) -> float:
            if verb_of(self._explicit_lock(session)[0]) == "freeze":
                return SEEN
            return self._may_hold_unseen(session, waiter)

        return self._best(waiter, score)

    def writers(self, waiter: Session) -> Holders[Session]:
        """Whom a FLUSH TABLES WITH READ LOCK, or the like, waits for."""

        def score(session: Session) -> float:
            if waited_lock(session.state) in ("global", "backup"):
                return 0
            if verb_of(session.statement) in ("write", "ddl") and session.since <= waiter.since:
                return SEEN
            lock, _ = self._explicit_lock(session)
            return SEEN if "write" in (lock or "").lower() else 0

        return self._best(waiter, score)
