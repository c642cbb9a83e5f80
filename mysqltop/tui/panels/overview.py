"""The first screen: what is wrong, who causes it and what to run; then metrics, workload and sessions."""

from msgspec.structs import replace

from mysqltop import units
from mysqltop.model.blind_spots import ERRORS_UNSEEN, blind_spots, lacks_performance_schema
from mysqltop.model.database_time import read_baseline
from mysqltop.model.vitals import ACTIVITY
from mysqltop.tui.drawing.findings import (
    MARGIN,
    brief,
    checks,
    checks_line,
    ended_line,
    headline,
    incidents,
    link_to,
    note,
)
from mysqltop.tui.drawing.lines import Line, Span, dim, plain
from mysqltop.tui.drawing.parts import spaced, unavailable_lines
from mysqltop.tui.drawing.table import Link
from mysqltop.tui.page import Page, View
from mysqltop.tui.panel_state import MIN_ROWS
from mysqltop.tui.panels import activity, session_table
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
    "CPU": "How busy the host's CPUs are. Swapping, or a data disk that is over 60% busy, is shown too.",
    "!": "An incident points to this panel.",
    **activity.GLOSSARY,
    **session_table.GLOSSARY,
}
STEADY_TICKS = 30


def _healthy_line(view: View) -> Line:
    """The line for a server with no incident. It says OK only if sessions, locks and statements are seen."""
    now = view.now
    if now.state != "up":
        return ""
    if blind := blind_spots(now):
        text = f"No incident found, but some {' and '.join(blind[:2])} cannot be seen.  "
        return [Span("?".ljust(MARGIN), "info strong"), text, *view.hint(blind[0], "says why")]
    baseline = read_baseline(now)
    is_learning = baseline.kind != "watched" and "period" in now.frame.latest
    learning = dim("  Still learning what is usual." if is_learning else "")
    unseen = dim(f"  {ERRORS_UNSEEN}" if lacks_performance_schema(now) else "")
    return [Span(f"{'OK':<{MARGIN}}", "ok strong"), "No incident.", unseen, learning]


def _findings(view: View) -> list[Line]:
    found = incidents(view.findings)
    if not found:
        lines = [_healthy_line(view), *ended_line(view, [view.server])]
    elif found[0].severity == "info":
        lines = note(view, found[0])
    else:
        lines = headline(view, found[0], view.server)
    others = found[1 : 4 if view.roomy else 2]
    for finding in others:
        lines.append(brief(view, finding, len(found) - 1 - len(others) if finding is others[-1] else 0))
    if view.problems:
        text = f"{units.plural(len(view.problems), 'problem')} with plugins or files"
        lines.append(
            [Span(" " * MARGIN), Span(text, "warning", "findings"), "  ", *view.hint("findings", "shows")]
        )
    # A slowdown's evidence is the workload, which needs the line more than a check does.
    is_crowded = not view.roomy and found and found[0].severity != "info" and found[0].panel == "statements"
    blocks = [line for line in lines if line], [] if is_crowded else checks_line(view, checks(view.findings))
    return spaced(*blocks) if found and view.roomy else [*blocks[0], *blocks[1]]


def _session_lines(view: View, rows: int) -> int:
    """Return the lines to leave for sessions: all that they need in an incident that is about them."""
    if any(each.severity != "info" and each.panel != "statements" for each in incidents(view.findings)):
        return max(rows + 2, MIN_ROWS)
    # The recent peak, so that the screen does not jump with each sample.
    peak = max(count or 0 for count in (rows, *view.recent(ACTIVITY + "running", STEADY_TICKS)))
    return max(min(int(peak) + 1, view.height // 4), MIN_ROWS + 2 * view.roomy)


def draw(view: View) -> Page:
    now, found = view.now, incidents(view.findings)
    link = link_to(found[0]) if found else Link("findings") if view.findings else None
    label = "evidence" if found else "checks"
    if not now.frame.latest:
        return Page(_findings(view), link=link)
    findings = _findings(view)
    top = [*([""] if view.roomy else []), *findings, *([""] if findings else [])]
    values = [*key_metrics(view), ""]
    table = session_table.busy_sessions(view)
    room = view.height - len(top) - len(values) - _session_lines(view, len(table.rows))
    gap = [""] if room > 4 else []
    if workload := activity.activity(view, room - len(gap)):
        values += [*workload, *gap]
    if now.state != "up":
        values = [Span(plain(line), "dim") for line in values]
    lines = [*top, *values]
    if now.sessions.missing:
        return Page(
            [*lines, *unavailable_lines(view, now.sessions.missing, "sessions")], link=link, link_label=label
        )
    if now.state != "up":
        table = replace(table, role=lambda _: "dim")
    return Page(lines, table, link, label, hints=("statements", "findings"))
