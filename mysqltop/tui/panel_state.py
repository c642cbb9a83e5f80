"""Where the user is in a panel: its cursor, scroll, sort and filter, which outlast every tick."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mysqltop.model.section import Unavailable
from mysqltop.tui.drawing.lines import Line, Span, dim, fit, indented, restyle, spans
from mysqltop.tui.drawing.table import Column, Link, Table, draw_rows
from mysqltop.tui.page import Page
from mysqltop.tui.panels import Panel

MIN_ROWS = 4
"""A table keeps this many lines, however much stands above it."""
WIDTH_RESET_DRAWS = 20
"""Ticks for which a column stays as wide as its widest value has been: steady, but not for ever."""


@dataclass(eq=False)
class PanelState:
    panel: Panel
    subject: Any = None
    mode: str = ""
    filter: str = ""
    sort: str | None = None
    flipped: bool = False
    page: Page = field(default_factory=Page)
    rows: Sequence[Any] = ()
    """The table's rows after filtering and sorting."""
    unavailable: Sequence[Unavailable] = ()
    cursor: int | None = None
    top: int = 0
    room: int = 1
    """How many rows, or lines of a document, were last in view."""
    _selected_key: Hashable = None
    _first_row_line: int = 0
    _pages_shown: int = 0
    _widest: dict[str, int] = field(default_factory=dict)

    @property
    def selected(self) -> Any:
        return None if self.cursor is None else self.rows[self.cursor]

    @property
    def table_name(self) -> str:
        """What the user's choice of columns is kept under."""
        name = self.page.table.name if self.page.table else ""
        return name or (
            self.panel.name if self.mode == self.panel.first_mode else f"{self.panel.name}-{self.mode}"
        )

    @property
    def link(self) -> Link | None:
        table = self.page.table
        if table and self.cursor is not None:
            return table.open(self.selected) if table.open else None
        return self.page.link

    @property
    def position(self) -> str:
        """Which part is in view, when that is not the whole."""
        total = len(self.rows if self.page.table else self.page.lines)
        return f"{self.top + 1}-{min(self.top + self.room, total)}/{total}" if total > self.room else ""

    def show(self, page: Page) -> None:
        """Take a new page, or arrange the same one again, and find the cursor's row in it."""
        self._pages_shown += 1
        if self._pages_shown % WIDTH_RESET_DRAWS == 0:
            self.forget_widths()
        self.page = page
        table = page.table
        self.rows = table.arranged(self.filter, self.sort, self.flipped) if table else ()
        if table is None or not self.rows:
            self.cursor = None
        elif self._selected_key is not None:
            keys = list(map(table.key, self.rows))
            if self._selected_key in keys:
                self.cursor = keys.index(self._selected_key)
            else:
                self.cursor = min(self.cursor or 0, len(keys) - 1)
        else:
            self.cursor = None if page.link and not self.filter else 0

    def hold(self, key: Hashable) -> None:
        """Keep the cursor on the row with this key; with None, let it rest at the top."""
        self._selected_key = key
        if key is None:
            self.top = 0

    def set_mode(self, mode: str) -> None:
        self.mode, self.sort, self.flipped = mode, None, False
        self.hold(None)
        self.forget_widths()

    def forget_widths(self) -> None:
        self._widest.clear()

    def move(self, lines: int) -> None:
        if self.page.table is None:
            self.top = max(self.top + lines, 0)
        elif self.rows:
            self.select((-1 if self.cursor is None else self.cursor) + lines)

    def select(self, index: int) -> None:
        assert self.page.table
        if index < 0:
            self.cursor = None if self.page.link else 0
            self.hold(None)
        else:
            self.cursor = min(index, len(self.rows) - 1)
            self.hold(self.page.table.key(self.selected))

    def row_at(self, line: int) -> int | None:
        index = line - self._first_row_line
        return self.top + index if 0 <= index < min(self.room, len(self.rows) - self.top) else None

    def columns(self, width: int, chosen: Sequence[str] | None) -> list[Column[Any]]:
        every = self.page.table.columns if self.page.table else ()
        by_name = {column.name: column for column in every}
        picked = [by_name[name] for name in chosen or () if name in by_name]
        return picked or [column for column in every if column.needs <= width]

    def lines(self, width: int, height: int, chosen: Sequence[str] | None = None) -> list[Line]:
        """The part of the page that is in view, with a margin of one cell on each side."""
        page, table = self.page, self.page.table
        if table is None:
            self.room = max(height, 1)
            self.top = max(min(self.top, len(page.lines) - height), 0)
            return _indented(page.lines[self.top : self.top + height])
        above = list(page.lines[: max(height - MIN_ROWS, 0)])
        below = list(table.detail(self.selected)) if table.detail and self.cursor is not None else []
        below = below[: max(height - len(above) - MIN_ROWS - 1, 0)]
        self.room = max(height - len(above) - 1 - (len(below) + 1 if below else 0), 1)
        self._first_row_line = len(above) + 1
        body = self._table_lines(table, width, chosen)
        if below:
            body += ["", *_indented(below)]
        return [*_indented(above), *body][:height]

    def _table_lines(self, table: Table[Any], width: int, chosen: Sequence[str] | None) -> list[Line]:
        if not self.rows:
            return [dim(f" Nothing matches “{self.filter}”." if table.rows else f" {table.empty}")]
        if self.cursor is not None:
            self.top = min(max(self.top, self.cursor - self.room + 1), self.cursor)
        self.top = max(min(self.top, len(self.rows) - self.room), 0)
        rows = self.rows[self.top : self.top + self.room]
        columns = self.columns(width, chosen)
        as_tree = table.branches and self.rows is table.rows
        drawn = draw_rows(
            columns,
            rows,
            width - 2,
            roles=[table.role(row) for row in rows] if table.role else (),
            prefixes=[table.branches.get(table.key(row), "") for row in rows] if as_tree else (),
            arrows={c.name: "▼" if c.right != self.flipped else "▲" for c in columns if c.name == self.sort},
            widest=self._widest,
        )
        lines = _indented(drawn)
        if self.cursor is not None:
            line = self.cursor - self.top + 1
            lines[line] = restyle([Span("›"), *fit(_trimmed(drawn[line]), width - 1)], "cursor")
        return lines


def _indented(lines: Sequence[Line]) -> list[Line]:
    return list(map(indented, lines))


def _trimmed(line: Line) -> list[Span]:
    *parts, last = spans(line)
    return [*parts, Span(last.text.rstrip(), last.role)]
