"""The sessions of one user, host, database, state or statement digest."""

from mysqltop.text import one_line
from mysqltop.tui.drawing.lines import dim, wrap
from mysqltop.tui.page import Page, View
from mysqltop.tui.panels import session_table as shared
from mysqltop.tui.panels.sessions import grouping

GLOSSARY = shared.GLOSSARY


def draw(view: View) -> Page:
    mode, name = view.subject
    name_of = grouping(view.now, mode)
    members = [each for each in view.now.sessions.all if each.role != "monitor" and name_of(each) == name]
    return Page(
        wrap(one_line(name), view.width, "strong", dim(f"{mode}  "), limit=3),
        shared.session_table(view, members, "This group is empty now."),
        hints=("kill",),
    )
