"""The statements of a session's open transaction: none of another session, and none from before it began."""

from mysqltop.actions.inspection import Inspection, records
from mysqltop.connect.connection import Connection
from mysqltop.model.section import Unavailable
from mysqltop.model.sessions import Session
from mysqltop.model.sessions.history import begins_transaction, within_transaction
from mysqltop.model.summaries import consumer_unavailable

_HISTORY_OFF = consumer_unavailable(
    "the server keeps no history of statements",
    "events_statements_history",
    "A copy of each statement into a buffer of ten for its session. Only later statements are kept.",
)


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
        whole = not inside or begins_transaction(inside[-1])
    found.earlier = [row for row in reversed(inside) if row["text"]]
    if not whole and inside:
        found.unavailable["earlier"] = Unavailable(
            "it may have begun earlier: the server keeps a session's last few statements"
        )
