"""Findings as lines: the short form on a first screen, and the full one behind Enter."""

from collections.abc import Collection, Sequence

from mysqltop import units
from mysqltop.advice.finding import Finding, Fix, Severity
from mysqltop.advice.folding import relation
from mysqltop.text import one_line
from mysqltop.tui.drawing.lines import (
    Line,
    Span,
    clip,
    dim,
    joined,
    restyle,
    spread,
    strong,
    width_of,
    wrap,
)
from mysqltop.tui.drawing.parts import heading
from mysqltop.tui.drawing.table import Link, branches
from mysqltop.tui.page import View

MARGIN = 9
"""The width of a badge and the blank after it."""
RECENT = 900
"""Seconds for which a healthy first screen still tells of an incident that has ended."""


def incidents(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.kind == "incident"]


def checks(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.kind == "config"]


def badge(severity: Severity) -> Span:
    return Span(severity.upper(), f"{severity} {'reverse' if severity == 'critical' else 'strong'}")


def badge_lead(severity: Severity) -> list[Span]:
    return [badge(severity), Span(" " * (MARGIN - len(severity)))]


def link_to(finding: Finding, server: str | None = None) -> Link:
    return Link("finding", (finding.id, finding.key), server)


def _label(text: str) -> Span:
    return dim(f"{text:>{MARGIN - 1}} ")


def _short_fix(view: View, finding: Finding, server: str, roomy: bool) -> list[Line]:
    if not finding.fix:
        return []
    fix = finding.fix[0]
    lines = wrap(one_line(fix.text), view.width, lead=_label("fix"), limit=3 if roomy else 2)
    # The safest fix may be advice alone; the first statement on offer still belongs on the first screen.
    runnable = next((each for each in finding.fix if each.sql), None)
    if runnable and runnable is not fix:
        link = "then" if runnable.follows else "or"
        text = runnable.text.removeprefix(f"{link.capitalize()} ")
        lines += wrap(one_line(text[:1].upper() + text[1:]), view.width, lead=_label(link), limit=1)
    if runnable:
        where = f"on {runnable.server}" if runnable.server not in (None, server) else ""
        offer = view.hint("fix", "run it") if view.live and not runnable.manual else []
        *first, last = wrap(f"{one_line(runnable.sql or '')};", view.width, "strong", _label(""), limit=3)
        tail = joined([dim(where) if where else "", offer])
        fits = not tail or width_of(last) + width_of(tail) + 3 <= view.width
        lines += [*first, joined([last, tail], "   ")] if fits else [*first, last, [_label(""), *tail]]
    if roomy and (risk := (runnable or fix).risk):
        lines += wrap(one_line(risk), view.width, lead=_label("risk"), limit=1)
    return lines


def _verb(view: View, finding: Finding, server: str) -> str:
    culprit = view.moment[server].now.sessions.by_id.get(finding.sessions[0]) if finding.sessions else None
    return "query" if culprit is None else "last ran" if culprit.idle else "runs"


def _other_evidence(finding: Finding) -> list[str]:
    """The evidence without a line that only quotes the statement, which is shown by itself."""
    statement = one_line((finding.statement or "")[:2000])
    return [line for line in finding.evidence if not (statement and line.endswith(statement))]


def headline(view: View, finding: Finding, server: str, *, named: bool = False) -> list[Line]:
    """What is wrong, who causes it and what to run. `named` says on which server."""
    roomy = view.roomy
    text = f"{server}: {finding.title}" if named else finding.title
    severity = finding.worst_severity if named else finding.severity
    lines = wrap(one_line(text), view.width, "strong", badge_lead(severity), limit=4)
    lines = [restyle(line, command="evidence") for line in lines]
    if root := finding.root_cause:
        lines += wrap(
            one_line(f"{root.server}: {root.title}"),
            view.width,
            lead=_label("cause"),
            limit=2 if roomy else 1,
        )
    is_slowdown = finding.panel == "statements"
    if finding.statement and not (is_slowdown and one_line(finding.statement[:2000]) in text):
        statement = one_line(finding.statement[:2000])
        lines += wrap(
            statement, view.width, lead=_label(_verb(view, finding, server)), limit=2 if roomy else 1
        )
    # A slowdown's title says why only if it has more than one sentence.
    if is_slowdown and not roomy and ". " not in text and (why := _other_evidence(finding)):
        lines += wrap(one_line(why[0]), view.width, lead=_label("why"), limit=2)
    for position, evidence in enumerate(_other_evidence(finding)[: 3 if roomy else 0]):
        lines.append(clip([_label("" if position else "seen"), one_line(evidence)], view.width))
    return [*lines, *_short_fix(view, finding, server, roomy)]


def note(view: View, finding: Finding) -> list[Line]:
    """The short form of a finding that harms nobody."""
    title = wrap(one_line(finding.title), view.width, lead=badge_lead(finding.severity), limit=2)
    fix = wrap(one_line(finding.fix[0].text), view.width, "dim", _label("fix"), 1) if finding.fix else []
    return [restyle(line, command="evidence") for line in (*title, *fix)]


def brief(view: View, finding: Finding, more: int = 0, server: str = "") -> Line:
    """One line, with how many `more` are not shown."""
    text = one_line(f"{server}: {finding.title}" if server else finding.title)
    rest = view.hint("findings", f"{more} more") if more else []
    return restyle(spread([*badge_lead(finding.severity), text], rest, view.width + 1), command="findings")


def ended_line(view: View, servers: Collection[str]) -> list[Line]:
    """Draw the line about an incident that ended lately.

    Most incidents are over before anyone looks, and then "No incident" is half of the truth.
    """
    now = max(view.moment[server].glance.clock for server in servers)
    for mark in reversed(view.past.marks):
        if mark.clock < now - RECENT:
            break
        harmful = mark.severity != "info" and mark.id not in view.check_ids
        if mark.kind == "ended" and harmful and mark.server in servers and mark.clock <= now:
            where = f" on {mark.server}" if len(servers) > 1 else ""
            text = one_line(f"{units.duration(round(now - mark.clock))} ago{where}: {mark.text}")
            rewind = view.hint("previous-finding", "go back")
            label = "unseen" if mark.unseen else "ended"
            return [spread([dim(label.ljust(MARGIN)), text], [" ", *rewind], view.width)]
    return []


def checks_line(view: View, found: Sequence[Finding]) -> list[Line]:
    if not found:
        return []
    role = "dim" if found[0].severity == "info" else found[0].severity
    label = "check" if role == "dim" else "CHECK"
    left = [Span(f"{label:<{MARGIN}}", role), Span(one_line(found[0].title), "dim" if role == "dim" else "")]
    right = view.hint("findings", units.plural(len(found), "check"))
    return [restyle(spread(left, [" ", *right], view.width), command="findings")]


def _full_fix(view: View, number: int, fix: Fix, offer: Line) -> list[Line]:
    lines = wrap(fix.text, view.width, lead=strong(f"{number}. "))
    if fix.sql:
        lines += wrap(f"{fix.sql};", view.width, "strong", " " * 5)
    notes = (
        ("on", fix.server if fix.server != view.server else None),
        ("risk", fix.risk),
        ("undo", fix.undo and f"{fix.undo};"),
        ("note", "Takes effect after a restart." if fix.restart else None),
        ("note", "Never run by a key: judge it, and run it yourself." if fix.manual and fix.sql else None),
    )
    for label, text in notes:
        lines += wrap(text, view.width, lead=dim(f"   {label:<6}")) if text else []
    return [*lines, *([joined(["   ", offer], "")] if offer else [])]


def _chain(view: View, finding: Finding) -> list[Line]:
    """The tree from the root cause down, with `finding` in bold."""
    root = finding.root_cause or finding
    outline = [(0, root), *root.outline()]
    lines = heading("Cause and consequences")
    drawn = branches([depth for depth, _ in outline])
    for branch, (_, each) in zip(drawn, outline, strict=True):
        where = f"{each.server}: " if each.server != view.server else ""
        kind = "setting: " if each.kind != root.kind else ""
        text = Span(one_line(f"{where}{kind}{each.title}"), "strong" if each.ref == finding.ref else "")
        lines.append(clip([dim(branch), text], view.width))
    return lines


def _consequences(view: View, finding: Finding) -> list[Line]:
    """Each consequence with its own evidence. Its fixes are left out: the cause is what to fix."""
    lines: list[Line] = []
    for each in finding.consequences:
        lines += heading(f"{relation(each.kind, one_line(each.server), one_line(finding.server))}: {each.id}")
        lines += wrap(each.title, view.width, lead=badge_lead(each.severity))
        lines += (line for evidence in each.evidence for line in wrap(evidence, view.width, lead=dim("· ")))
    return lines


def in_full(view: View, finding: Finding) -> list[Line]:
    lines = wrap(finding.title, view.width, "strong", badge_lead(finding.severity))
    facts = [finding.id]
    if finding.since is not None and finding.kind == "incident":
        facts.append(
            f"since {view.time(finding.since)} ({units.duration(round(view.now.wall - finding.since))})"
        )
    if finding.sessions:
        facts.append("caused by " + ", ".join(map(str, finding.sessions[:10])))
    if finding.victims:
        facts.append(f"{len(finding.victims):,} affected")
    lines += wrap(" · ".join(facts), view.width, "dim", " " * MARGIN)
    if finding.consequences or finding.root_cause:
        lines += _chain(view, finding)
    if finding.own_evidence:
        lines += heading("Evidence")
        for evidence in finding.own_evidence:
            lines += wrap(evidence, view.width, lead=dim("· "))
    if finding.statement and len(_other_evidence(finding)) == len(finding.evidence):
        lines += [*heading("Statement"), *wrap(finding.statement, view.width, limit=8)]
    lines += heading("What to do") if finding.fix else []
    return [*lines, *fix_lines(view, finding.fix), *_consequences(view, finding)]


def fix_lines(view: View, fixes: Sequence[Fix]) -> list[Line]:
    lines: list[Line] = []
    first_runnable = next((fix for fix in fixes if fix.sql and not fix.manual), None)
    for number, fix in enumerate(fixes, 1):
        offer = view.hint("fix", "run it") if view.live and fix is first_runnable else []
        lines += _full_fix(view, number, fix, offer)
    return lines
