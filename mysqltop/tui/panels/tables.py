"""Table sizes, spare indexes and the checks of the schema, all read on request."""

from operator import attrgetter

from mysqltop import units
from mysqltop.advice.finding import Finding
from mysqltop.model.tables import NOT_ASKED, SpareIndex, TableSize, read_tables
from mysqltop.tui.drawing.findings import link_to
from mysqltop.tui.drawing.lines import Line, dim, wrap
from mysqltop.tui.drawing.parts import notes, unavailable_lines
from mysqltop.tui.drawing.table import Column, Table, numeric
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "sizes": "The engine's own statistics: ROWS can be off by half. FREE is space inside the table's file, "
    "or inside the whole tablespace if tables share it.",
    "redundant": "Another index begins with the same columns, and can serve the same lookups.",
    "unused": "Not read on this server since it started, although its table was used. Unique indexes are "
    "never listed as unused.",
    "checks": "Tables without a primary key, AUTO_INCREMENT near its limit, page compression, MyISAM.",
}
CHECKS = ("table-without-primary-key", "auto-increment-near-limit", "page-compression", "myisam-tables")

_SIZES: tuple[Column[TableSize], ...] = (
    numeric("Size", attrgetter("bytes"), units.size),
    numeric("Data", attrgetter("data_bytes"), units.size),
    numeric("Indexes", attrgetter("index_bytes"), units.size),
    numeric("Free", attrgetter("free_bytes"), units.size),
    numeric("Rows", attrgetter("rows"), units.count),
    Column("Engine", attrgetter("engine")),
    Column("Table", attrgetter("name"), limit=0),
)
_INDEXES: tuple[Column[SpareIndex], ...] = (
    Column("Table", attrgetter("table"), limit=40),
    Column("Index", attrgetter("name"), limit=32),
    Column(
        "Why", lambda index: ", ".join(["redundant"] * bool(index.covered_by) + ["unused"] * index.unused)
    ),
    Column("Columns", attrgetter("columns"), limit=0),
)
_CHECKS: tuple[Column[Finding], ...] = (
    Column("Severity", attrgetter("severity"), role=attrgetter("severity")),
    Column("Finding", attrgetter("title"), limit=0),
)


def _advice(view: View, index: SpareIndex) -> list[Line]:
    if index.covered_by:
        why = f"Covered by {index.covered_by}. Check that no statement names it in a hint."
    else:
        why = (
            f"Not read in the {units.duration(view.now.server.uptime)} since this server started. "
            "A rare job, a replica or a foreign key may still need it."
        )
    return [*wrap(why, view.width, "dim"), *wrap(f"{index.drop};", view.width)]


def draw(view: View) -> Page:
    tables = view.now.derive(read_tables)
    if tables.missing == NOT_ASKED and not view.live:
        return Page([dim("Tables had not been read at this moment.")])
    if tables.missing:
        offer = view.hint("read", "read sizes and indexes, of at most 1,000 tables") if view.live else []
        return Page([*unavailable_lines(view, tables.missing), "", offer], hints=("read",))
    read_at = view.time(view.now.wall - tables.age)
    total = units.size(sum(table.bytes for table in tables.sizes))
    summary = f"{units.plural(len(tables.sizes), 'table')}, {total}, read at {read_at}."
    lines = [*notes(view, unavailable=tables.unavailable.items()), dim(summary)]
    if view.mode == "indexes":
        indexes = Table(
            _INDEXES,
            tables.spare_indexes,
            key=attrgetter("table", "name"),
            detail=lambda index: _advice(view, index),
            empty="No index is known to be redundant or unused.",
        )
        return Page(lines, indexes, hints=("read", "copy"))
    if view.mode == "checks":
        found = [finding for finding in view.findings if finding.id in CHECKS]
        empty = "The checks have found nothing. They run within ten seconds of the read."
        return Page(
            lines, Table(_CHECKS, found, attrgetter("id", "key"), open=link_to, empty=empty), hints=("read",)
        )
    empty = "This account sees no table. REFERENCES ON *.* shows definitions and no data."
    return Page(lines, Table(_SIZES, tables.sizes, attrgetter("name"), empty=empty), hints=("read",))
