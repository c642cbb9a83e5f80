"""What the user is pointing at, for the commands that act on it."""

from mysqltop.advice.finding import Finding
from mysqltop.model.section import Unavailable
from mysqltop.model.sessions import Session
from mysqltop.tui.app import Console


def selected_session(console: Console) -> Session | None:
    """The session that is open, or that the row under the cursor leads to."""
    place, by_id = console.place, console.view.now.sessions.by_id
    if place.panel.name == "session":
        return by_id.get(place.subject)
    link = place.link
    return by_id.get(link.subject) if link and link.panel == "session" else None


def listed_sessions(console: Console) -> list[Session]:
    """The table's sessions after the filter, those out of view included."""
    return [row for row in console.place.rows if isinstance(row, Session)]


def finding_in_view(console: Console) -> tuple[str, Finding] | None:
    """With its server: the finding that is open or selected, or else the one on top of the first screen."""
    place, moment = console.place, console.playhead.moment
    if place.panel.name == "fleet":
        server = place.page.link.server if place.page.link else None
    else:
        server = console.server
    if server not in moment or server is None:
        return None
    findings = moment[server].findings
    if place.panel.name == "finding":
        found = [each for each in findings if (each.id, each.key) == place.subject]
    elif isinstance(place.selected, Finding):
        found = [place.selected]
    else:
        found = [each for each in findings if each.kind == "incident"]
    return (server, found[0]) if found else None


def unavailable_in_view(console: Console) -> list[Unavailable]:
    """The gaps that the open panel has drawn."""
    return list(dict.fromkeys(console.place.unavailable))
