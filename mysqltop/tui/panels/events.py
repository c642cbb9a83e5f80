"""The timeline's marks as a list. Enter goes to one."""

from operator import attrgetter

from mysqltop.timeline import Mark
from mysqltop.tui.drawing.lines import wrap
from mysqltop.tui.drawing.table import Column, Link, Table
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "▲": "On the timeline: a finding began or got worse.",
    "R": "The server restarted.",
    "F": "A failover: another server answers at this address.",
    "unseen": "A finding went out of sight, and may go on.",
    "~": "A gap in the sampling.",
    "v": "A global variable changed.",
    "x": "An action was taken from the console.",
}


def _role(mark: Mark) -> str:
    return "dim" if mark.kind == "ended" else mark.severity or ""


def draw(view: View) -> Page:
    columns: list[Column[Mark]] = [
        Column("Time", attrgetter("wall"), view.time),
        *([Column("Server", attrgetter("server"))] if len(view.moment) > 1 else []),
        Column("Event", lambda mark: "unseen" if mark.unseen else mark.kind, role=_role),
        Column("What", attrgetter("text"), limit=0),
    ]
    table = Table(
        columns,
        view.past.marks[::-1],
        key=attrgetter("server", "clock", "kind", "id", "key"),
        open=lambda mark: Link("overview", server=mark.server, clock=mark.clock),
        detail=lambda mark: wrap(mark.text, view.width, limit=3),
        search=lambda mark: f"{mark.server} {mark.kind} {mark.id} {mark.text}",
        empty="Nothing has happened yet.",
    )
    return Page(table=table)
