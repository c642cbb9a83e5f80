"""Lines of styled text. They are never parsed as markup, and `spans` disarms what a terminal would obey."""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from msgspec import Struct
from rich.cells import cell_len, chop_cells, set_cell_size

from mysqltop.text import printable

_ONE_CELL_EACH = re.compile("[ -~µ…\u2500-\u259f]*")
"""What charts are drawn with: ASCII, lines and blocks."""


class Span(Struct, frozen=True):
    text: str
    role: str = ""
    """Words that a theme turns into a style, such as "critical strong": see `themes.Styles`."""
    command: str = ""
    """The command that a click runs."""


Line = str | Span | Sequence[str | Span]


def dim(text: str) -> Span:
    return Span(text, "dim")


def strong(text: str) -> Span:
    return Span(text, "strong")


def safe(text: str) -> str:
    return text if text.isprintable() else printable(text).replace("\n", " ").replace("\t", " ")


def text_width(text: str) -> int:
    return len(text) if text.isascii() or _ONE_CELL_EACH.fullmatch(text) else cell_len(text)


def _parts(line: Line) -> Sequence[str | Span]:
    return (line,) if isinstance(line, (str, Span)) else line


def spans(line: Line) -> list[Span]:
    found = []
    for part in _parts(line):
        if isinstance(part, str):
            found.append(Span(part if part.isprintable() else safe(part)))
        else:
            found.append(part if part.text.isprintable() else Span(safe(part.text), part.role, part.command))
    return found


def indented(line: Line) -> list[str | Span]:
    return [" ", *_parts(line)]


def plain(line: Line) -> str:
    return safe("".join([part if isinstance(part, str) else part.text for part in _parts(line)]))


def width_of(line: Line) -> int:
    return text_width(plain(line))


def cut(text: str, width: int) -> str:
    """Shorten the text to `width` cells, with an ellipsis where something is left out."""
    if text_width(text) <= width:
        return text
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


def _clipped(line: Line, width: int) -> tuple[list[Span], int]:
    """Return as much of the line as fits, and the cells that are left over."""
    parts = spans(line)
    if (spare := width - text_width("".join([span.text for span in parts]))) >= 0:
        return parts, spare
    kept = []
    for position, span in enumerate(parts, 1):
        size = text_width(span.text)
        if size > width or (size == width and any(rest.text.strip() for rest in parts[position:])):
            kept.append(Span(cut(span.text + " ", width), span.role, span.command))
            return kept, 0
        kept.append(span)
        width -= size
    return kept, width


def clip(line: Line, width: int) -> list[Span]:
    return _clipped(line, width)[0]


def fit(line: Line, width: int) -> list[Span]:
    """Clip or pad the line to exactly `width` cells."""
    kept, spare = _clipped(line, width)
    return [*kept, Span(" " * spare)]


def spread(left: Line, right: Line, width: int) -> list[Span]:
    """One part at each edge. The left one gives way."""
    return [*fit(left, max(width - width_of(right) - 1, 0)), Span(" "), *spans(right)]


def restyle(line: Line, role: str = "", command: str = "") -> list[Span]:
    """Add a role to every span, and a command to those that have none."""
    return [
        Span(span.text, f"{span.role} {role}".lstrip() if role else span.role, span.command or command)
        for span in spans(line)
    ]


def joined(parts: Iterable[Line], separator: str = "  ") -> list[Span]:
    line: list[Span] = []
    for part in parts:
        if part:
            line += [dim(separator), *spans(part)] if line else spans(part)
    return line


def fold(text: str, width: int) -> list[str]:
    """The text broken between words, with its own line breaks and indentation."""
    width = max(width, 2)
    rows = []
    for paragraph in printable(text).expandtabs(4).split("\n"):
        row, used = "", -1
        for word in paragraph.split(" "):
            size = text_width(word)
            if used + 1 + size <= width:
                row, used = f"{row} {word}" if used >= 0 else word, used + 1 + size
                continue
            if row.strip():
                rows.append(row.rstrip())
            *whole, row = chop_cells(word, width) if size > width else [word]
            rows += whole
            used = text_width(row)
        rows.append(row)
    return rows


def wrap(text: str, width: int, role: str = "", lead: Line = "", limit: int | None = None) -> list[Line]:
    """A paragraph that hangs from `lead`, in at most `limit` lines."""
    indent = width_of(lead)
    room = width - indent
    rows = fold(text if limit is None else text[: (limit + 1) * max(width, 1)], room)
    if limit is not None and len(rows) > limit:
        rows[limit - 1 :] = [cut(" ".join(rows[limit - 1 :]) + "…", room)]
    return [
        [*(spans(" " * indent if position else lead)), Span(row, role)] for position, row in enumerate(rows)
    ]


def beside(blocks: Sequence[Sequence[Line]], widths: Sequence[int], gap: int = 3) -> list[Line]:
    rows: list[Line] = []
    for parts in zip_longest(*blocks, fillvalue=""):
        row: list[Span] = []
        for part, width in zip(parts[:-1], widths, strict=False):
            row += [*fit(part, width), Span(" " * gap)]
        rows.append([*row, *clip(parts[-1], widths[len(parts) - 1])])
    return rows
