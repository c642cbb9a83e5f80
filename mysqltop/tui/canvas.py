"""The one widget that draws: it takes whole screens of lines, and repaints those that changed."""

from collections.abc import Iterable, Sequence

from rich.segment import Segment
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from mysqltop.tui.drawing.lines import Line, spans, text_width
from mysqltop.tui.themes import Styles


class _Strip(Strip):
    """A strip that does not cache itself, as Textual's does: that is a cycle for every line drawn."""

    __slots__ = ()

    def divide(self, cuts: Iterable[int]) -> Sequence[Strip]:
        within = [cut for cut in cuts if cut <= self.cell_length]
        return [self] if within == [self.cell_length] else super().divide(within)

    def crop(self, start: int, end: int | None = None) -> Strip:
        cropped = super().crop(start, end)
        return self if cropped is self else _Strip(cropped, cropped.cell_length)


def _strip(line: Line, width: int, styles: Styles) -> tuple[Strip, int]:
    """Render a line, and return it with where its last visible cell ends.

    A change of style costs the terminal some forty bytes, so invisible blanks join their neighbours.
    """
    runs: list[tuple[str, str]] = []
    text = role = ""
    for span in spans(line):
        if span.role == role:
            text += span.text
        elif styles.fills(span.role) or styles.fills(role) or (text.strip() and span.text.strip()):
            runs.append((text, role))
            text, role = span.text, span.role
        else:
            text, role = text + span.text, span.role if span.text.strip() else role
    if styles.fills(role):
        runs.append((text, role))
        text = role = ""
    text = text.rstrip(" ")
    used = text_width(text) + sum(text_width(run) for run, _ in runs)
    runs.append((text + " " * (width - used), role))
    segments = [Segment(styles.text(text, role), styles.style(role)) for text, role in runs if text]
    strip = _Strip(segments, max(used, width))
    return strip.crop(0, width) if used > width else strip, min(used, width)


class Canvas(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Canvas { width: 1fr; height: 1fr; }"

    def __init__(self, styles: Styles) -> None:
        super().__init__()
        self.lines: Sequence[Line] = ()
        self._role_styles = styles
        self._drawn: dict[int, tuple[Strip, int]] = {}
        """By line: its strip, and where its last visible cell ends."""

    def show(self, lines: Sequence[Line]) -> None:
        before, self.lines = self.lines, lines
        width, changed = self.size.width, []
        for y in range(max(len(before), len(lines))):
            if before[y : y + 1] != lines[y : y + 1]:
                _, was = self._drawn.pop(y, (None, width))
                changed.append(Region(0, y, max(was, self._draw(y, width)[1], 1), 1))
        if changed:
            self.refresh(*changed)

    def use(self, styles: Styles) -> None:
        self._role_styles = styles
        self.on_resize()

    def on_resize(self) -> None:
        self._drawn.clear()
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        # There is no border, padding or opacity to apply, so the styles cache would only cost time.
        width = self.size.width
        strips = [self._draw(y, width)[0] for y in crop.line_range]
        return [strip.crop(crop.x, crop.right) for strip in strips] if crop.width < width else strips

    def render_line(self, y: int) -> Strip:
        return self._draw(y, self.size.width)[0]

    def _draw(self, y: int, width: int) -> tuple[Strip, int]:
        if y not in self._drawn or self._drawn[y][0].cell_length != width:
            self._drawn[y] = _strip(self.lines[y] if y < len(self.lines) else "", width, self._role_styles)
        return self._drawn[y]

    def command_at(self, x: int, y: int) -> str:
        """The command that a click on this cell runs, if any."""
        for span in spans(self.lines[y]) if 0 <= y < len(self.lines) else ():
            if (x := x - text_width(span.text)) < 0:
                return span.command
        return ""
