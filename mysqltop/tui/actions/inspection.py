"""What is read only because the user asks: a session in depth, a plan, table sizes, fresh summaries."""

from mysqltop.actions.explain import DEADLINE, explain, explainable, inspect_sample
from mysqltop.actions.inspection import Inspection
from mysqltop.actions.session import inspect_session
from mysqltop.errors import UsageError
from mysqltop.model.snapshot import Snapshot
from mysqltop.monitor import Monitor
from mysqltop.sources.tables import ON_REQUEST
from mysqltop.tui.actions.confirmation import WIDTH, labelled, live_monitor, live_snapshot
from mysqltop.tui.app import Console
from mysqltop.tui.dialogs import Confirm
from mysqltop.tui.drawing.lines import wrap
from mysqltop.tui.drawing.table import Link
from mysqltop.tui.panels.digest import Chosen, find_statement, key_of
from mysqltop.tui.selection import finding_in_view, selected_session, selected_statement

_SAFEGUARDS = (
    "To plan it, the server may run its subqueries and stored functions. It runs in a read-only "
    f"transaction, so no table can change, and is stopped after {DEADLINE:g} s."
)


def _present(console: Console) -> tuple[Monitor, Snapshot]:
    """The monitor and the live snapshot, for a read. A server marked read-only allows it too."""
    if console.monitor is None:
        raise UsageError("This is a recording: nothing can be asked of the server.")
    if not console.playhead.live:
        raise UsageError(f"This is the past: press {console.keys['live']} for the present first.")
    now = console.monitor.moment[console.server].now
    if now.state != "up":
        raise UsageError(f"{now.name} does not answer, so nothing is sent to it.")
    return console.monitor, now


def _subject(console: Console) -> int | Chosen:
    """The session or the digest that is pointed at, or else what the finding in view blames."""
    state = console.panel_state
    if statement := selected_statement(console):
        return statement
    if session := selected_session(console):
        return session.id
    if state.panel.name in ("overview", "finding", "findings") and (blamed := finding_in_view(console)):
        if blamed[1].sessions:
            return blamed[1].sessions[0]
        if (key := key_of(console.view, blamed[1])) and (statement := find_statement(console.view, key)):
            return statement
    raise UsageError("Select a session or a statement first.")


async def _offer_to_explain(console: Console, found: Inspection) -> None:
    seen = live_snapshot(console, found.server)
    sql = explainable(found)
    if sql is None:
        raise UsageError("This statement has no plan, or its whole text is not known.")
    lines = [*wrap(_SAFEGUARDS, WIDTH), "", *labelled("in", found.db), *wrap(f"{sql};", WIDTH, "strong")]
    if await console.ask(Confirm(f"Explain it on {found.server}?", lines, console.role_styles, "run it")):
        monitor = live_monitor(console, found.server)
        console.show_notice("Explaining…")
        await explain(monitor, found, seen)
        console.show_notice("")
        console.panel_state.set_mode(console.panel_state.panel.first_mode)


async def _open(console: Console, subject: int | Chosen) -> Inspection | None:
    monitor, now = _present(console)
    state = console.panel_state
    if isinstance(subject, int):
        console.show_notice(f"Reading session {subject}…")
        found = await inspect_session(monitor, now, subject)
    else:
        running = (
            each.id
            for each in now.sessions.active
            if subject.digest and each.execution and each.execution.digest == subject.digest
        )
        if not subject.sample and (id := next(running, None)) is not None:
            return await _open(console, id)
        console.show_notice("Reading its tables…")
        text = subject.sample or subject.text
        found = await inspect_sample(monitor, now, text, subject.db, is_digest=not subject.sample)
    console.show_notice("")
    if console.panel_state is not state or console.server != found.server:
        return None
    again = isinstance(state.subject, Inspection)
    if again:
        console.navigator.back()
    console.follow(Link("depth", found, found.server, state.mode if again else None))
    return found


async def in_depth(console: Console) -> None:
    if isinstance(found := console.panel_state.subject, Inspection):
        if found.plan:
            raise UsageError(f"Its plan is known already; {console.keys.get('read', 'read')} reads it again.")
        await _offer_to_explain(console, found)
        return
    monitor, now = _present(console)
    found = await _open(console, _subject(console))
    if found and found.session is None and explainable(found) and not monitor.targets[now.name].read_only:
        await _offer_to_explain(console, found)


async def read_now(console: Console) -> None:
    monitor, now = _present(console)
    subject = console.panel_state.subject
    if isinstance(subject, Inspection) and subject.session:
        await _open(console, subject.session.id)
    elif console.panel_state.panel.name == "tables":
        for source in ON_REQUEST:
            monitor.request(now.name, source)
        console.show_notice("Reading the tables…")
    else:
        monitor.hurry(now.name)
        console.show_notice("Everything is read again in the next sample.")
