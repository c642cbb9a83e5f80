"""The Textual application: what commands act on, and when the screen is drawn."""

import asyncio
import inspect
import logging
import os
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from textual import events
from textual.binding import Binding
from textual.theme import BUILTIN_THEMES
from textual.theme import Theme as TextualTheme
from textual.timer import Timer
from textual.worker import Worker

from mysqltop.errors import MysqltopError, UsageError
from mysqltop.pipeline import Update
from mysqltop.timeline import Moment
from mysqltop.tui.commands import COMMANDS
from mysqltop.tui.dialogs import Dialog
from mysqltop.tui.drawing.lines import Span, plain
from mysqltop.tui.drawing.table import Link
from mysqltop.tui.keys import key_labels
from mysqltop.tui.logins import Logins
from mysqltop.tui.navigator import Navigator
from mysqltop.tui.page import DEFAULT_PERIOD, View
from mysqltop.tui.panel_state import PanelState
from mysqltop.tui.playback import finish_seek, play
from mysqltop.tui.playhead import Playhead
from mysqltop.tui.preferences import Preferences
from mysqltop.tui.screen import ConsoleScreen
from mysqltop.tui.terminal import TerminalDriver
from mysqltop.tui.textual_internals import AppWithoutLocals, driver_of
from mysqltop.tui.themes import Styles, Theme

T = TypeVar("T")

NOTICE_SECONDS = 6.0
WHEEL_LINES = 3
FLEET_REDRAW_SECONDS = 1.0
MAX_BACKLOG_BYTES = 16_000
"""With this many bytes unsent, drawing waits: a slow link gets the newest screen, not a queue of them."""


def _textual_theme(theme: Theme) -> TextualTheme:
    """Convert a theme for the dialogs, which are made of Textual's widgets."""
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


class Console(AppWithoutLocals, inherit_bindings=False):
    TITLE = "mysqltop"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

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
        playhead.in_view = lambda: self.in_view
        playhead.shows_all_windows = lambda: self.panel_state.panel.all_windows
        self.notice: Span | None = None
        self.zoom = 1
        self.period: float | None = DEFAULT_PERIOD
        self._kept: dict[str, tuple[object, Any]] = {}
        self.last_search = ""
        self.last_command_at = time.monotonic()
        self.marked: Moment | None = None
        """The moment to compare with."""
        self.before_quit: list[Callable[[], Awaitable[object]]] = []
        """Awaited when the user quits; each may ask a question."""
        self.failures: deque[Exception] = deque(maxlen=10)
        """Bugs that the console has outlived."""
        self._set_styles(self.preferences.theme)
        self.main = ConsoleScreen(
            self.role_styles, playhead, self.navigator, self.preferences, self._note_failure
        )
        self._pending_redraw: Timer | None = None
        self._notice_timer: Timer | None = None
        bindings = (Binding(key, id) for id, keys in self.preferences.keys.items() for key in keys)
        self._commands_by_key = {each.key: each.action for each in Binding.make_bindings(bindings)}
        self._opening_dialogs: list[Awaitable[object]] = []
        self._playback: dict[str, Worker[None]] = {}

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
            period=self.period,
            kept=self._kept,
        )

    @property
    def text(self) -> str:
        """The screen as plain text, without any dialog."""
        return "\n".join(plain(line).rstrip() for line in self.main.canvas.lines)

    def _known(self, server: str) -> str:
        names = self.playhead.names
        return server if server in names else next(iter(names), server)

    def get_default_screen(self) -> ConsoleScreen:
        return self.main

    def on_mount(self) -> None:
        self.app_resume_signal.subscribe(self, lambda _: self.repaint())
        if self.monitor:
            self.monitor.subscribe(self._take_update)
            self.run_worker(self.monitor.wait(), group="sampling")
            if isinstance(driver := driver_of(self), TerminalDriver):
                driver.on_key = self.monitor.pace.give_way
        if problems := [*self.preferences.problems, *self.playhead.past.damage]:
            self.show_notice(problems[0], "warning")
        elif self.preferences.notes:
            self.show_notice(self.preferences.notes[0], "warning")
        self.redraw()

    def on_console_screen_resized(self) -> None:
        self.redraw()

    def redraw(self, *, fresh: bool = True) -> None:
        if self.playhead.playing:
            self._keep_running("playing", lambda: play(self.playhead, lambda: self.server, self.redraw))
        if self.playhead.needs_seek_step:
            self._keep_running("seeking", lambda: finish_seek(self.playhead, self.redraw))
        if self._pending_redraw and fresh:
            self._pending_redraw.stop()
            self._pending_redraw = None
        if isinstance(driver := driver_of(self), TerminalDriver):
            writer = driver.writer
            if writer.backlog > MAX_BACKLOG_BYTES:
                self._redraw_in(0.1)
                return
            if writer.lost:
                writer.lost = False
                self.repaint()
        self.main.draw(self.view, self.notice, fresh=fresh)

    def _keep_running(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            await asyncio.sleep(0)  # A task may start eagerly, and this one redraws.
            await self._finish(work())

        if name not in self._playback or self._playback[name].is_finished:
            self._playback[name] = self.run_worker(run, group=name)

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
        """Show a line in place of the keys, until the next key or for a few seconds."""
        self.notice = Span(text, role or "strong") if text else None
        if self._notice_timer:
            self._notice_timer.stop()
        self._notice_timer = self.set_timer(NOTICE_SECONDS, lambda: self.show_notice("")) if text else None
        self.redraw(fresh=False)

    async def ask(self, dialog: Dialog[T]) -> T | None:
        """Open a dialog and wait for its answer."""
        self._opening_dialogs.append(self.push_screen(dialog))
        return await dialog.answer

    def apply_theme(self, theme: Theme) -> None:
        self._set_styles(theme)
        self.main.canvas.use(self.role_styles)

    def _set_styles(self, theme: Theme) -> None:
        self.role_styles = Styles(theme, colour=not self.no_color)
        dialogs = BUILTIN_THEMES["ansi-dark"] if self.no_color else _textual_theme(theme)
        self.register_theme(dialogs)
        self.theme = dialogs.name

    async def on_event(self, event: events.Event) -> None:
        """Finish with each input before the next, so that a burst acts like keys typed one by one."""
        if not isinstance(event, events.Key | events.MouseEvent | events.Paste) or event.is_forwarded:
            await super().on_event(event)
            return
        if isinstance(event, events.Key) and event.key == "ctrl+c":
            self.exit()
            return
        await self._await_dialogs()
        with self.reporting_errors():
            if not isinstance(dialog := self.screen, Dialog):
                await self._take_input(event)
                return
            if not isinstance(event, events.MouseEvent):
                await dialog.take_input(event)
            elif not dialog.take_mouse(event):
                await super().on_event(event)
            await asyncio.sleep(0)  # The command that asked may have another question.

    async def _take_input(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            if id := self._commands_by_key.get(event.key):
                await self.run_command(id)
        elif isinstance(event, events.MouseScrollDown | events.MouseScrollUp):
            self.panel_state.move(WHEEL_LINES if isinstance(event, events.MouseScrollDown) else -WHEEL_LINES)
            self.redraw(fresh=False)
        elif isinstance(event, events.MouseDown) and event.button == 1:
            if command := self.main.click(event.x, event.y):
                await self.run_command(*command.split(" ", 1))
            else:
                self.redraw()

    async def _await_dialogs(self) -> None:
        while self._opening_dialogs:
            await self._opening_dialogs.pop()

    async def run_command(self, id: str, *arguments: object) -> None:
        """Run a command. A plain one ends before the next key is read; an async one goes on as a worker."""
        if not self.playhead.names and id != "quit":
            return
        self.notice, self.last_command_at = None, time.monotonic()
        outcome = None
        with self.reporting_errors():
            outcome = COMMANDS[id](self, *arguments)
        if not inspect.isawaitable(outcome):
            # A command returns False to say that only the cursor has moved.
            self.redraw(fresh=outcome is not False)
            if self.monitor:
                self.monitor.pace.carry_on()
            return
        self.run_worker(self._finish(outcome), group=id)
        # Keys that were typed ahead belong to the dialog, so let the worker get as far as opening it.
        await asyncio.sleep(0)
        await self._await_dialogs()

    async def _finish(self, command: Awaitable[object]) -> None:
        with self.reporting_errors():
            await command
        self.redraw()

    def _note_failure(self, error: Exception) -> None:
        logging.getLogger(__name__).debug("a command or a panel failed", exc_info=error)
        self.failures.append(error)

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
            self._note_failure(error)
            self.show_notice(f"That failed, which is a bug: {error!r}", "critical")
