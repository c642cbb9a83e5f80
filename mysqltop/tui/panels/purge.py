"""The history list, and the transactions that keep it from shrinking."""

from operator import attrgetter

from mysqltop import units
from mysqltop.model.read_views import ReadView, read_views
from mysqltop.model.trends import purge_trend
from mysqltop.tui.drawing.lines import Span, dim, strong
from mysqltop.tui.drawing.parts import (
    Trend,
    charts,
    exact,
    fields,
    heading,
    notes,
    per_second,
    signed,
    spaced,
    unavailable_page,
)
from mysqltop.tui.drawing.table import Column, Link, Table, numeric, or_blank
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "History list length": "Committed transactions whose undo is not yet purged. Reads slow as it grows.",
    "Growth": "Its change a second over the last minute; negative while purge catches up.",
    "Purged": "Transactions that purge clears a second.",
    "DML delay": "How long innodb_max_purge_lag holds back each changed row.",
    "Read views": "Purge cannot pass the oldest of these. Ending any other frees nothing.",
    "READ VIEW": "seen: InnoDB's status lists it. inferred: from the isolation level and age.",
}


def _kind(view: ReadView) -> str:
    return "backup" if view.backup else "idle" if view.idle else "running"


COLUMNS: tuple[Column[ReadView], ...] = (
    numeric("Session", attrgetter("session")),
    Column("User", attrgetter("user"), limit=14),
    Column("Host", attrgetter("host"), needs=110),
    numeric("Age", lambda view: view.seconds and int(view.seconds), units.duration),
    numeric("Changed", attrgetter("rows_modified"), or_blank(units.count), needs=100),
    Column("Kind", _kind),
    Column("Read view", lambda view: "seen" if view.proven else "inferred"),
    Column("Statement", attrgetter("statement"), limit=0),
)


def draw(view: View) -> Page:
    purge, trend = view.now.purge, purge_trend(view.window)
    if purge.missing:
        return unavailable_page(view, purge.missing)
    values = fields(
        [
            ("History list length", strong(exact(purge.history_list_length))),
            ("Growth", [per_second(trend.growth_per_second, signed), dim(" over a minute")]),
            ("Purged", per_second(trend.purged_per_second)),
            ("Clear in", units.duration(round(trend.seconds_to_clear)) if trend.seconds_to_clear else None),
            ("Purge threads", exact(purge.threads)),
            ("Max purge lag", exact(purge.max_lag) if purge.max_lag else None),
            (
                "DML delay",
                Span(units.duration(purge.dml_delay), "warning") if purge.dml_delay else None,
            ),
        ],
        view.width,
    )
    lines = spaced(
        charts(view, [Trend("History list length", "history_list", at_least=1000)]),
        [*values, *notes(view, purge, unavailable=trend.unavailable.items())],
        heading("Read views that block purge", "oldest first"),
    )
    table = Table(
        COLUMNS,
        view.now.derive(read_views),
        key=lambda holder: holder.transaction if holder.session is None else holder.session,
        open=lambda holder: None if holder.session is None else Link("session", holder.session),
        empty="None.",
    )
    return Page(lines, table, hints=("kill",))
