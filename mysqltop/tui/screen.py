"""The console's one screen: it puts the chrome around the open panel, and knows what is where."""

import traceback
from collections.abc import Callable
from dataclasses import replace

from textual.app import ComposeResult
from textual.message import Message
from textual.screen import Screen

from mysqltop.tui import chrome
from mysqltop.tui.canvas import Canvas
from mysqltop.tui.drawing.lines import Line, Span, dim, plain, spans, text_width, wrap
from mysqltop.tui.navigator import Navigator
from mysqltop.tui.page import Page, View
from mysqltop.tui.panel_state import PanelState
from mysqltop.tui.playhead import Playhead
from mysqltop.tui.preferences import Preferences
from mysqltop.tui.themes import Styles

NOTICE_LINES = 3
UNTITLED = ("overview", "fleet")


def _error_page(error: Exception, width: int) -> Page:
    details = "".join(traceback.format_exception(error))
    return Page(
        [Span("This panel failed, which is a bug. The others still work.", "critical"), *wrap(details, width)]
    )


class ConsoleScreen(Screen[None], inherit_bindings=False):
    DEFAULT_CSS = "ConsoleScreen { overflow: hidden hidden; }"

    class Resized(Message):
        pass

    def __init__(
        self,
        styles: Styles,
        playhead: Playhead,
        navigator: Navigator,
        preferences: Preferences,
        on_failure: Callable[[Exception], object],
    ) -> None:
        super().__init__()
        self.canvas = Canvas(styles)
        self._playhead, self._navigator = playhead, navigator
        self._preferences, self._on_failure = preferences, on_failure
        self._body_top = 0
        self._drawn_for: tuple[PanelState, int, int] | None = None

    def compose(self) -> ComposeResult:
        yield self.canvas

    def on_resize(self) -> None:
        self._navigator.panel_state.forget_widths()
        self.post_message(self.Resized())

    def draw(self, view: View, notice: Span | None, *, fresh: bool) -> None:
        """Draw the screen. Without `fresh` the last page is reused, so that moving a cursor is cheap."""
        width, height = self.app.size
        if not view.moment:
            self.canvas.show([dim(" Connecting…")])
        elif width > 0 and height > 0:
            try:
                lines = self._screen_lines(view, notice, width, height, fresh=fresh)
            except Exception as error:
                self._on_failure(error)
                lines = list(_error_page(error, width).lines)
            self.canvas.show(lines[:height])

    def _screen_lines(
        self, view: View, notice: Span | None, width: int, height: int, *, fresh: bool
    ) -> list[Line]:
        state, playhead = self._navigator.panel_state, self._playhead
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
        keys = chrome.footer(view, state, playhead, width, self._navigator.back_to)
        # A long notice lies over the end of the panel, which so stays where it is.
        below += wrap(notice.text, width - 1, notice.role, " ", NOTICE_LINES) if notice else [keys]
        return [*[*above, *body, *[""] * (room - len(body))][: max(height - len(below), 1)], *below]

    def _body(self, view: View, state: PanelState, width: int, *, fresh: bool) -> list[Line]:
        try:
            if fresh or self._drawn_for != (state, width, view.height):
                state.show(state.panel.draw(view))
                state.unavailable = view.unavailable
                self._drawn_for = (state, width, view.height)
            known = [column.name for column in state.page.table.columns] if state.page.table else []
            return state.lines(width, view.height, self._preferences.columns_of(state.table_name, known))
        except Exception as error:
            # A bug in one panel must not take the console away in the middle of an incident.
            self._on_failure(error)
            state.show(_error_page(error, view.width))
            return state.lines(width, view.height)

    def click(self, x: int, y: int) -> str:
        """Select the row or seek to the moment at this cell, or else return the command to run."""
        state, command = self._navigator.panel_state, self.canvas.command_at(x, y)
        row = state.row_at(y - self._body_top) if state.page.table else None
        if command == "seek":
            self._seek(x, self.canvas.lines[y])
        elif command or row is None:
            return command
        elif row == state.cursor:
            return "open"
        else:
            state.select(row)
        return ""

    def _seek(self, x: int, timeline: Line) -> None:
        label, *track, _ = spans(timeline)
        size = sum(text_width(span.text) for span in track)
        playhead = self._playhead
        first, last = playhead.past.span or (0.0, 0.0)
        playhead.seek(first + (last - first) * (x - text_width(label.text)) / max(size - 1, 1))
