"""Statement digests, by what they cost now."""

import re
from operator import attrgetter

from mysqltop import units
from mysqltop.model.statements import Digest
from mysqltop.text import one_line
from mysqltop.tui.drawing.lines import Line, dim, wrap
from mysqltop.tui.drawing.parts import Trend, charts, notes, unavailable_page
from mysqltop.tui.drawing.rates import amount, latency
from mysqltop.tui.drawing.table import Column, Link, Table, numeric, or_blank
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "LOAD": "Average active sessions: seconds of execution a second. A statement counts when it "
    "ends, so look for one that is still running among the sessions.",
    "LATENCY": "The mean time of one call between the last two samples.",
    "P95, P99": "Since the server first saw the statement, not now. MySQL 8 and later.",
    "ROWS EXAMINED": "For one call. Far more than the rows SENT calls for an index.",
    "NOTES": "scan: most calls used no index. join: a join without an index. tmp: temporary tables, "
    "disk: those on disk. errors: some calls failed.",
}
TRENDS = (Trend("Queries/s", "queries", at_least=10), Trend("Running", "running", at_least=4))
_PADDING = re.compile(r"`| (?=[.,)])|(?<=[.(]) ")
WASTEFUL = 1000
"""Rows examined for each one that is sent or changed."""


def digest_text(digest: Digest) -> str:
    return _PADDING.sub("", digest.text)


def _notes(digest: Digest) -> str:
    flags = {
        "scan": digest.no_index_share >= 0.5 and not digest.full_joins_per_second,
        "join": digest.full_joins_per_second,
        "tmp": digest.temp_tables_per_second and not digest.disk_temp_tables_per_second,
        "disk": digest.disk_temp_tables_per_second,
        "errors": digest.errors_per_second,
    }
    return " ".join(flag for flag, holds in flags.items() if holds)


def _waste(digest: Digest) -> str:
    return (
        "warning" if digest.rows_examined >= WASTEFUL * max(digest.rows_sent, digest.rows_affected, 1) else ""
    )


COLUMNS: tuple[Column[Digest], ...] = (
    numeric("Load", attrgetter("load"), amount),
    numeric("Share", attrgetter("share"), units.percent, needs=100),
    numeric("Calls/s", attrgetter("calls_per_second"), amount),
    numeric("Latency", attrgetter("latency"), latency),
    numeric("P95", attrgetter("p95"), or_blank(latency), needs=100),
    numeric("P99", attrgetter("p99"), or_blank(latency), needs=120),
    Column("Rows examined", attrgetter("rows_examined"), units.count, right=True, role=_waste),
    numeric("Sent", attrgetter("rows_sent"), units.count),
    numeric("Affected", attrgetter("rows_affected"), units.count, needs=140),
    numeric("Tmp/s", attrgetter("temp_tables_per_second"), amount, needs=140),
    Column("Notes", _notes),
    Column("DB", attrgetter("db"), limit=16, needs=120),
    Column("Statement", digest_text, limit=0),
)


def draw(view: View) -> Page:
    statements = view.now.statements
    if statements.missing:
        return unavailable_page(view, statements.missing)

    def detail(digest: Digest) -> list[Line]:
        lines = wrap(one_line(digest.sample or digest_text(digest)), view.width, limit=3)
        return [*lines, *[""] * (3 - len(lines))]

    summary = dim(
        f"Ended in the {units.duration(round(statements.seconds, 1))} "
        f"up to {view.time(view.now.wall - statements.age)}. "
        f"Average active sessions: {amount(statements.load)}."
    )
    table = Table(
        COLUMNS,
        statements.digests,
        key=attrgetter("db", "digest"),
        open=lambda digest: Link("digest", (digest.db, digest.digest)),
        detail=detail,
        search=lambda digest: f"{digest.db} {digest_text(digest)} {_notes(digest)}",
        empty="No statement has ended in that time.",
    )
    trends = [*charts(view, TRENDS), ""] if view.height >= 30 else []
    return Page(
        [*trends, summary, *notes(view, unavailable=statements.unavailable.items())],
        table,
        hints=("depth", "copy"),
    )
