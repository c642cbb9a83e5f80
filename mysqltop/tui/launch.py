"""Starting the console. Textual is imported late, while the first sample is on its way."""

import asyncio
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from mysqltop.advice.engine import Advisors
from mysqltop.connect.target import Target
from mysqltop.errors import UnreadableError, UsageError
from mysqltop.garbage import collecting_seldom
from mysqltop.monitor import Monitor
from mysqltop.store.rewind import Rewind
from mysqltop.text import named
from mysqltop.timeline import Past
from mysqltop.tui.logins import Logins
from mysqltop.tui.playhead import Playhead
from mysqltop.tui.preferences import Preferences, load_preferences

if TYPE_CHECKING:
    from mysqltop.tui.app import Console

SWITCH_INTERVAL = 0.001


def live_playhead(monitor: Monitor, rewind: Rewind | None = None) -> Playhead:
    """Make the playhead and its rewind buffer. Call it before sampling starts, to keep every tick."""
    rewind = rewind or Rewind()
    monitor.subscribe(rewind.append)
    return Playhead(rewind, monitor.advisors, monitor)


def live_console(monitor: Monitor, preferences: Preferences | None = None) -> "Console":
    from mysqltop.tui.app import Console

    return Console(live_playhead(monitor), preferences)


def replay_console(
    past: Past, advisors: Advisors, at: float | None = None, preferences: Preferences | None = None
) -> "Console":
    from mysqltop.tui.app import Console

    if past.span is None:
        raise UnreadableError("the recording holds no samples")
    playhead = Playhead(past, advisors)
    playhead.seek(past.span[0] if at is None else at)
    return Console(playhead, preferences)


def need_terminal() -> None:
    """Check for a terminal: Textual reads keys from standard input and draws on standard error."""
    if not (os.isatty(1) and os.isatty(2)):
        raise UsageError("the console needs a terminal; for a pipe or a file, use `mysqltop snapshot`")
    if not os.isatty(0):
        try:
            os.dup2(os.open(os.ttyname(2), os.O_RDWR | os.O_NOCTTY), 0)
        except OSError:
            raise UsageError("the console needs a terminal to read keys from") from None


async def _check_first_answer(monitor: Monitor) -> None:
    """Raise if the only server refuses us. One that is stalled or full is an incident to be watched."""
    (diagnosis,) = (await monitor.until(lambda moment: moment)).values()
    tick = diagnosis.now.frame.tick
    if tick.state == "down" and tick.refusal != "limit":
        raise UnreadableError(named(tick.server, tick.error or "cannot connect"))


async def show(console: "Console") -> int:
    # A key passes through three threads, and at each would wait up to 5 ms for the interpreter.
    sys.setswitchinterval(SWITCH_INTERVAL)
    async with collecting_seldom(lambda: console.last_command_at):
        await console.run_async()
    return console.return_code or 0


async def run_console(
    targets: Sequence[Target],
    advisors: Advisors | None = None,
    interval: float = 1.0,
    preferences: Preferences | None = None,
    logins: Logins | None = None,
    history: Path | None = None,
) -> int:
    """Watch the targets on this terminal until the user quits. Gives the exit status."""
    # Until the console takes over. asyncio's handler would wait for the loop, which a plugin may hold.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Or each of the first sample's answers would wait 5 ms for the thread that imports.
    sys.setswitchinterval(SWITCH_INTERVAL)
    monitor = Monitor(targets, advisors, interval)
    past = None
    if history:
        from mysqltop.store.history import History

        past = History(history, monitor.inherit_baseline)
    playhead = live_playhead(monitor, past)
    async with monitor:
        importing = asyncio.create_task(asyncio.to_thread(import_module, "mysqltop.tui.app"))
        try:
            if len(targets) == 1:
                await _check_first_answer(monitor)
            if past:
                await monitor.until(lambda moment: moment)
                past.check()
        finally:
            app = await importing
        need_terminal()
        return await show(app.Console(playhead, preferences or load_preferences(), logins))
