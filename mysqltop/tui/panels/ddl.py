"""DDL in progress, with the time that it may still take."""

from operator import attrgetter

from mysqltop import units
from mysqltop.model.ddl import Change, ddl_over
from mysqltop.text import one_line
from mysqltop.tui.drawing.charts import gauge
from mysqltop.tui.drawing.lines import Line, dim, wrap
from mysqltop.tui.drawing.parts import notes, unavailable_page
from mysqltop.tui.drawing.table import Column, Link, Table, numeric
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "DONE": "The server's own estimate. It can go back when the server finds more work, such as the writes "
    "made to the table meanwhile.",
    "LEFT": "At the pace of the last minute. Stages differ in pace, so take it as an order of magnitude.",
    "STAGE": "An online ALTER needs an exclusive metadata lock at its start and again at its end.",
}

COLUMNS: tuple[Column[Change], ...] = (
    numeric("ID", attrgetter("session")),
    Column("Account", attrgetter("account"), needs=120),
    numeric("Time", attrgetter("seconds"), units.duration),
    numeric("Done", attrgetter("done"), units.percent),
    numeric("Left", attrgetter("seconds_left"), lambda left: units.duration(left and round(left))),
    Column("Stage", attrgetter("stage"), limit=32),
    Column("Statement", attrgetter("statement"), limit=0),
)


def draw(view: View) -> Page:
    ddl = ddl_over(view.window)
    if ddl.missing:
        return unavailable_page(view, ddl.missing)

    def detail(change: Change) -> list[Line]:
        lines = wrap(one_line(change.statement), view.width, limit=4)
        if change.done is not None:
            end = (
                ""
                if change.seconds_left is None
                else f"  ends about {view.time(view.now.wall + change.seconds_left)}"
            )
            lines.append(
                [*gauge(change.done, min(view.width // 2, 60)), f" {units.percent(change.done)}", dim(end)]
            )
        return lines

    table = Table(
        COLUMNS,
        ddl.changes,
        key=attrgetter("session"),
        open=lambda change: Link("session", change.session),
        detail=detail,
        empty="No ALTER TABLE, CREATE INDEX or OPTIMIZE is running.",
    )
    unavailable = notes(view, ddl)
    return Page([*unavailable, ""] if unavailable else [], table, hints=("kill",) if ddl.changes else ())
