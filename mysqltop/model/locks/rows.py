"""Waits for InnoDB's locks on rows, gaps and tables.

Who waits, and where, comes from the transactions. Who holds comes from the wait tables; when they are
unaffordable, from another waiter at the same place; and when they are unreadable, by elimination.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct

from mysqltop.model.innodb_status import read_innodb_status
from mysqltop.model.locks.types import MAX_HOLDERS, Holders, LockWait
from mysqltop.model.rows import select
from mysqltop.model.server import read_server
from mysqltop.model.sessions import Transaction, read_sessions
from mysqltop.model.sessions.transactions import status_place, uses_status
from mysqltop.model.topic import BaseSnapshot
from mysqltop.parsing.lock_terms import LockKind, locked_place
from mysqltop.parsing.sql_summary import Table, parse_table, tables_of

READ_ONLY_ID = "0"
"""MariaDB's id for every transaction that has not written."""
SETTLED_SECONDS = 2
"""A shorter wait can begin or end between two of our statements, so nothing is guessed about it."""


class _Lock(Struct, frozen=True):
    object: str | None = None
    index: str | None = None
    mode: str | None = None
    data: str | None = None


def row_waits(snapshot: BaseSnapshot) -> list[LockWait]:
    sessions = read_sessions(snapshot)
    queues: dict[str, list[Transaction]] = defaultdict(list)
    for transaction in sessions.transactions:
        if transaction.waits_at is None or transaction.session is None:
            continue
        session = sessions.by_id.get(transaction.session)
        # innodb_trx stays frozen while anyone polls it quickly, so it can tell of waits that are over.
        ended = session.idle if session else "all" not in sessions.unavailable
        if not ended or (transaction.waited or 0) < SETTLED_SECONDS:
            queues[transaction.waits_at].append(transaction)
    if not queues:
        return []
    evidence = _Evidence(snapshot)
    return [wait for place, queue in queues.items() for wait in evidence.waits(place, queue)]


def _kind(place: str, mode: str | None) -> LockKind:
    if ":" not in place:
        return "table"
    mode = (mode or "").upper().replace("REC_NOT_GAP", "")
    return "gap" if "GAP" in mode or "INSERT" in mode else "row"


class _Evidence:
    def __init__(self, snapshot: BaseSnapshot) -> None:
        self._sessions = read_sessions(snapshot)
        self._by_id: dict[str, list[Transaction]] = defaultdict(list)
        for transaction in self._sessions.transactions:
            self._by_id[transaction.id].append(transaction)
        # A request that waits counts as a locked row too.
        self._lockers = [
            t
            for t in self._sessions.transactions
            if t.rows_modified or (t.rows_locked or 0) > (t.waits_at is not None)
        ]
        # MySQL's status leaves out transactions that hold only shared locks.
        self._lockers_complete = "transactions" not in self._sessions.unavailable or (
            read_server(snapshot).flavor == "mariadb" and not read_innodb_status(snapshot).truncated
        )
        self._blockers: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._involved: dict[str, set[str]] = defaultdict(set)
        self._locks: dict[tuple[str, str], _Lock] = {}
        self._any_lock: dict[str, _Lock] = {}
        self._read_pairs(snapshot)
        self._read_locks(snapshot)

    def _read_pairs(self, snapshot: BaseSnapshot) -> None:
        places: dict[str, str] = {}
        for waiter, lock_id, blocker in select(
            snapshot.frame, "row_lock_waits", "waiter", "lock_id", "blocker"
        ):
            place = places.get(lock_id) or places.setdefault(lock_id, locked_place(lock_id))
            self._blockers[str(waiter), place].append(str(blocker))
            self._involved[place].add(str(blocker))

    def _read_locks(self, snapshot: BaseSnapshot) -> None:
        reading = snapshot.frame.latest.get("row_locks")
        rows = select(snapshot.frame, "row_locks", "trx", "lock_id", "object", "index_name", "mode", "data")
        for trx, lock_id, table, index, mode, data in rows:
            place = locked_place(lock_id)
            self._locks[str(trx), place] = self._any_lock[place] = _Lock(
                table and parse_table(table), index, mode, data
            )
            if reading and reading.query == "involved":
                self._involved[place].add(str(trx))
        if uses_status(snapshot) or not rows:
            for transaction in read_innodb_status(snapshot).transactions:
                if lock := transaction.waits_for:
                    mode = lock.mode + (",GAP" if lock.kind in ("gap", "insert intention") else "")
                    found = _Lock(lock.table, lock.index, mode, lock.record)
                    self._locks[transaction.id, status_place(lock)] = self._any_lock[status_place(lock)] = (
                        found
                    )

    def waits(self, place: str, queue: list[Transaction]) -> Iterator[LockWait]:
        queue.sort(key=lambda transaction: -(transaction.waited or 0))
        common = self._any_lock.get(place) or self._lock_from_statement(queue[0])
        shared = self._holding(self._involved[place], place, queue[0])
        if (
            not shared.found
            and (queue[0].waited or 0) >= SETTLED_SECONDS
            and not self._ahead(queue[0], place)
        ):
            shared = self._eliminate(place, queue[0], common)
        for position, waiter in enumerate(queue):
            holders = shared
            if (waiter.id, place) in self._blockers:
                holders = self._holding(self._blockers[waiter.id, place], place, waiter)
                # A shared request can wait for an exclusive one ahead of it, and for no holder.
                holders = holders if holders.found else self._ahead(waiter, place) or shared
            lock = self._locks.get((waiter.id, place), common)
            # Every holder is listed for the head of the queue; for the rest that would only repeat it.
            for holder in holders.found[: 1 if position else MAX_HOLDERS] or (None,):
                held = self._locks.get((holder.id, place)) if holder and holder.waits_at != place else None
                yield LockWait(
                    _kind(place, lock.mode),
                    waiter.session or 0,
                    holder.session if holder else None,
                    object=lock.object,
                    seconds=waiter.waited or 0,
                    index=lock.index,
                    mode=lock.mode,
                    blocker_mode=held.mode if held else None,
                    data=lock.data,
                    probable=holders.probable,
                    suspects=holders.suspects,
                    detached=holder is not None and holder.session is None,
                    place=place,
                )

    def _lock_from_statement(self, waiter: Transaction) -> _Lock:
        tables = self._tables(waiter)
        return _Lock(str(tables[0]) if len(tables) == 1 else None)

    def _tables(self, transaction: Transaction) -> tuple[Table, ...]:
        session = self._sessions.by_id.get(transaction.session or 0)
        return tables_of(transaction.last_statement, session.db if session else None)

    def _holding(
        self, ids: Sequence[str] | set[str], place: str, waiter: Transaction
    ) -> Holders[Transaction]:
        """Those among these transactions that hold the lock, rather than queue for it."""
        found = [
            t
            for id in set(ids) - {READ_ONLY_ID}
            for t in self._by_id.get(id, ())
            if t.waits_at != place and t is not waiter
        ]
        if found or READ_ONLY_ID not in ids:
            return Holders(sorted(found, key=lambda t: (t.started, t.session or 0)))
        readers = [
            t
            for t in self._by_id.get(READ_ONLY_ID, ())
            if t.waits_at != place and (t.rows_locked if ":" in place else t.tables_locked)
        ]
        if len(readers) <= 1:
            return Holders(readers)
        earlier = [t for t in readers if t.seconds >= (waiter.waited or 0)]
        return self._likeliest(earlier, self._any_lock.get(place, _Lock()))

    def _ahead(self, waiter: Transaction, place: str) -> Holders[Transaction] | None:
        ids = self._blockers.get((waiter.id, place), ())
        ahead = [t for id in ids for t in self._by_id.get(id, ()) if t.waits_at == place and t is not waiter]
        return Holders([max(ahead, key=lambda t: t.waited or 0)]) if ahead else None

    def _eliminate(self, place: str, head: Transaction, lock: _Lock) -> Holders[Transaction]:
        if self._involved[place] - {READ_ONLY_ID} - self._by_id.keys():
            return Holders([])  # The server named a holder that has gone since.
        others = list(islice((t for t in self._lockers if t.waits_at != place), MAX_HOLDERS))
        earlier = [t for t in others if t.seconds >= (head.waited or 0) - 1]
        if len(others) == len(earlier) == 1 and (self._lockers_complete or self._touches(others[0], lock)):
            return Holders(others)
        return self._likeliest(earlier, lock)

    def _touches(self, transaction: Transaction, lock: _Lock) -> bool:
        db, _, name = (lock.object or "").rpartition(".")
        return any(table.matches(Table(db, name)) for table in self._tables(transaction))

    def _likeliest(self, candidates: list[Transaction], lock: _Lock) -> Holders[Transaction]:
        likely = [t for t in candidates if self._touches(t, lock)] or candidates
        found = likely if len(likely) == 1 else []
        suspects = tuple(t.session for t in candidates[:MAX_HOLDERS] if t.session and t not in found)
        return Holders(found, probable=bool(found), suspects=suspects)
