"""What the user is pointing at, for the commands that act on it."""

from mysqltop.actions.inspection import Inspection
from mysqltop.advice.finding import Finding, Fix
from mysqltop.model.section import Unavailable
from mysqltop.model.sessions import Session
from mysqltop.tui.app import Console
from mysqltop.tui.panels.digest import Chosen, find_statement


def selected_session(console: Console) -> Session | None:
    """The session that is open, or that the row under the cursor leads to."""
    state, by_id = console.panel_state, console.view.now.sessions.by_id
    if state.panel.name == "session":
        return by_id.get(state.subject)
    link = state.link
    return by_id.get(link.subject) if link and link.panel == "session" else None


def selected_statement(console: Console) -> Chosen | None:
    """The statement that is open, or that the row under the cursor leads to."""
    state = console.panel_state
    if state.panel.name == "digest":
        return find_statement(console.view, state.subject)
    link = state.link if state.cursor is not None else None
    return find_statement(console.view, link.subject) if link and link.panel == "digest" else None


def listed_sessions(console: Console) -> list[Session]:
    """The table's sessions after the filter, those out of view included."""
    return [row for row in console.panel_state.rows if isinstance(row, Session)]


def finding_in_view(console: Console) -> tuple[str, Finding] | None:
    """The open or selected finding, or else the first screen's top one, with its server."""
    state, moment = console.panel_state, console.playhead.moment
    if state.panel.name == "fleet":
        server = state.page.link.server if state.page.link else None
    else:
        server = console.server
    if server not in moment or server is None:
        return None
    findings = moment[server].findings
    if state.panel.name == "finding":
        found = [each for each in findings if (each.id, each.key) == state.subject]
    elif isinstance(state.selected, Finding):
        found = [state.selected]
    else:
        found = [each for each in findings if each.kind == "incident"]
    return (server, found[0]) if found else None


def plan_in_view(console: Console) -> tuple[Inspection, list[Fix]] | None:
    """The open plan and the statements that its advice proposes, if it proposes any."""
    found = console.panel_state.subject
    if not isinstance(found, Inspection) or not found.advice:
        return None
    fixes = [fix for fix in found.advice.fixes if fix.sql]
    return (found, fixes) if fixes else None


def unavailable_in_view(console: Console) -> list[Unavailable]:
    """The gaps that the open panel has drawn."""
    return list(dict.fromkeys(console.panel_state.unavailable))
