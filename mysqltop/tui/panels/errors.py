"""The end of the error log."""

from operator import attrgetter

from mysqltop.model.error_log import Entry, read_error_log
from mysqltop.tui.drawing.lines import Line, dim, wrap
from mysqltop.tui.drawing.parts import notes, unavailable_page
from mysqltop.tui.drawing.table import Column, Table
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "all": "The last 200 entries, newest first. Notes are logged only with log_error_verbosity=3.",
    "warnings": "Warnings and errors among them.",
    "errors": "Errors among them.",
}
_LEVELS = {"warnings": ("Warning", "Error"), "errors": ("Error",)}
_ROLES = {"Error": "critical", "Warning": "warning"}


def _message(entry: Entry) -> str:
    return "(redacted)" if entry.message is None else entry.message


def draw(view: View) -> Page:
    log = view.now.derive(read_error_log)
    if log.missing:
        return unavailable_page(view, log.missing)

    def detail(entry: Entry) -> list[Line]:
        height = max(view.height // 5, 3)
        lines = wrap(_message(entry).strip(), view.width, limit=height)
        about = dim("  ".join(filter(None, (view.time(entry.time, date=True), entry.code, entry.subsystem))))
        return [about, *lines, *[""] * (height - len(lines))]

    columns: list[Column[Entry]] = [
        Column("Time", attrgetter("time"), view.time),
        Column("Level", attrgetter("level"), role=lambda entry: _ROLES.get(entry.level, "dim")),
        Column("Code", attrgetter("code"), needs=100),
        Column("Subsystem", attrgetter("subsystem"), needs=120),
        Column("Message", _message, limit=0),
    ]
    levels = _LEVELS.get(view.mode)
    table = Table(
        columns,
        [entry for entry in log.entries if levels is None or entry.level in levels],
        key=attrgetter("time"),
        detail=detail,
        search=lambda entry: f"{entry.level} {entry.code} {entry.subsystem} {entry.message}",
        empty=f"There are no {view.mode if levels else 'entries'} at the end of the log.",
    )
    return Page(notes(view, log), table, hints=("copy",))
