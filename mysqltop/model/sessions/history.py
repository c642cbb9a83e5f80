"""Find the statements of a session's open transaction in the server's history of statements."""

import re
from collections.abc import Sequence
from typing import Any

from mysqltop.model.sessions.types import Session
from mysqltop.parsing.sql_text import normalize
from mysqltop.readings import Frame
from mysqltop.sources.transaction_history import BLOCKER_HISTORY

Record = dict[str, Any]

_BEGINS = re.compile(r"BEGIN(?: WORK)?$|START TRANSACTION|XA (?:START|BEGIN)", re.IGNORECASE)
# Anything else may have ended a transaction: COMMIT, but also DDL, LOCK TABLES, CALL and SET autocommit.
_STAYS_INSIDE = re.compile(
    r"(?:\(|(?:SELECT|WITH|INSERT|UPDATE|DELETE|REPLACE|SHOW|DO|USE|EXPLAIN|SAVEPOINT|RELEASE"
    r"|ROLLBACK (?:WORK )?TO|XA END|XA PREPARE|SET(?! PASSWORD|.*AUTOCOMMIT))\b)",
    re.IGNORECASE,
)
_WITHOUT_TEXT = ("/Ping", "/Prepare", "/Close stmt", "/Reset stmt", "/Init DB", "/Field List")
# A deadlock always rolls the transaction back, and a lock wait's time-out can.
_ROLLED_BACK = (1213, 1205)


def within_transaction(newest_first: Sequence[Record], session: Session) -> list[Record]:
    """Return the statements back to a BEGIN or an end of a transaction, where the server tracks none."""
    inside: list[Record] = []
    for row in newest_first:
        digest = normalize(row["text"] or "")
        if _BEGINS.match(digest):
            return [*inside, row]
        if row["error"] in _ROLLED_BACK or not (
            _STAYS_INSIDE.match(digest) or row["event"].endswith(_WITHOUT_TEXT)
        ):
            break
        inside.append(row)
    # Under autocommit a running statement is a transaction by itself, and so was each one before it.
    transaction = session.transaction
    if transaction is None:
        return []
    # A session that was idle a moment ago may have begun such a statement since.
    spans_several = transaction.seconds >= 2 if session.idle else transaction.started < session.since - 1
    return inside if spans_several else []


def begins_transaction(row: Record) -> bool:
    return bool(_BEGINS.match(normalize(row["text"] or "")))


def blocker_statements(frame: Frame, session: Session) -> dict[int, str]:
    """Return what a blocker's transaction has run, by event id, if this very sample read that."""
    if frame.age(BLOCKER_HISTORY.name) != 0:
        return {}
    rows = [row for row in frame.records(BLOCKER_HISTORY.name) if row["thread_id"] == session.thread_id]
    rows.sort(key=lambda row: -row["id"])
    return {row["id"]: row["text"] for row in within_transaction(rows, session) if row["text"]}
