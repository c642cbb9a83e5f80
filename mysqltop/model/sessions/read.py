"""Building the sessions. It runs for thousands of rows in every tick, so the main loop is kept bare."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from mysqltop.model.innodb_status import read_innodb_status
from mysqltop.model.rows import by_first_column, select
from mysqltop.model.section import Unavailable, source_unavailable
from mysqltop.model.server import read_server
from mysqltop.model.sessions.activity import activity_of, role_of
from mysqltop.model.sessions.ages import true_starts, with_true_start
from mysqltop.model.sessions.executions import last_statement_unavailable, read_executions
from mysqltop.model.sessions.transactions import read_transactions
from mysqltop.model.sessions.types import Execution, Session, Sessions, Transaction
from mysqltop.model.topic import BaseSnapshot, Panel, topic
from mysqltop.readings import number
from mysqltop.sources import provider
from mysqltop.sources.prepared_text import PREPARED_TEXT
from mysqltop.sources.session_signals import asked_at
from mysqltop.sources.sessions import SOURCES
from mysqltop.sources.transaction_history import BLOCKER_HISTORY

PRIVILEGE_DENIED = 1227
_IDLE_WORKER = "Waiting for an event from Coordinator"
"""A replication worker in this state goes on showing the BEGIN of its last transaction."""
_COLUMNS = ("id", "user", "host", "db", "command", "state", "since", "info", "thread_id", "name")
_Rows = Sequence[tuple[Any, ...]]
_ONLY_IN_TRANSACTIONS = Unavailable("InnoDB's status lists only the sessions that are in a transaction")
_GROUPINGS = ("active", "all", "user", "host", "database", "state", "digest")
_EXPORTED = "id user host db command state seconds statement role activity last_statement transaction"


def _exported(sessions: Sessions) -> list[dict[str, object]]:
    names = _EXPORTED.split()
    return [{name: getattr(session, name) for name in names} for session in sessions.all]


@topic(
    "sessions",
    sources=(*SOURCES, *provider.SOURCES, PREPARED_TEXT, BLOCKER_HISTORY),
    export={"sessions": _exported},
    panel=Panel("sessions", "Sessions", "1", "The processlist, with transactions", _GROUPINGS),
)
def read_sessions(snapshot: BaseSnapshot) -> Sessions:
    frame = snapshot.frame
    if "sessions" not in frame.latest and not _status_lists_transactions(snapshot):
        return Sessions(missing=source_unavailable(frame, "sessions"))
    rows, now = _rows(snapshot)
    starts = true_starts(frame, rows, now)
    misdated = {row[0]: row for row in rows if row[0] in starts} if starts else {}
    if starts:
        rows = [(*row[:6], starts.get(row[0], row[6]), *row[7:]) for row in rows]

    executions: dict[int, Execution] = {}
    statements = {row[0]: row[7] for row in rows if row[7]}
    if "executions" in frame.latest:
        executions = read_executions(frame, {row[8]: now - row[6] for row in rows if row[7] and row[6]})
        for row in rows:
            if row[8] in executions and not row[7]:
                statements[row[0]] = executions[row[8]].text
    transactions, transactions_unavailable = read_transactions(snapshot, now, statements)
    if starts:
        transactions = [
            with_true_start(frame, t, misdated[t.session], starts[t.session], now)
            if t.session in starts
            else t
            for t in transactions
        ]

    sessions = _build(snapshot, rows, now, {t.session: t for t in transactions}, executions)
    unavailable = {
        "all": _hidden_sessions(snapshot),
        "transactions": transactions_unavailable,
        "last_statement": last_statement_unavailable(frame),
    }
    return Sessions(
        unavailable={name: missing for name, missing in unavailable.items() if missing},
        age=frame.age("sessions") or 0.0,
        all=sessions,
        by_id={session.id: session for session in sessions},
        transactions=transactions,
        activity=Counter([session.activity for session in sessions if session.role != "monitor"]),
        now=now,
    )


def _status_lists_transactions(snapshot: BaseSnapshot) -> bool:
    """Whether InnoDB's status can stand in for the process list. A logged deadlock alone cannot."""
    if "innodb_status" not in snapshot.frame.latest:
        return False
    status = read_innodb_status(snapshot)
    return bool(status.transactions) or status.history_list_length is not None


def _rows(snapshot: BaseSnapshot) -> tuple[_Rows, int]:
    """Rows with `_COLUMNS`, from whatever was read, and the server's time."""
    frame = snapshot.frame
    reading = frame.latest.get("sessions")
    now = int((reading.wall if reading else snapshot.wall) + (read_server(snapshot).clock_offset or 0))
    if reading is None:
        return _rows_from_status(snapshot, now), now
    if "since" not in reading.columns:
        listed = select(frame, "sessions", "id", "user", "host", "db", "command", "state", "time", "info")
        return [(*row[:6], now - int(number(row[6]) or 0), row[7], None, None) for row in listed], now
    rows = select(frame, "sessions", *_COLUMNS)
    if texts := by_first_column(frame, "prepared_text"):
        rows = [
            (*row[:7], row[7] or texts.get(row[0]), *row[8:]) if row[4] == "Execute" else row for row in rows
        ]
    return rows, asked_at(frame) or now


def _rows_from_status(snapshot: BaseSnapshot, now: int) -> _Rows:
    rows = []
    for t in read_innodb_status(snapshot).transactions:
        if t.session:
            since = now - int((t.seconds if t.waited is None else t.waited) or 0)
            command = "Query" if t.statement or t.waits_for else "Sleep"
            rows.append((t.session, t.user, t.host, None, command, t.state, since, t.statement, None, None))
    return rows


def _build(
    snapshot: BaseSnapshot,
    rows: _Rows,
    now: int,
    transactions: Mapping[int | None, Transaction],
    executions: Mapping[int, Execution],
) -> list[Session]:
    frame = snapshot.frame
    own = frame.tick.own_sessions
    ports, programs, sending = (by_first_column(frame, name) for name in ("ports", "programs", "sending"))
    sessions = []
    for id, user, host, db, command, state, since, statement, thread, name in rows:
        role = "monitor" if id in own else role_of(name, user, command)
        transaction = transactions.get(id)
        # After KILL QUERY, MariaDB calls an idle session killed, though it lives on with all its locks.
        if command == "Killed" and not (state or statement or (transaction and transaction.rolling_back)):
            command = "Sleep"
        if sending and statement:
            state = sending.get(id, state)
        activity = activity_of(command, state)
        if transaction is not None:
            if activity == "idle" and role != "replication":
                activity = "idle in transaction"
            elif transaction.waits_at is not None:
                activity = "row lock"
        elif role != "client" and (not statement or state == _IDLE_WORKER) and not activity.endswith("lock"):
            activity, statement = "idle", None
        if name and role != "client" and user != "event_scheduler":
            user = "system user"
        if since is None or since > now:
            since = now
        sessions.append(
            Session(
                id,
                user or "unauthenticated user",
                ports.get(id) or host or "",
                db,
                command or "",
                state or "",
                now - since,
                None if command == "Sleep" else statement or None,
                since,
                role,
                activity,
                transaction,
                thread,
                executions.get(thread),
                programs.get(id),
            )
        )
    return sessions


def _hidden_sessions(snapshot: BaseSnapshot) -> Unavailable | None:
    frame = snapshot.frame
    reading = frame.latest.get("sessions")
    if reading is None:
        return _ONLY_IN_TRANSACTIONS
    # The process list hides other accounts silently; innodb_trx needs the same privilege, and says so.
    failure = frame.failures.get("transactions")
    if reading.query != "threads" and failure and failure.code == PRIVILEGE_DENIED:
        return Unavailable("only this account's own sessions are shown", sql=failure.grant)
    return source_unavailable(frame, "sessions")
