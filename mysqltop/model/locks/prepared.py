"""Prepared XA transactions. XA RECOVER gives their names and InnoDB their locks, and nothing joins them."""

import re
from collections.abc import Sequence

from mysqltop.model.innodb_status import read_innodb_status
from mysqltop.model.locks.types import PreparedTransaction
from mysqltop.model.rows import select
from mysqltop.model.sessions import Transaction, read_sessions
from mysqltop.model.topic import BaseSnapshot

_HEX = re.compile(r"0x((?:[0-9a-f]{2})*)", re.IGNORECASE)
_MARIADB = re.compile(r"(?:X'[0-9a-f]*'|'[^'\\]*')(?:,(?:X'[0-9a-f]*'|'[^'\\]*'))?(?:,-?\d+)?", re.IGNORECASE)
_PLAIN = re.compile(rb"[\w.:-]*")
_XA_PREPARE = re.compile(r"\s*xa\s+prepare\b", re.IGNORECASE)


def _literal(part: bytes) -> str:
    return f"'{part.decode()}'" if _PLAIN.fullmatch(part) else f"X'{part.hex()}'"


def format_xid(format_id: int, gtrid_length: int, data: str | None) -> str | None:
    """Write an XID as XA COMMIT takes it; None if it was redacted, or is not safe in a statement."""
    if found := _HEX.fullmatch(data or ""):
        raw = bytes.fromhex(found[1])
        gtrid, bqual = _literal(raw[:gtrid_length]), _literal(raw[gtrid_length:])
        return gtrid if bqual == "''" and format_id == 1 else f"{gtrid},{bqual},{int(format_id)}"
    return data if data and _MARIADB.fullmatch(data) else None


def _prepared_in_innodb(snapshot: BaseSnapshot) -> list[Transaction]:
    """List the transactions that InnoDB shows as prepared.

    Before MySQL 8.0.29, and on MariaDB, one stays with its session until that disconnects.
    """
    sessions = read_sessions(snapshot)
    marked = {
        transaction.id for transaction in read_innodb_status(snapshot).transactions if transaction.prepared
    }

    def is_prepared(transaction: Transaction) -> bool:
        if transaction.session is None:
            return bool(transaction.rows_modified or transaction.rows_locked) and not transaction.rolling_back
        session = sessions.by_id.get(transaction.session)
        said_so = transaction.id in marked or _XA_PREPARE.match(transaction.last_statement or "")
        return bool(said_so and session and session.idle)

    return [transaction for transaction in sessions.transactions if is_prepared(transaction)]


def read_prepared(snapshot: BaseSnapshot) -> Sequence[PreparedTransaction]:
    frame = snapshot.frame
    xids = [format_xid(*row) for row in select(frame, "prepared", "formatid", "gtrid_length", "data")]
    owned = _prepared_in_innodb(snapshot)
    if "prepared" in frame.failures:
        xids = [None] * len(owned)
    if len(xids) == len(owned) == 1:
        only = owned[0]
        return [
            PreparedTransaction(xids[0], only.session, only.seconds, only.rows_locked, only.rows_modified)
        ]
    # Which is which cannot be told, but if all are accounted for then each is as old as the youngest.
    seconds = owned[-1].seconds if owned and len(xids) == len(owned) else None
    return [PreparedTransaction(xid, seconds=seconds) for xid in xids]
