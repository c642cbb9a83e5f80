"""The Textual application: what commands act on, and when the screen is drawn."""

import asyncio
import inspect
import os
import signal
import time
import traceback
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.text import Text
from textual.app import App
from textual.binding import Binding
from textual.theme import BUILTIN_THEMES
from textual.theme import Theme as TextualTheme
from textual.timer import Timer

from mysqltop.config.types import Config
from mysqltop.errors import MysqltopError, UsageError
from mysqltop.pipeline import Update
from mysqltop.timeline import Moment
from mysqltop.tui.commands import COMMANDS
from mysqltop.tui.dialogs import Dialog
from mysqltop.tui.drawing.lines import Span, plain
from mysqltop.tui.drawing.table import Link
from mysqltop.tui.keys import bound_keys, key_labels
from mysqltop.tui.logins import Logins
from mysqltop.tui.navigator import Navigator
from mysqltop.tui.page import View
from mysqltop.tui.palette import Everything
from mysqltop.tui.panel_state import PanelState
from mysqltop.tui.playback import Playback
from mysqltop.tui.playhead import Playhead
from mysqltop.tui.preferences import Preferences
from mysqltop.tui.screen import ConsoleScreen
from mysqltop.tui.terminal import TerminalDriver
from mysqltop.tui.themes import Styles, Theme

T = TypeVar("T")

NOTICE_SECONDS = 6.0
FLEET_REDRAW_SECONDS = 1.0
MAX_BACKLOG_BYTES = 16_000
"""With this many bytes unsent, drawing waits: a slow link gets the newest screen, not a queue of them."""


def _textual_theme(theme: Theme) -> TextualTheme:
    """For the dialogs and the palette, which are Textual's own widgets."""
    colours = theme.colours
    if not all(colour.startswith("#") for colour in colours.values()):
        return BUILTIN_THEMES["ansi-dark" if theme.dark else "ansi-light"]
    return TextualTheme(
        f"mysqltop-{theme.name}",
        primary=colours["literal"],
        foreground=colours["text"],
        background=colours["background"],
        surface=colours["bar"],
        panel=colours["bar"],
        success=colours["ok"],
        dark=theme.dark,
        variables={"block-cursor-background": colours["cursor"], "block-cursor-foreground": colours["text"]},
    )


class Console(App[None], inherit_bindings=False):
    TITLE = "mysqltop"
    COMMANDS = {Everything}
    COMMAND_PALETTE_BINDING = "unbound"
    BINDINGS = [Binding("ctrl+c", "quit", priority=True)]
    CSS = """
    CommandPalette SearchIcon { display: none; }
    CommandPalette > Vertical { margin-top: 1; }
    CommandPalette CommandInput, CommandPalette CommandInput:focus { border: none; height: 1; padding: 0 2; }
    CommandPalette CommandList { text-wrap: nowrap; text-overflow: ellipsis; }
    CommandPalette CommandList > .option-list--option { text-style: none; }
    """

    def __init__(
        self, playhead: Playhead, preferences: Preferences | None = None, logins: Logins | None = None
    ) -> None:
        # Without the terminal's own colours, Textual answers NO_COLOR with shades of grey.
        super().__init__(driver_class=TerminalDriver, ansi_color="NO_COLOR" in os.environ or None)
        self.animation_level = "none"
        self.playhead = playhead
        self.monitor = playhead.monitor
        """None in a replay."""
        self.preferences = preferences or Preferences()
        self.logins = logins or Logins()
        self.keys = key_labels(self.preferences.keys)
        servers = list(self.monitor.targets if self.monitor else playhead.past.servers)
        self.navigator = Navigator(servers[0], fleet=len(servers) > 1)
        self.playback = Playback(self)
        playhead.in_view = lambda: self.in_view
        self.notice: Span | None = None
        self.zoom = 1
        self.last_search = ""
        self.last_command_at = time.monotonic()
        self.marked: Moment | None = None
        """The moment to compare with."""
        self.before_quit: list[Callable[[], Awaitable[object]]] = []
        """Awaited when the user quits; each may ask a question."""
        self.failures: deque[Exception] = deque(maxlen=10)
        """Bugs that the console has outlived."""
        self._set_styles(self.preferences.theme)
        self.main = ConsoleScreen(self.role_styles)
        self._pending_redraw: Timer | None = None
        self._notice_timer: Timer | None = None
        self._dialog_opening: Awaitable[object] | None = None

    @property
    def panel_state(self) -> PanelState:
        return self.navigator.panel_state

    @property
    def server(self) -> str:
        """The server on screen; in the fleet, the one under the cursor."""
        link = self.panel_state.link if self.panel_state.panel.whole_fleet else None
        return self._known(link.server if link and link.server else self.navigator.server)

    @property
    def in_view(self) -> str | None:
        """The server on screen, or None for the whole fleet."""
        return None if self.panel_state.panel.whole_fleet else self.server

    @property
    def view(self) -> View:
        playhead, state = self.playhead, self.panel_state
        problems = [*map(str, playhead.advisors.problems), *self.preferences.problems, *playhead.past.damage]
        return View(
            playhead.moment,
            self._known(self.navigator.server),
            playhead.past,
            width=max(self.size.width - 2, 1),
            height=self.size.height,
            mode=state.mode,
            subject=state.subject,
            live=playhead.live,
            utc=self.preferences.utc,
            zoom=self.zoom,
            keys=self.keys,
            problems=problems,
            check_ids=playhead.check_ids,
        )

    @property
    def text(self) -> str:
        """The screen as plain text, without any dialog."""
        return "\n".join(plain(line).rstrip() for line in self.main.canvas.lines)

    def _known(self, server: str) -> str:
        moment = self.playhead.moment
        return server if server in moment else next(iter(moment), server)

    def get_default_screen(self) -> ConsoleScreen:
        return self.main

    def on_mount(self) -> None:
        if (keys := self.preferences.keys) != bound_keys(Config()):
            self.set_keymap({id: ",".join(keys[id]) or f"unbound-{id}" for id in keys})
        self.app_resume_signal.subscribe(self, lambda _: self.repaint())
        if self.monitor:
            self.monitor.subscribe(self._take_update)
            self.run_worker(self.monitor.wait(), group="sampling")
        if isinstance(self._driver, TerminalDriver):
            self._driver.on_hangup(self.exit)
            if self.monitor:
                self._driver.on_key = self.monitor.pace.give_way
            for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, self.exit)
        if problems := [*self.preferences.problems, *self.playhead.past.damage]:
            self.show_notice(problems[0], "warning")
        self.redraw()

    def redraw(self, *, fresh: bool = True) -> None:
        self.playback.continue_seeking()
        if self._pending_redraw and fresh:
            self._pending_redraw.stop()
            self._pending_redraw = None
        if isinstance(self._driver, TerminalDriver):
            writer = self._driver.writer
            if writer.backlog > MAX_BACKLOG_BYTES:
                self._redraw_in(0.1)
                return
            if writer.lost:
                writer.lost = False
                self.repaint()
        self.main.draw(fresh=fresh)

    def repaint(self) -> None:
        """Send the whole screen again, for a terminal that no longer shows what we sent."""
        self.screen.refresh(layout=True)

    def _redraw_in(self, seconds: float) -> None:
        self._pending_redraw = self._pending_redraw or self.set_timer(seconds, self.redraw)

    def _take_update(self, update: Update) -> None:
        ours = update.tick.server == self._known(self.navigator.server)
        if self.is_running and (ours or (self.panel_state.panel.whole_fleet and not self._pending_redraw)):
            self.call_later(self._show_update, ours, update)

    def _show_update(self, ours: bool, update: Update) -> None:
        for mark in update.marks:
            if ours and mark.kind in ("variable", "restart") and not self.notice:
                self.show_notice(mark.text, "info")
        if self.panel_state.panel.whole_fleet:
            # At once while the rows are few and still arriving; a hundred servers share one drawing.
            self._redraw_in(0.05 if len(update.diagnosis.window.snapshots) == 1 else FLEET_REDRAW_SECONDS)
        elif ours:
            self.redraw(fresh=self.playhead.live)

    def follow(self, link: Link) -> None:
        if link.clock is not None:
            span = self.playhead.past.span
            if span is None or link.clock < span[0]:
                raise UsageError("That moment is no longer kept.")
            self.playhead.seek(link.clock)
        self.navigator.follow(link)
        self.redraw()

    def show_notice(self, text: str, role: str = "") -> None:
        """A line in place of the keys, until the next key or for a few seconds."""
        self.notice = Span(text, role or "strong") if text else None
        if self._notice_timer:
            self._notice_timer.stop()
        self._notice_timer = self.set_timer(NOTICE_SECONDS, lambda: self.show_notice("")) if text else None
        self.redraw(fresh=False)

    async def ask(self, dialog: Dialog[T]) -> T | None:
        answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

        def take(given: T | None) -> None:
            if not answer.done():
                answer.set_result(given)

        self._dialog_opening = self.push_screen(dialog, take)
        return await answer

    def apply_theme(self, theme: Theme) -> None:
        self._set_styles(theme)
        self.main.canvas.use(self.role_styles)

    def _set_styles(self, theme: Theme) -> None:
        self.role_styles = Styles(theme, colour=not self.no_color)
        dialogs = BUILTIN_THEMES["ansi-dark"] if self.no_color else _textual_theme(theme)
        self.register_theme(dialogs)
        self.theme = dialogs.name

    async def action_command(self, id: str) -> None:
        await self.run_command(id)

    async def run_command(self, id: str, *arguments: object) -> None:
        """A plain command ends before the next key is read; an async one goes on as a worker."""
        if not self.playhead.moment and id != "quit":
            return
        self.notice, self.last_command_at = None, time.monotonic()
        outcome = None
        with self.reporting_errors():
            outcome = COMMANDS[id](self, *arguments)
        if not inspect.isawaitable(outcome):
            # A command returns False to say that only the cursor has moved.
            self.redraw(fresh=outcome is not False)
            self.main.paint_now()
            if self.monitor:
                self.monitor.pace.carry_on()
            return
        self.run_worker(self._finish(outcome), group=id)
        # Keys that were typed ahead belong to the dialog, so let the worker get as far as opening it.
        await asyncio.sleep(0)
        if opening := self._dialog_opening:
            self._dialog_opening = None
            await opening

    async def _finish(self, command: Awaitable[object]) -> None:
        with self.reporting_errors():
            await command
        self.redraw()

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except MysqltopError as error:
            self.show_notice(str(error), "critical")
        except OSError as error:
            self.show_notice(
                f"{error.filename}: {error.strerror}" if error.filename else str(error), "critical"
            )
        except Exception as error:
            self.failures.append(error)
            self.show_notice(f"That failed, which is a bug: {error!r}", "critical")

    def _fatal_error(self) -> None:
        # Textual's own report prints local variables, and a password may be among them.
        self._exit_renderables.append(Text(traceback.format_exc()))
        self._close_messages_no_wait()
