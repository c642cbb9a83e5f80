"""The one widget that draws: it takes whole screens of lines, and repaints those that changed."""

from collections.abc import Sequence
from functools import cache

from rich.control import Control
from rich.segment import Segment
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from mysqltop.tui.drawing.lines import Line, spans, text_width
from mysqltop.tui.textual_internals import paint_over
from mysqltop.tui.themes import Styles


@cache
def _move_to(y: int) -> Segment:
    return Control.move_to(0, y).segment


def _segments(line: Line, at_least: int, width: int, styles: Styles) -> tuple[list[Segment], int]:
    """Render a line over `at_least` cells, and return it with where its last visible cell ends.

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
    used = text_width("".join([run for run, _ in runs]) + text)
    runs.append((text + " " * (at_least - used), role))
    segments = [Segment(styles.text(text, role), styles.style(role)) for text, role in runs if text]
    return Segment.adjust_line_length(segments, width) if used > width else segments, min(used, width)


class Canvas(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Canvas { width: 1fr; height: 1fr; }"

    def __init__(self, styles: Styles) -> None:
        super().__init__()
        self.lines: Sequence[Line] = ()
        self._role_styles = styles
        self._ends: dict[int, int] = {}
        """By line: where the last cell that the terminal shows of it ends."""

    def show(self, lines: Sequence[Line]) -> None:
        before, self.lines = self.lines, lines
        width, height = self.size
        changed = [y for y in range(height) if before[y : y + 1] != lines[y : y + 1]]
        if changed and not paint_over(self, lambda: self._overwrite(changed, width)):
            self.refresh()

    def use(self, styles: Styles) -> None:
        self._role_styles = styles
        self.refresh()

    def on_resize(self) -> None:
        self._ends.clear()
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        # There is no border, padding or opacity to apply, so the styles cache would only cost time.
        strips = [self.render_line(y) for y in crop.line_range]
        return (
            [strip.crop(crop.x, crop.right) for strip in strips] if crop.width < self.size.width else strips
        )

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        self._ends.pop(y, None)  # Textual may send only a part of it, or lay a dialog over it.
        return Strip(_segments(self._line(y), width, width, self._role_styles)[0], width)

    def _overwrite(self, changed: Sequence[int], width: int) -> list[Segment]:
        """Render these lines, each only as far as it or the one that it replaces reaches."""
        update = []
        for y in changed:
            end = self._ends.get(y, width)
            segments, self._ends[y] = _segments(self._line(y), min(end, width), width, self._role_styles)
            update += [_move_to(y), *segments]
        return update

    def _line(self, y: int) -> Line:
        return self.lines[y] if y < len(self.lines) else ""

    def command_at(self, x: int, y: int) -> str:
        """The command that a click on this cell runs, if any."""
        for span in spans(self.lines[y]) if 0 <= y < len(self.lines) else ():
            if (x := x - text_width(span.text)) < 0:
                return span.command
        return ""
