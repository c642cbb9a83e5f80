"""One finding, with its evidence and every fix."""

from mysqltop.advice.finding import Finding
from mysqltop.tui.drawing.findings import in_full
from mysqltop.tui.drawing.lines import Line, Span, dim, wrap
from mysqltop.tui.drawing.table import Link
from mysqltop.tui.page import Page, View
from mysqltop.tui.panels import PANELS
from mysqltop.tui.panels.digest import key_of

GLOSSARY = {
    "Cause and consequences": "Each line is explained by the one that it hangs from. Fix the top one.",
    "What to do": "The safest fix comes first. Nothing runs until you confirm its exact statement.",
}


def _gone(view: View) -> list[Line]:
    ends = [mark for mark in view.marks if mark.kind == "ended" and (mark.id, mark.key) == view.subject]
    if not ends:
        return [dim("This finding does not hold at this moment.")]
    words, role = ("Out of sight since", "warning") if ends[-1].unseen else ("Ended at", "ok strong")
    return [
        Span(f"{words} {view.time(ends[-1].wall)}.", role),
        "",
        *wrap(ends[-1].text, view.width, "dim"),
    ]


def _holds(root: Finding, view: View) -> bool:
    own = (each for each in root.chain if each is root or each.server == root.server)
    return any((each.id, each.key) == view.subject for each in own)


def draw(view: View) -> Page:
    # One that has become a consequence is shown under its cause.
    finding = next((root for root in view.findings if _holds(root, view)), None)
    if finding is None:
        return Page(_gone(view))
    panel = PANELS.get(finding.panel or "")
    if panel is None or not panel.listed:
        return Page(in_full(view, finding), hints=("copy",))
    if panel.name == "statements" and (key := key_of(view, finding)):
        return Page(in_full(view, finding), link=Link("digest", key), link_label="statement", hints=("copy",))
    culprit = (
        finding.sessions[0] if finding.sessions and panel.name in ("sessions", "locks", "purge") else None
    )
    mode = "deadlock" if finding.id == "deadlock" else panel.first_mode
    return Page(
        in_full(view, finding),
        link=Link(panel.name, culprit, mode=mode if mode in panel.modes else None),
        link_label=panel.title.lower(),
        hints=("copy",),
    )
