"""The lines around a panel: the heading, the warning that values are old, the timeline and the keys."""

from collections.abc import Iterable, Sequence

from mysqltop import units
from mysqltop.actions.offer import runs_by_key
from mysqltop.advice.finding import SEVERITY_RANK, Finding, Severity
from mysqltop.model.server import product
from mysqltop.timeline import Diagnosis, Mark
from mysqltop.tui.commands import COMMANDS
from mysqltop.tui.drawing.charts import runs, sparkline
from mysqltop.tui.drawing.findings import badge, incidents
from mysqltop.tui.drawing.lines import Line, Span, clip, dim, fit, joined, restyle, spread, strong, width_of
from mysqltop.tui.page import View
from mysqltop.tui.panel_state import PanelState
from mysqltop.tui.playhead import Playhead

WITH_OWN_FINDINGS = ("findings", "finding", "session", "differences")
ONLY_LIVE = ("fix", "kill", "add-server", "discover")
MARK_SYMBOLS = {
    "began": "▲",
    "worsened": "▲",
    "restart": "R",
    "failover": "F",
    "gap": "~",
    "variable": "v",
    "change": "c",
    "action": "x",
}


def _fitting(parts: Sequence[tuple[int, Line]], width: int, separator: str = "  ") -> list[Span]:
    """The parts in order, less as many of those with the highest numbers as it takes to fit."""
    kept = [(rank, part, width_of(part) + len(separator)) for rank, part in parts if part]
    while len(kept) > 1 and sum(size for _, _, size in kept) - len(separator) > width:
        kept.remove(max(reversed(kept), key=lambda entry: entry[0]))
    return joined([part for _, part, _ in kept], separator)


def _worst_of_each(servers: Iterable[Diagnosis]) -> list[Severity]:
    firsts = (found[0] for each in servers if (found := incidents(each.findings)))
    return [finding.severity for finding in firsts if finding.severity != "info"]


def _trouble_elsewhere(view: View) -> Line:
    worst = _worst_of_each(each for name, each in view.moment.items() if name != view.server)
    if not worst:
        return ""
    severity = max(worst, key=SEVERITY_RANK.__getitem__)
    return Span(f"{worst.count(severity)} {severity} elsewhere", f"{severity} strong", "fleet")


def _server_parts(view: View, others_read: bool) -> list[tuple[int, Line]]:
    server = view.now.server
    names = list(view.moment)
    parts: list[tuple[int, Line]] = [
        (0, clip(strong(view.server), view.width if server.missing else max(view.width // 3, 24))),
        (6, dim(f"{names.index(view.server) + 1}/{len(names)}") if len(names) > 1 else ""),
        (3, product(server.flavor, server.version)),
    ]
    if server.missing:
        return parts
    return [
        *parts,
        (4, view.now.replication.role or ""),
        (7, "read-only" if server.read_only else ""),
        (8, dim(f"up {units.duration(server.uptime)}")),
        (1, f"{units.count(server.queries_per_second)} qps"),
        (5, sparkline(view.recent("queries", 12), 12 if view.width >= 110 else 6, 10)),
        (2, f"{units.count(server.threads_running)} running"),
        (2, f"{units.count(server.connections)}/{units.count(server.max_connections)} conn"),
        (1, _trouble_elsewhere(view) if others_read else ""),
    ]


def _fleet_parts(view: View) -> list[tuple[int, Line]]:
    glances = [diagnosis.glance for diagnosis in view.moment.values()]
    parts: list[tuple[int, Line]] = [(0, strong(units.plural(len(glances), "server")))]
    for state in ("stalled", "down"):
        if count := sum(each.state == state for each in glances):
            parts.append((1, Span(f"{count} {state}", "critical strong")))
    troubled = _worst_of_each(each for each in view.moment.values() if each.glance.state == "up")
    for severity in ("critical", "warning"):
        if count := troubled.count(severity):
            parts.append((1, Span(f"{count} {severity}", f"{severity} strong")))
    rates = [each.queries_per_second for each in glances if each.queries_per_second is not None]
    return [*parts, (2, f"{units.count(sum(rates) if rates else None)} qps")]


def heading(view: View, playhead: Playhead, width: int, *, whole_fleet: bool) -> Line:
    time = view.time(view.now.wall) + (" UTC" if view.utc else "")
    if playhead.live:
        interval, asked = view.now.frame.tick.interval, playhead.monitor.interval if playhead.monitor else 0
        slowed = Span(f"slowed to {units.duration(interval)} ", "warning") if interval > asked * 1.05 else ""
        state = "live" if view.now.state == "up" or whole_fleet else view.now.state
        status: Line = [slowed, dim(f"{time} " if width >= 100 else ""), state, " "]
    elif playhead.seeking and playhead.is_outdated:
        target = view.time(playhead.position + view.now.wall - view.now.clock)
        status = f"GOING TO {target} {playhead.seeking.progress:4.0%} "
    elif playhead.monitor and playhead.past.span:
        behind = units.duration(round(playhead.past.span[1] - playhead.position))
        status = f"{'PAUSED' if playhead.paused else 'PAST'} {time} -{behind} "
    else:
        status = f"REPLAY {time} "
    parts = _fleet_parts(view) if whole_fleet else _server_parts(view, not playhead.seeking)
    line = spread([" ", *_fitting(parts, width - width_of(status) - 3)], status, width)
    if playhead.live:
        return restyle(line, "bar")
    return Span("".join(span.text for span in line), "past reverse")


def outage(view: View, width: int) -> list[Line]:
    """The bar that says that the server does not answer, since the values below it still look live."""
    tick = view.now.frame.tick
    if tick.state == "up":
        return []
    text = f" {tick.state.upper()}"
    if tick.since is not None:
        age = units.duration(round(max(tick.wall - tick.since, 0)))
        text += f" for {age}. Values are from {view.time(tick.since)}"
    error = tick.error or "no answer"
    return [restyle(fit(f"{text}. {error[0].upper()}{error[1:]}", width), "critical reverse")]


def title(view: View, state: PanelState, width: int) -> Line:
    """The panel's name and tabs, and the worst incident as far as there is room for it."""
    tabs = [
        Span(mode, "strong underline" if mode == state.mode else "dim", f"mode {mode}")
        for mode in state.panel.modes
    ]
    parts = [strong(state.panel.title.upper()), *tabs]
    is_crowded = width_of(joined(parts)) + len("CRITICAL") + 5 > width
    line = [Span(" "), *joined(parts, " " if is_crowded else "  ")]
    room = width - width_of(line) - 4
    worst = incidents(view.findings)
    if (
        not worst
        or worst[0].severity == "info"
        or room < len("CRITICAL")
        or state.panel.name in WITH_OWN_FINDINGS
    ):
        return line
    alert: Line = [badge(worst[0].severity), f" {worst[0].title}"] if room >= 30 else badge(worst[0].severity)
    return spread(line, [*restyle(clip(alert, room), command="findings"), Span(" ")], width)


def _mark_cell(mark: Mark) -> tuple[int, str, str]:
    if mark.severity and mark.kind in ("began", "worsened"):
        return SEVERITY_RANK[mark.severity] * 2, MARK_SYMBOLS[mark.kind], mark.severity
    return 3 if mark.kind in ("restart", "failover") else 1, MARK_SYMBOLS[mark.kind], "strong"


def timeline(view: View, playhead: Playhead, width: int, *, whole_fleet: bool) -> Line:
    first, last = playhead.past.span or (0.0, 0.0)
    offset = view.now.wall - view.now.clock
    left = f" {view.time(first + offset, date=playhead.monitor is None)} "
    right = f" {view.time(last + offset)} {'▶' if playhead.playing else '■'} {playhead.speed:g}x "
    size = max(width - len(left) - len(right), 1)

    def cell(clock: float) -> int:
        return min(max(round((clock - first) / ((last - first) or 1) * (size - 1)), 0), size - 1)

    here = cell(playhead.position)
    cells = [(-1, "━", "past")] * here + [(-1, "─", "dim")] * (size - here)
    for mark in playhead.marks:
        if mark.kind in MARK_SYMBOLS and (whole_fleet or mark.server == view.server):
            cells[cell(mark.clock)] = max(cells[cell(mark.clock)], _mark_cell(mark))
    cells[here] = (0, "●", "past strong")
    track = restyle(runs([(symbol, role) for _, symbol, role in cells]), command="seek")
    return [dim(left), *track, dim(right)]


def _has_fix(view: View, state: PanelState) -> bool:
    """Whether a key runs a fix of the finding that this panel is about. A first screen says so beside it."""
    if isinstance(state.selected, Finding):
        found = [state.selected]
    elif state.panel.name == "finding":
        found = [each for each in view.findings if (each.id, each.key) == state.subject]
    else:
        found = [each for each in incidents(view.findings)[:1] if each.panel == state.panel.name]
    return any(runs_by_key(fix) for each in found for fix in each.fix)


def _offered(
    view: View, state: PanelState, playhead: Playhead, back_to: str | None
) -> list[tuple[int, str, str]]:
    """The keys to offer, as (rank, command, label). A narrow screen drops the highest ranks first."""
    offered = [(1, "open", state.page.link_label if state.cursor is None else "open")] if state.link else []
    hints = [*(["fix"] if _has_fix(view, state) else []), *state.page.hints]
    hints = [id for id in hints if id in COMMANDS and (playhead.live or id not in ONLY_LIVE)]
    if not playhead.live:
        action = "resume" if playhead.paused else "pause" if playhead.playing else "play"
        offered += [(0, "live", "live")] if playhead.monitor else []
        offered += [(0, "earlier", "rewind"), (1, "pause", action)]
        offered += [(2, "next-finding", "finding"), (3, "jump", "time"), (5, "faster", "faster")]
        offered += [(2, "save", "save")] if playhead.monitor else [(5, "search", "search")]
    labels = {"zoom": "period"} if state.panel.has_period else {}
    for id in hints:
        rank = 1 if id in labels else 2 if playhead.live else 4
        offered.append((rank, id, labels.get(id) or COMMANDS[id].label or id))
    offered += [(3, "mode", "next tab")] if state.panel.modes else []
    offered += [(3, "filter", "filter"), (4, "sort", "sort")] if state.page.table else []
    offered += [(2, "earlier", "rewind"), (5, "pause", "pause")] if playhead.live else []
    offered += [(4, "next-server", "server")] if len(view.moment) > 1 and not state.panel.whole_fleet else []
    if state.filter or back_to:
        offered.append((1, "back", "clear" if state.filter else "fleet" if back_to == "fleet" else "back"))
    return [*offered, (2 if playhead.live else 3, "palette", "more")]


def _hint(view: View, command: str, label: str) -> Line:
    hint = view.hint(command, label)
    if hint and command == "earlier" and (later := view.keys.get("later")):
        hint.insert(1, Span(f" {later}", "strong", "later"))
    return hint


def footer(view: View, state: PanelState, playhead: Playhead, width: int, back_to: str | None) -> Line:
    right = [*joined([dim(state.position) if state.position else "", view.hint("help", "help")]), Span(" ")]
    parts: list[tuple[int, Line]] = [
        (-1, Span(f"/{state.filter}", "reverse", "filter") if state.filter else ""),
        *((rank, _hint(view, id, label)) for rank, id, label in _offered(view, state, playhead, back_to)),
        (2, view.hint("quit", "quit")),
    ]
    return spread([" ", *_fitting(parts, width - width_of(right) - 3)], right, width)
