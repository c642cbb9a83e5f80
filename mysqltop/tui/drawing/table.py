"""Tables that format only the rows in view, so that ten thousand cost what fifty do."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Struct

from mysqltop.tui.drawing.lines import Line, Span, cut, safe, text_width

R = TypeVar("R")

GAP = 2
MIN_TEXT_WIDTH = 6
MAX_CELL_LENGTH = 1000


class Link(NamedTuple):
    """Where Enter leads."""

    panel: str
    subject: Any = None
    """What the panel is to show or select, such as a session's id."""
    server: str | None = None
    mode: str | None = None
    clock: float | None = None
    """A moment of the past to go to."""


def as_text(value: object) -> str:
    return "" if value is None else " ".join(str(value)[:MAX_CELL_LENGTH].split())


def or_blank(show: Callable[[Any], str]) -> Callable[[Any], str]:
    """Wrap a format to leave None blank, for a value that does not apply to every row."""
    return lambda value: "" if value is None else show(value)


class Column(Struct, Generic[R], frozen=True):
    title: str
    value: Callable[[R], Any]
    """What it sorts by. None sorts last."""
    show: Callable[[Any], str] = as_text
    right: bool = False
    """A number: aligned right, and sorted largest first."""
    limit: int = 24
    """It grows with its content up to this width. With 0 it takes all the room that is left."""
    needs: int = 0
    """The narrowest screen on which it is shown, unless the user chooses it."""
    role: Callable[[R], str] | None = None

    @property
    def name(self) -> str:
        return self.title.lower()


def numeric(
    title: str, value: Callable[[R], Any], show: Callable[[Any], str] = as_text, needs: int = 0
) -> Column[R]:
    return Column(title, value, show, right=True, needs=needs)


class Table(Struct, Generic[R], frozen=True):
    columns: Sequence[Column[R]]
    rows: Sequence[R]
    """In the order that they have until the user sorts them."""
    key: Callable[[R], Hashable]
    """What the cursor holds on to from tick to tick."""
    role: Callable[[R], str] | None = None
    open: Callable[[R], Link | None] | None = None
    detail: Callable[[R], Sequence[Line]] | None = None
    """Lines about the selected row, shown under the table."""
    search: Callable[[R], str] | None = None
    """What the filter looks in, if not in every cell. Give it where there can be thousands of rows."""
    branches: Mapping[Any, str] = {}
    """By key: the tree lines before the first cell, drawn while the rows are in their own order."""
    empty: str = "Nothing to show."
    name: str = ""
    """For a table that several panels show, so that they share the user's choice of columns."""

    def arranged(self, wanted: str, sort: str | None, flipped: bool) -> Sequence[R]:
        """The rows that hold every word of `wanted` (and none that follows a "!"), sorted."""
        rows = self.rows
        if words := [word for word in wanted.lower().split() if word != "!"]:
            texts = [(text.lower(), row) for text, row in zip(map(self._text, rows), rows, strict=True)]
            for word in words:
                present, needle = not word.startswith("!"), word.removeprefix("!")
                texts = [pair for pair in texts if (needle in pair[0]) is present]
            rows = [row for _, row in texts]
        column = next((column for column in self.columns if column.name == sort), None)
        if column is None:
            return rows
        known = [row for row in rows if column.value(row) is not None]
        known.sort(key=column.value, reverse=column.right != flipped)
        return known + [row for row in rows if column.value(row) is None]

    def _text(self, row: R) -> str:
        if self.search:
            return self.search(row)
        return " ".join(column.show(column.value(row)) for column in self.columns)


def branches(depths: Sequence[int], deepest: int = 4) -> list[str]:
    """The tree lines for rows in depth-first order. Deeper levels are drawn at `deepest`."""
    drawn = []
    continues = [False] * (deepest + 1)
    for depth in reversed(depths):
        depth = min(depth, deepest)
        trunk = "".join("│ " if more else "  " for more in continues[1:depth])
        drawn.append(trunk + ("├ " if continues[depth] else "└ ") if depth else "")
        continues[depth:] = [True] + [False] * (deepest - depth)
    return drawn[::-1]


def _share(columns: Sequence[Column[Any]], wanted: list[int], width: int) -> list[int]:
    """Widths that fit: text columns give way, widest first, and the open-ended ones get the rest."""
    room = width - GAP * (len(columns) - 1)
    open_ended = [index for index, column in enumerate(columns) if not column.limit]
    widths = list(wanted)
    for index in open_ended:
        widths[index] = min(wanted[index], room // 3 // len(open_ended))
    texts = [index for index, column in enumerate(columns) if not column.right]
    while texts and sum(widths) > room:
        widest = max(texts, key=widths.__getitem__)
        if widths[widest] <= MIN_TEXT_WIDTH:
            break
        widths[widest] -= 1
    for position, index in enumerate(sorted(open_ended, key=wanted.__getitem__)):
        spare = max(room - sum(widths), 0) // (len(open_ended) - position)
        widths[index] = min(widths[index] + spare, wanted[index])
    return widths


def _pad(text: str, width: int, right: bool) -> str:
    if not text.isascii() or len(text) > width:
        text = cut(text, width)
        width += len(text) - text_width(text)
    return text.rjust(width) if right else text.ljust(width)


def draw_rows(
    columns: Sequence[Column[R]],
    rows: Sequence[R],
    width: int,
    *,
    roles: Sequence[str] = (),
    prefixes: Sequence[str] = (),
    arrows: Mapping[str, str] | None = None,
    widest: dict[str, int] | None = None,
) -> list[Line]:
    """A heading and the rows. `widest` remembers the columns' widths, so that they do not jitter."""
    widest = {} if widest is None else widest
    titles = [column.title.upper() + (arrows or {}).get(column.name, "") for column in columns]
    cells = [[safe(column.show(column.value(row))) for row in rows] for column in columns]
    if prefixes and cells:
        cells[0] = [prefix + text for prefix, text in zip(prefixes, cells[0], strict=True)]
    for column, title, texts in zip(columns, titles, cells, strict=True):
        longest = min(max(map(text_width, texts), default=0), column.limit or width)
        widest[column.name] = max(widest.get(column.name, 0), longest, len(title))
    widths = _share(columns, [widest[column.name] for column in columns], width)
    right = [column.right and not (prefixes and index == 0) for index, column in enumerate(columns)]
    gap = " " * GAP
    heading = [
        Span(_pad(title, size, aligned) + gap, "dim", f"sort {column.name}")
        for column, title, size, aligned in zip(columns, titles, widths, right, strict=True)
    ]
    lines: list[Line] = [heading]
    styled = any(column.role for column in columns)
    for position, (row, texts_of_row) in enumerate(zip(rows, zip(*cells, strict=True), strict=False)):
        padded = list(map(_pad, texts_of_row, widths, right))
        role = roles[position] if roles else ""
        if styled:
            own = [column.role(row) if column.role else "" for column in columns]
            lines.append([Span(text + gap, mine or role) for text, mine in zip(padded, own, strict=True)])
        else:
            lines.append(Span(gap.join(padded).rstrip(), role))
    return lines


def grid(
    columns: Sequence[Column[R]], rows: Sequence[R], width: int, role: Callable[[R], str] | None = None
) -> list[Line]:
    """A short table inside a document, with no cursor."""
    shown = [column for column in columns if column.needs <= width]
    heading, *body = draw_rows(shown, rows, width, roles=[role(row) for row in rows] if role else ())
    assert isinstance(heading, list)
    return [Span("".join(span.text for span in heading).rstrip(), "dim"), *body]
