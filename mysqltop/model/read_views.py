"""Which transactions hold a snapshot. The oldest transaction need not be one of them."""

import re

from msgspec import Struct

from mysqltop.model.innodb_status import StatusTransaction
from mysqltop.model.sessions import Session, Transaction
from mysqltop.model.sessions.backups import looks_like_backup
from mysqltop.model.snapshot import Snapshot

_KEEPS_ITS_SNAPSHOT = ("REPEATABLE READ", None)
_LOCKING_READ = re.compile(r"\bFOR (?:UPDATE|SHARE)\b|\bLOCK IN SHARE MODE\b", re.IGNORECASE)


class ReadView(Struct, frozen=True, kw_only=True):
    """A transaction whose snapshot holds purge back."""

    session: int | None
    transaction: str
    seconds: float | None
    """The transaction's age, or its statement's if each statement takes a new snapshot."""
    user: str | None = None
    host: str | None = None
    statement: str | None = None
    """What it runs, or last ran."""
    idle: bool = False
    backup: bool = False
    rows_modified: int | None = None
    proven: bool = True
    """False when the snapshot is inferred from the isolation level, as InnoDB status does not list it."""


def _from_text(listed: StatusTransaction) -> ReadView:
    return ReadView(
        session=listed.session,
        transaction=listed.id,
        seconds=listed.seconds,
        user=listed.user,
        host=listed.host,
        statement=listed.statement,
        idle=listed.statement is None,
        backup=looks_like_backup(listed.user, listed.statement),
        rows_modified=listed.rows_modified,
    )


def _from_session(session: Session, transaction: Transaction, proven: bool) -> ReadView:
    lasting = transaction.isolation in _KEEPS_ITS_SNAPSHOT
    statement = session.last_statement or transaction.last_statement
    return ReadView(
        session=session.id,
        transaction=transaction.id,
        seconds=transaction.seconds if lasting else min(transaction.seconds, session.seconds),
        user=session.user,
        host=session.address,
        statement=statement,
        idle=session.idle,
        backup=looks_like_backup(f"{session.user} {session.program}", statement),
        rows_modified=transaction.rows_modified,
        proven=proven,
    )


def _must_have_a_view(session: Session, transaction: Transaction) -> bool:
    """Tell whether a transaction that InnoDB status does not list began with a consistent read."""
    if transaction.isolation == "READ UNCOMMITTED" or transaction.rolling_back:
        return False
    if transaction.isolation in _KEEPS_ITS_SNAPSHOT or transaction.autocommit_read:
        return not (transaction.rows_locked and _LOCKING_READ.search(session.last_statement or ""))
    return transaction.isolation == "READ COMMITTED" and not session.idle


def read_views(snapshot: Snapshot) -> tuple[ReadView, ...]:
    """List the read views, oldest first. It goes through all transactions, so use `snapshot.derive`."""
    status, sessions = snapshot.innodb_status, snapshot.sessions
    if sessions.missing or "status" not in snapshot.frame.latest:
        with_views = sorted((t for t in status.transactions if t.read_view), key=lambda t: t.read_view or 0)
        return tuple(map(_from_text, with_views))
    by_session = {listed.session: listed for listed in status.transactions if listed.active}
    ranked: list[tuple[int, ReadView]] = []
    inferred: list[ReadView] = []
    for transaction in sessions.transactions:
        session = sessions.by_id.get(transaction.session or 0)
        if session is None or session.role == "monitor":
            continue
        listed = by_session.get(session.id)
        # InnoDB status is some seconds old, and may speak of the session's previous transaction.
        if listed and transaction.seconds >= (listed.seconds or 0) + status.age - 2:
            if listed.read_view and (transaction.isolation in _KEEPS_ITS_SNAPSHOT or not session.idle):
                ranked.append((listed.read_view, _from_session(session, transaction, proven=True)))
        elif _must_have_a_view(session, transaction):
            inferred.append(_from_session(session, transaction, proven=False))
    ranked.sort(key=lambda pair: (pair[0], -(pair[1].seconds or 0)))
    inferred.sort(key=lambda view: -(view.seconds or 0))
    return _merged(snapshot, ranked, inferred)


def _merged(
    snapshot: Snapshot, ranked: list[tuple[int, ReadView]], inferred: list[ReadView]
) -> tuple[ReadView, ...]:
    """Order the listed and the inferred read views by age.

    A transaction that wrote first may have taken its snapshot late: purge has then not stopped at it.
    """
    position = snapshot.innodb_status.parsed.purge_position
    start, end = position.purged_to, position.next_id
    late = start + (end - start) // 10 + 100 if start and end else None
    merged: list[ReadView] = []
    waiting = inferred[::-1]
    for limit, view in ranked:
        while waiting and (
            (late and limit > late and not merged) or (waiting[-1].seconds or 0) > (view.seconds or 0)
        ):
            merged.append(waiting.pop())
        merged.append(view)
    return (*merged, *waiting[::-1])
