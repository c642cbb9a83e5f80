"""Killing the selected session, one named by its id, or all that match the filter."""

from collections.abc import Sequence

from mysqltop.actions.offer import KillScope, kill_offer
from mysqltop.errors import UsageError
from mysqltop.model.sessions import Session
from mysqltop.model.snapshot import Snapshot
from mysqltop.text import one_line
from mysqltop.tui.actions.confirmation import WIDTH, confirm_and_run, labelled, live_snapshot
from mysqltop.tui.app import Console
from mysqltop.tui.dialogs import Choice, Prompt
from mysqltop.tui.drawing.lines import wrap
from mysqltop.tui.selection import listed_sessions, selected_session
from mysqltop.units import plural

_SCOPES: dict[KillScope, str] = {
    "statement": "Cancel the statement; its transaction and locks stay",
    "session": "End the session, unless it has moved on by then",
    "connection": "End the session, whatever it is doing by then",
}


async def _kill(console: Console, now: Snapshot, sessions: Sequence[Session], note: str = "") -> None:
    running = [session for session in sessions if not session.idle]
    whom = f"session {sessions[0].id}" if len(sessions) == 1 else plural(len(sessions), "session")
    scope: KillScope = "session"
    # One that has been idle for a while has no statement to cancel, and is not about to move on.
    if running or any(session.seconds == 0 for session in sessions):
        options = {str(key): text for key, text in _SCOPES.items() if running or key != "statement"}
        chosen = await console.ask(Choice(f"Kill {whom}", options))
        if chosen is None:
            return
        scope = next(key for key in _SCOPES if key == chosen)
    offer = kill_offer(now, [each.id for each in (running if scope == "statement" else sessions)], scope)
    about = wrap(f"{_SCOPES[scope]}. {note}".strip(), WIDTH)
    changed = sum(each.transaction.rows_modified or 0 for each in sessions if each.transaction)
    if changed and scope != "statement":
        about += labelled("risk", f"The server rolls back {plural(changed, 'changed row')}.", "warning")
    await confirm_and_run(console, offer, "Kill", about)


async def _kill_one(console: Console, now: Snapshot, id: int) -> None:
    kill_offer(now, [id], "session")  # Refuses before any question is asked.
    await _kill(console, now, [now.sessions.by_id[id]])


async def selected(console: Console) -> None:
    now = live_snapshot(console, console.server)
    if session := selected_session(console):
        await _kill_one(console, now, session.id)
    else:
        await by_id(console)


async def by_id(console: Console) -> None:
    server = console.server
    live_snapshot(console, server)
    typed = (await console.ask(Prompt("Kill session", example="its id")) or "").strip()
    if not typed:
        return
    if not (typed.isascii() and typed.isdigit() and len(typed) <= 20):
        raise UsageError(f"{one_line(typed, 30)!r} is not a session id.")
    await _kill_one(console, live_snapshot(console, server), int(typed))


async def listed(console: Console) -> None:
    now = live_snapshot(console, console.server)
    if not console.panel_state.filter.strip():
        raise UsageError(f"Filter the sessions first, with {console.keys['filter']}.")
    matching = [
        now.sessions.by_id[each.id] for each in listed_sessions(console) if each.id in now.sessions.by_id
    ]
    sessions = [session for session in matching if session.killable]
    if not sessions:
        raise UsageError("No session that may be killed matches the filter.")
    spared = len(matching) - len(sessions)
    await _kill(console, now, sessions, f"{plural(spared, 'other')} may not be killed." if spared else "")
