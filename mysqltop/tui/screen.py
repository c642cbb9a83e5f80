"""The console's one screen: it puts the chrome around the open panel, and turns input into commands."""

import traceback
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from mysqltop.tui import chrome
from mysqltop.tui.canvas import Canvas
from mysqltop.tui.commands import COMMANDS
from mysqltop.tui.drawing.lines import Line, Span, dim, plain, spans, text_width, wrap
from mysqltop.tui.page import Page, View
from mysqltop.tui.panel_state import PanelState
from mysqltop.tui.themes import Styles

if TYPE_CHECKING:
    from mysqltop.tui.app import Console

NOTICE_LINES = 3
WHEEL_LINES = 3
UNTITLED = ("overview", "fleet")


def _error_page(error: Exception, width: int) -> Page:
    details = "".join(traceback.format_exception(error))
    return Page(
        [Span("This panel failed, which is a bug. The others still work.", "critical"), *wrap(details, width)]
    )


class ConsoleScreen(Screen[None], inherit_bindings=False):
    # Priority bindings run one at a time, in the order typed, even while a dialog is opening.
    BINDINGS = [
        Binding(command.keys or f"unbound-{id}", f"app.command({id!r})", priority=True, id=id)
        for id, command in COMMANDS.items()
    ]
    DEFAULT_CSS = "ConsoleScreen { overflow: hidden hidden; }"

    def __init__(self, styles: Styles) -> None:
        super().__init__()
        self.canvas = Canvas(styles)
        self._body_top = 0
        self._drawn_for: tuple[PanelState, int, int] | None = None

    @property
    def console(self) -> "Console":
        return cast("Console", self.app)

    def compose(self) -> ComposeResult:
        yield self.canvas

    def on_resize(self) -> None:
        self.console.panel_state.forget_widths()
        self.console.redraw()

    def draw(self, *, fresh: bool) -> None:
        """Without `fresh`, the panel's page is used again: moving a cursor costs only the lines in view."""
        width, height = self.app.size
        if not self.console.playhead.moment:
            self.canvas.show([dim(" Connecting…")])
        elif width > 0 and height > 0:
            self.canvas.show(self._lines(self.console.view, width, height, fresh=fresh)[:height])

    def paint_now(self) -> None:
        """Textual paints some ten turns of the event loop later, and many servers make each turn long."""
        if self.is_active:
            self._compositor.update_widgets({self.canvas})
            self._compositor_refresh()

    def _lines(self, view: View, width: int, height: int, *, fresh: bool) -> list[Line]:
        console = self.console
        state, playhead = console.panel_state, console.playhead
        whole_fleet = state.panel.whole_fleet
        outage = [] if whole_fleet else chrome.outage(view, width)
        above = [chrome.heading(view, playhead, width, whole_fleet=whole_fleet), *outage]
        if state.panel.name not in UNTITLED:
            above += [chrome.title(view, state, width), *([""] if height >= 30 else [])]
        below = [] if playhead.live else [chrome.timeline(view, playhead, width, whole_fleet=whole_fleet)]
        self._body_top = len(above)
        room = max(height - len(above) - len(below) - 1, 0)
        body = self._body(replace(view, height=room), state, width, fresh=fresh)
        outdated = outage and state.panel.name not in ("overview", "findings", "finding", "help")
        if outdated or playhead.is_outdated:
            body = [Span(plain(line), "dim") for line in body]
        keys = chrome.footer(view, state, playhead, width, console.navigator.back_to)
        # A long notice lies over the end of the panel, which so stays where it is.
        notice = console.notice and wrap(
            console.notice.text, width - 1, console.notice.role, " ", NOTICE_LINES
        )
        below += notice or [keys]
        return [*[*above, *body, *[""] * (room - len(body))][: max(height - len(below), 1)], *below]

    def _body(self, view: View, state: PanelState, width: int, *, fresh: bool) -> list[Line]:
        try:
            if fresh or self._drawn_for != (state, width, view.height):
                state.show(state.panel.draw(view))
                state.unavailable = view.unavailable
                self._drawn_for = (state, width, view.height)
            known = [column.name for column in state.page.table.columns] if state.page.table else []
            return state.lines(
                width, view.height, self.console.preferences.columns_of(state.table_name, known)
            )
        except Exception as error:
            # A bug in one panel must not take the console away in the middle of an incident.
            self.console.failures.append(error)
            state.show(_error_page(error, view.width))
            return state.lines(width, view.height)

    def on_mouse_scroll_down(self) -> None:
        self._scroll_by(WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self._scroll_by(-WHEEL_LINES)

    def _scroll_by(self, lines: int) -> None:
        self.console.panel_state.move(lines)
        self.console.redraw(fresh=False)

    async def on_canvas_clicked(self, event: Canvas.Clicked) -> None:
        console, state = self.console, self.console.panel_state
        row = state.row_at(event.y - self._body_top)
        if event.command == "seek":
            self._seek(event.x, self.canvas.lines[event.y])
        elif event.command:
            await console.run_command(*event.command.split(" ", 1))
        elif row is not None and row == state.cursor:
            await console.run_command("open")
        elif row is not None:
            state.select(row)
            console.redraw(fresh=False)

    def _seek(self, x: int, timeline: Line) -> None:
        label, *track, _ = spans(timeline)
        size = sum(text_width(span.text) for span in track)
        playhead = self.console.playhead
        first, last = playhead.past.span or (0.0, 0.0)
        playhead.seek(first + (last - first) * (x - text_width(label.text)) / max(size - 1, 1))
        self.console.redraw()
