"""The statements of a session's open transaction: none of another session, and none from before it began."""

import re
from collections.abc import Sequence

from mysqltop.actions.inspection import Inspection, Record, records
from mysqltop.connect.connection import Connection
from mysqltop.model.section import Unavailable
from mysqltop.model.sessions import Session
from mysqltop.model.summaries import consumer_unavailable
from mysqltop.parsing.sql_text import normalize

_HISTORY_OFF = consumer_unavailable(
    "the server keeps no history of statements",
    "events_statements_history",
    "A copy of each statement into a buffer of ten for its session. Only later statements are kept.",
)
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
        shape = normalize(row["text"] or "")
        if _BEGINS.match(shape):
            return [*inside, row]
        if row["error"] in _ROLLED_BACK or not (
            _STAYS_INSIDE.match(shape) or row["event"].endswith(_WITHOUT_TEXT)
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


async def read_earlier(connection: Connection, found: Inspection, session: Session) -> None:
    thread = f"WHERE thread_id = {session.thread_id}"
    tracked = (
        "SELECT nesting_event_id AS first FROM performance_schema.events_transactions_current"
        f" {thread} AND state = 'ACTIVE' AND end_event_id IS NULL"
    )
    history = await records(
        connection,
        "SELECT event_id AS id, event_name AS event, sql_text AS text, timer_wait / 1e12 AS seconds,"
        " rows_examined, rows_affected, mysql_errno AS error"
        f" FROM performance_schema.events_statements_history {thread} ORDER BY event_id DESC",
    )
    if not history:
        consumers = await records(
            connection, "SELECT name FROM performance_schema.setup_consumers WHERE enabled = 'YES'"
        )
        if {"name": "events_statements_history"} not in consumers:
            found.unavailable["earlier"] = _HISTORY_OFF
        return
    # Asked second, so that a transaction which began in between hides statements and never adds any.
    first = next((row["first"] for row in await records(connection, tracked)), None)
    if first is not None:
        inside = [row for row in history if row["id"] >= first]
        whole = any(row["id"] <= first for row in history)
    else:
        inside = within_transaction(history, session)
        whole = not inside or bool(_BEGINS.match(normalize(inside[-1]["text"] or "")))
    found.earlier = [row for row in reversed(inside) if row["text"]]
    if not whole and inside:
        found.unavailable["earlier"] = Unavailable(
            "it may have begun earlier: the server keeps a session's last few statements"
        )
