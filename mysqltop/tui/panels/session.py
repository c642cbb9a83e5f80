"""One session in full."""

from mysqltop import units
from mysqltop.model.sessions import Session
from mysqltop.model.snapshot import Snapshot
from mysqltop.tui.drawing.findings import brief, incidents
from mysqltop.tui.drawing.lines import Line, Span, dim, wrap
from mysqltop.tui.drawing.parts import entries, exact, fields, heading, spaced, unavailable_lines
from mysqltop.tui.drawing.sql import highlighted
from mysqltop.tui.page import Page, View
from mysqltop.tui.panels.locks import describe_wait
from mysqltop.tui.panels.session_table import session_state

GLOSSARY = {
    "Rows locked": "InnoDB's estimate, which counts gaps and delete-marked rows too.",
    "Rows changed": "Undo records: what a rollback would have to take back.",
    "Rows examined": "From performance_schema. For a running statement it is a lower bound.",
}


def _fields(view: View, now: Snapshot, session: Session) -> list[Line]:
    pairs: list[tuple[str, Line | None]] = [
        ("Session", Span(str(session.id), "strong")),
        ("Client", f"{session.user}@{session.host}"),
        ("Program", session.program),
        ("Database", session.db or "none"),
        ("Command", f"{session.command} for {units.duration(session.seconds)}"),
        ("State", session_state(session, now.locks)),
    ]
    if transaction := session.transaction:
        pairs += [
            ("Transaction", f"open for {units.duration(int(transaction.seconds))}"),
            ("Isolation", transaction.isolation),
            ("Rows locked", exact(transaction.rows_locked)),
            ("Rows changed", exact(transaction.rows_modified)),
        ]
    if execution := session.execution:
        pairs += [
            ("Rows examined", exact(execution.rows_examined)),
            ("Rows sent", exact(execution.rows_sent)),
            ("Index", Span("none used", "warning") if execution.no_index_used else None),
        ]
    return fields(pairs, view.width)


def _locks(view: View, now: Snapshot, session: Session) -> list[Line]:
    pairs: list[tuple[str, str | None]] = []
    if wait := now.locks.by_waiter.get(session.id):
        holder = f"XA transaction {wait.xid}" if wait.xid else "an unknown holder"
        holder = holder if wait.blocker is None else f"{'probably ' * wait.probable}session {wait.blocker}"
        pairs.append(("Waits for", f"{describe_wait(wait)}, for {units.duration(wait.seconds)}"))
        pairs.append(("Blocked by", holder))
    node = next((node for node in now.locks.tree if node.session == session.id), None)
    if node and node.behind:
        pairs += [("Holds", "; ".join(node.holds)), ("Blocks", units.plural(node.behind, "session"))]
    return entries(pairs, view.width)


def _statement(view: View, now: Snapshot, session: Session) -> list[Line]:
    if text := session.statement or session.last_statement:
        return [
            *heading("Statement" if session.statement else "Last statement"),
            *highlighted(text, view.width),
        ]
    missing = now.sessions.unavailable.get("last_statement")
    return unavailable_lines(view, missing, "last statement") if missing else [dim("It runs no statement.")]


def draw(view: View) -> Page:
    """Draw the session; one that has just ended, as it was last seen."""
    sightings = (each for each in reversed(view.window.last(60)) if view.subject in each.sessions.by_id)
    now = next(sightings, None)
    if now is None:
        return Page(wrap(f"There is no session {view.subject} at this moment.", view.width, "dim"))
    session = now.sessions.by_id[view.subject]
    ended = Span(f"This session has ended. It was last seen like this at {view.time(now.wall)}.", "warning")
    blamed = [brief(view, finding) for finding in incidents(view.findings) if session.id in finding.sessions]
    return Page(
        spaced(
            blamed if now is view.now else [ended],
            _fields(view, now, session),
            _locks(view, now, session),
            [view.hint("depth", "plan, whole text, tables, transaction, locks, memory and client")]
            if view.live and now is view.now
            else [],
            _statement(view, now, session),
        ),
        hints=("depth", "kill", "copy"),
    )
