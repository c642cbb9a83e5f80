"""The one widget that draws: it takes whole screens of lines, and repaints those that changed."""

from collections.abc import Sequence

from rich.segment import Segment
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from mysqltop.tui.drawing.lines import Line, spans, text_width
from mysqltop.tui.themes import Palette


class Canvas(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Canvas { width: 1fr; height: 1fr; }"

    class Clicked(Message):
        def __init__(self, x: int, y: int, command: str) -> None:
            super().__init__()
            self.x, self.y, self.command = x, y, command

    def __init__(self, palette: Palette) -> None:
        super().__init__()
        self.lines: Sequence[Line] = ()
        self._palette = palette
        self._drawn: dict[int, tuple[Strip, int]] = {}
        """By line: its strip, and where its last visible cell ends."""

    def show(self, lines: Sequence[Line]) -> None:
        before, self.lines = self.lines, lines
        changed = []
        for y in range(max(len(before), len(lines))):
            if before[y : y + 1] != lines[y : y + 1]:
                _, was = self._drawn.pop(y, (None, self.size.width))
                changed.append(Region(0, y, max(was, self._draw(y)[1], 1), 1))
        if changed:
            self.refresh(*changed)

    def use(self, palette: Palette) -> None:
        self._palette = palette
        self.on_resize()

    def on_resize(self) -> None:
        self._drawn.clear()
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        # There is no border, padding or opacity to apply, so the styles cache would only cost time.
        strips = [self.render_line(y) for y in crop.line_range]
        return [strip.crop(crop.x, crop.right) for strip in strips]

    def render_line(self, y: int) -> Strip:
        return self._draw(y)[0]

    def _draw(self, y: int) -> tuple[Strip, int]:
        if y not in self._drawn or self._drawn[y][0].cell_length != self.size.width:
            self._drawn[y] = self._strip(self.lines[y] if y < len(self.lines) else "")
        return self._drawn[y]

    def _strip(self, line: Line) -> tuple[Strip, int]:
        """Every change of style costs the terminal some forty bytes, so blanks join the run before them."""
        palette, width = self._palette, self.size.width
        texts, roles = [""], [""]
        for span in (*spans(line), *spans(" " * width)):
            blank = not span.text.strip() and not (palette.fills(span.role) or palette.fills(roles[-1]))
            if blank or span.role == roles[-1]:
                texts[-1] += span.text
            elif not texts[-1].strip() and not (palette.fills(span.role) or palette.fills(roles[-1])):
                texts[-1], roles[-1] = texts[-1] + span.text, span.role
            elif span.text:
                texts.append(span.text)
                roles.append(span.role)
        used = sum(map(text_width, texts[:-1])) + text_width(texts[-1].rstrip())
        segments = [Segment(text, palette.style(role)) for text, role in zip(texts, roles, strict=True)]
        return Strip(Segment.adjust_line_length(segments, width), width), min(used, width)

    def on_click(self, event: events.Click) -> None:
        command, edge = "", 0
        for span in spans(self.lines[event.y]) if 0 <= event.y < len(self.lines) else ():
            edge += text_width(span.text)
            if event.x < edge:
                command = span.command
                break
        self.post_message(self.Clicked(event.x, event.y, command))
