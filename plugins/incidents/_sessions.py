"""Naming a session, and offering to end it."""

from mysqltop.api import Fix, Snapshot, one_line, units
from mysqltop.api.sessions import Session, is_backup
from mysqltop.api.statements import verb_of

_LARGE_ROLLBACK = 100_000


def name(session: Session) -> str:
    """Name a session: "session 812 (app@10.0.0.7)"."""
    account = "replication" if session.role == "replication" else one_line(session.account, 36)
    return f"session {session.id} ({account})"


def owner(transaction: str, session: int | None, user: str | None, host: str | None) -> str:
    """Name a transaction's session, or the transaction itself if its session has gone or never was."""
    if session is None:
        return f"transaction {transaction}"
    return f"session {session}" + (f" ({user}@{host})" if user else "")


def _activity(session: Session) -> str:
    """Say what a session is doing: "idle in a transaction for 94s"."""
    transaction = session.transaction
    if session.rolling_back:
        return "which is rolling back"
    if not session.idle and (session.seconds >= 2 or transaction is None):
        return f"running a statement for {units.duration(session.seconds)}"
    if transaction is None:
        return f"idle for {units.duration(session.seconds)}"
    state = "idle" if session.idle and session.seconds >= 2 else "busy"
    return f"{state} in a transaction for {units.duration(transaction.seconds)}"


def describe(session: Session) -> str:
    """Name a session and its activity: "session 812 (app@10.0.0.7), idle in a transaction for 94s"."""
    return f"{name(session)}, {_activity(session)}"


def facts(session: Session) -> list[str]:
    """Lines of evidence about a culprit."""
    program = f", with {session.program}" if session.program else ""
    state = "idle" if session.idle else f'in state "{session.state or session.command}"'
    lines = [
        f"Session {session.id} is {session.user} from {session.host or 'the server itself'}{program}, "
        f"{state} for {units.duration(session.seconds)}."
    ]
    if (transaction := session.transaction) and not transaction.autocommit_read:
        lines.append(
            f"Its transaction is {units.duration(transaction.seconds)} old, has locked "
            f"{units.plural(transaction.rows_locked or 0, 'row')} "
            f"and has changed {transaction.rows_modified or 0:,}."
        )
    if statement := session.last_statement:
        lines.append(f"It {'runs' if session.statement else 'last ran'}: {one_line(statement, 300)}")
    return lines


def _rollback_risk(now: Snapshot, session: Session) -> str:
    changed = session.transaction.rows_modified if session.transaction else 0
    if is_backup(session):
        return "It looks like a backup, which fails and must be taken again."
    if verb_of(session.statement) == "ddl":
        return f"Its {units.duration(session.seconds)} of work is thrown away."
    if session.transaction is None and "transactions" in now.sessions.unavailable:
        return "What it has changed cannot be seen, and may be rolled back; its client gets an error."
    if verb_of(session.statement) == "read" and not changed:
        return "It only reads, so nothing is rolled back; its client gets an error."
    if not changed:
        return "It has changed no InnoDB rows, so nothing is rolled back; its client gets an error."
    if changed >= _LARGE_ROLLBACK:
        return (
            f"Its {changed:,} changed rows are rolled back, which is slow and keeps the locks until it ends."
        )
    return f"Its {units.plural(changed, 'changed row')} {'is' if changed == 1 else 'are'} rolled back."


def end_session(
    now: Snapshot, session: Session, probable: bool = False, only_statement: bool = False
) -> tuple[Fix, ...]:
    """Fixes that end the session. A thread that must not be killed gets advice, and a guess no key."""
    if session.rolling_back or session.command == "Killed":
        return (
            Fix(f"Wait: session {session.id} lets go when its rollback ends. A restart only repeats it."),
        )
    if not session.killable:
        return (
            Fix(f"Wait for session {session.id}: it is a {session.role} thread, and must not be killed."),
        )
    sql = f"KILL QUERY {session.id}" if only_statement else f"KILL {session.id}"
    risk = _rollback_risk(now, session)
    if probable:
        text = f"Check that session {session.id} is the holder; if it is, run {sql}."
        return (Fix(text, risk=risk, manual=True),)
    if only_statement:
        return (Fix(f"Cancel the statement of session {session.id}.", sql, risk),)
    what = "the transaction of session" if session.transaction else "session"
    return (Fix(f"End {what} {session.id}.", sql, risk),)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
