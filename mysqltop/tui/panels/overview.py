"""The first screen: what is wrong, who causes it and what to run; then the key metrics and the sessions."""

from dataclasses import replace

from mysqltop import units
from mysqltop.tui.drawing.findings import (
    MARGIN,
    brief,
    checks,
    checks_line,
    ended_line,
    headline,
    incidents,
    link_to,
)
from mysqltop.tui.drawing.lines import Line, Span, plain
from mysqltop.tui.drawing.parts import Trend, charts, spaced, unavailable_lines
from mysqltop.tui.drawing.table import Link
from mysqltop.tui.page import Page, View
from mysqltop.tui.panels import session_table
from mysqltop.tui.panels.key_metrics import key_metrics

GLOSSARY = {
    "qps": "Statements a second from clients.",
    "running": "Threads_running, which also counts mysqltop, the event scheduler and replication's threads.",
    "conn": "Connections against max_connections.",
    "Active sessions": "Sessions that are not idle.",
    "Lock waits": "Sessions that wait for a row, metadata, table or any other lock.",
    "Semaphore waits": "The longest wait for one of InnoDB's mutexes or rw-locks.",
    "History list": "History list length: transactions whose old row versions are not yet purged.",
    "Checkpoint age": "As a share of the redo log. Writers pause at the gauge's mark.",
    "Page cleaner": "Dirty pages flushed a second.",
    "Replica lag": "True replication lag. On a source, its replicas; in a cluster, its healthy members.",
    "Memory": "mysqld's resident size, or else what its instruments count.",
    "Disk busy": "How busy the data directory's disk is. Swapping, if there is any, takes its place.",
    "!": "An incident points to this panel.",
    **session_table.GLOSSARY,
}
TRENDS = (
    Trend("Queries/s", "queries", at_least=10),
    Trend("Running", "running", at_least=8),
    Trend("Connections", "connections", at_least=10),
)


def _healthy_line(view: View) -> Line:
    """The line for a server with no incident. It says OK only if sessions and locks can be seen."""
    now = view.now
    if now.state != "up":
        return ""
    blind = [
        name
        for name in ("sessions", "locks")
        if getattr(now, name).missing or "all" in getattr(now, name).unavailable
    ]
    if blind:
        text = f"No incident found, but some {' and '.join(blind)} cannot be seen.  "
        return [Span("?".ljust(MARGIN), "info strong"), text, *view.hint(blind[0], "says why")]
    return [Span(f"{'OK':<{MARGIN}}", "ok strong"), "No incident."]


def _findings(view: View) -> list[Line]:
    found = incidents(view.findings)
    lines = (
        headline(view, found[0], view.server)
        if found
        else [_healthy_line(view), *ended_line(view, [view.server])]
    )
    others = found[1 : 4 if view.roomy else 2]
    for finding in others:
        lines.append(brief(view, finding, len(found) - 1 - len(others) if finding is others[-1] else 0))
    if view.problems:
        text = f"{units.plural(len(view.problems), 'problem')} with plugins or files"
        lines.append(
            [Span(" " * MARGIN), Span(text, "warning", "findings"), "  ", *view.hint("findings", "shows")]
        )
    blocks = [line for line in lines if line], checks_line(view, checks(view.findings))
    return spaced(*blocks) if found and view.roomy else [*blocks[0], *blocks[1]]


def draw(view: View) -> Page:
    now, found = view.now, incidents(view.findings)
    link = link_to(found[0]) if found else Link("findings") if view.findings else None
    label = "evidence" if found else "checks"
    if not now.frame.latest:
        return Page(_findings(view), link=link)
    values = spaced(key_metrics(view), charts(view, TRENDS, view.height // 8) if view.height >= 44 else [])
    if now.state != "up":
        values = [Span(plain(line), "dim") for line in values]
    findings = _findings(view)
    lines = [
        *([""] if len(findings) < view.height // 3 or view.roomy else []),
        *spaced(findings, values),
        "",
    ]
    if now.sessions.missing:
        return Page(
            [*lines, *unavailable_lines(view, now.sessions.missing, "sessions")], link=link, link_label=label
        )
    table = session_table.busy_sessions(view)
    if now.state != "up":
        table = replace(table, role=lambda _: "dim")
    return Page(lines, table, link, label, hints=("findings",))
