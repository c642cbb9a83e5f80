"""Reads and writes, by table and by file."""

from operator import attrgetter

from mysqltop import units
from mysqltop.model.file_io import File, read_file_io
from mysqltop.model.section import Section
from mysqltop.model.summaries import seconds_between
from mysqltop.model.workload import TableUse, read_table_io
from mysqltop.tui.drawing.lines import Line
from mysqltop.tui.drawing.parts import Trend, charts, notes, unavailable_page
from mysqltop.tui.drawing.rates import amount, averaged
from mysqltop.tui.drawing.table import Column, Table, numeric
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "table": "Rows that the storage engine handled, whether from memory or from disk. A statement's rows "
    "may be counted only when it ends.",
    "file": "Calls to the operating system, which may answer from its own cache.",
    "LOAD": "Seconds spent on it each second, over all threads. For a table that includes row lock waits, "
    "and for a file its syncs.",
}

_TABLES: tuple[Column[TableUse], ...] = (
    numeric("Load", attrgetter("load"), amount),
    numeric("Read/s", attrgetter("read_per_second"), amount),
    numeric("Inserted/s", attrgetter("inserted_per_second"), amount),
    numeric("Updated/s", attrgetter("updated_per_second"), amount),
    numeric("Deleted/s", attrgetter("deleted_per_second"), amount),
    Column("Table", attrgetter("name"), limit=0),
)
_FILES: tuple[Column[File], ...] = (
    numeric("Load", attrgetter("waiting"), amount),
    numeric("Reads/s", attrgetter("reads_per_second"), amount),
    numeric("Read/s", attrgetter("read_bytes_per_second"), units.size),
    numeric("Writes/s", attrgetter("writes_per_second"), amount),
    numeric("Written/s", attrgetter("written_bytes_per_second"), units.size),
    Column("Kind", attrgetter("kind")),
    Column("File", attrgetter("name"), limit=0),
)


def _trends(view: View) -> list[Line]:
    trends = [
        Trend("Pages written/s", "flushed_pages", at_least=10),
        Trend("Redo/s", "redo_written", units.size),
    ]
    if view.now.host.data_disk:
        trends.insert(0, Trend("Disk busy", "disk_busy", units.percent, at_least=1))
    return [*charts(view, trends), ""] if view.height >= 30 else []


def draw(view: View) -> Page:
    section: Section
    table: Table[File] | Table[TableUse]
    if view.mode == "file":
        section = files = view.now.derive(read_file_io)
        table = Table(_FILES, files.files, attrgetter("name"), empty="No file was used in that time.")
    else:
        section = tables = view.now.derive(read_table_io)
        table = Table(_TABLES, tables.tables, attrgetter("name"), empty="No table was used in that time.")
    if section.missing:
        return unavailable_page(view, section.missing)
    period = averaged(view, seconds_between(view.now.frame, f"{view.mode}_io"), section.age)
    return Page(
        [*_trends(view), *notes(view, unavailable=section.unavailable.items()), period],
        table,
        hints=("read",),
    )
