"""A seeded monkey: keys in bursts, pastes, the mouse and resizes, posted as a terminal's driver would.

The seed fixes the inputs. Whether a tick or a worker comes between two of them is still up to the clock.
"""

import asyncio
import itertools
import random
import string
from collections import Counter, deque

from textual import events
from textual.geometry import Size
from textual.keys import _character_to_key
from textual.screen import Screen

from mysqltop.errors import UsageError
from mysqltop.tui.commands import COMMANDS, files
from mysqltop.tui.dialogs import Dialog
from mysqltop.tui.logins import Logins
from tests.tui.driving import click, driving, mouse

HANG_SECONDS = 60
PAINT_EVERY = 10
BOUND = [key for command in COMMANDS.values() for key in command.keys.split(",") if key]
# Commoner than the others: they are cheap, and lead to the rows, tabs and details of each panel.
MOVING = ["enter", "down"] * 2 + ["escape", "up", "left", "right", "pagedown", "home", "end", "y", "space"]
OTHERS = [*string.ascii_letters, *string.digits, *string.punctuation, "é", "注", "f5", "insert", "alt+x"]
OTHERS += [f"ctrl+{key}" for key in (*"adeuvwx", "left", "right")] + ["shift+left", "shift+home"]
TEXTS = ["", "\n", "orders", "!app", "-5m", "+1e999s", "-nan", "25:61", "9999-12-31T23:59", "14", "~", "a/b"]
TEXTS += ["[bold]x[/", "\x1b[2J\x00", "注文\t\u202e", "x" * 300, "server", "mysql://", "²"]
SIZES = [(0, 0), (1, 1), (7, 3), (20, 5), (40, 10), (300, 2), (2, 70), (160, 50), *[(80, 24)] * 8]


def key(name):
    if len(name) == 1:
        return events.Key(_character_to_key(name), name)
    return events.Key(name, {"enter": "\r", "tab": "\t", "space": " "}.get(name))


def resize(width, height):
    return events.Resize(Size(width, height), Size(width, height))


def confine(console, directory, targets, monkeypatch):
    """Whatever is typed, reach only `targets`, write only in `directory`, and never quit."""
    ask_path = files._ask_path

    async def inside(*arguments):
        path = await ask_path(*arguments)
        return path and directory / path.name.replace("..", "_")

    def resolve(text):
        if not targets or len(text) % 3 == 0:
            raise UsageError(f"there is no server {text!r}")
        return [targets[len(text) % len(targets)]]

    monkeypatch.setattr(files, "_ask_path", inside)
    console.logins = Logins(resolve, lambda known, host, port: targets[port % len(targets)])
    console.exit = lambda: None


def paint_seldom(monkeypatch):
    """Skip most of Textual's painting, which is half of the cost. Every screen's lines are still built."""
    paint, frames = Screen._compositor_refresh, itertools.count()
    monkeypatch.setattr(
        Screen, "_compositor_refresh", lambda screen: next(frames) % PAINT_EVERY or paint(screen)
    )


class Monkey:
    def __init__(self, console, seed):
        self.console, self.seed, self.random = console, seed, random.Random(seed)
        self.size = (80, 24)
        self.last_inputs = deque(maxlen=80)
        self.seen = Counter()
        """How many bursts ended on each panel and dialog."""

    def _point(self):
        return [self.random.randint(-1, length + 2) for length in self.size]

    def _input(self):
        """The events of one input."""
        pick, chance = self.random.choice, self.random.random()
        for below, keys in ((0.48, MOVING), (0.74, BOUND), (0.80, OTHERS)):
            if chance < below:
                return [key(pick(keys))]
        if chance < 0.83:
            return [events.Paste(pick(TEXTS))]
        if chance < 0.92:
            return click(*self._point())
        if chance < 0.99:
            kinds = (events.MouseScrollUp, events.MouseScrollDown, events.MouseMove, events.MouseDown)
            return [mouse(pick([*kinds, events.MouseUp]), *self._point(), pick([0, 1, 3]))]
        if chance < 0.993:
            return [pick([events.AppBlur, events.AppFocus])()]
        self.size = pick(SIZES)
        return [resize(*self.size)]

    async def send(self, burst):
        """Post the events at once, and wait until the console has taken them all."""
        taken = asyncio.Event()
        for event in burst:
            self.last_inputs.append(repr(event))
            self.console.post_message(event)
        assert self.console.call_later(taken.set), "the console has ended"
        async with asyncio.timeout(HANG_SECONDS):
            while not taken.is_set():
                assert self.console.is_running, "the console has ended"
                await asyncio.wait([waiter := asyncio.create_task(taken.wait())], timeout=1)
                waiter.cancel()
        if self.console.failures:
            raise self.console.failures[0]

    async def _play(self, inputs):
        console = self.console
        while inputs > 0:
            count = min(self.random.choice([1, 1, 2, 3, 5, 10, 30]), inputs)
            inputs -= count
            await self.send([event for _ in range(count) for event in self._input()])
            in_dialog = isinstance(console.screen, Dialog)
            self.seen[type(console.screen).__name__ if in_dialog else console.panel_state.panel.name] += 1
        # It must still obey.
        while isinstance(console.screen, Dialog) or console.panel_state.panel.name != "redo":
            await self.send([key("escape"), key("5")])

    async def play(self, inputs):
        """Raise if these inputs crash or hang the console, or if it reports a bug."""
        try:
            async with driving(self.console):
                await self._play(inputs)
        except BaseException as error:
            error.add_note(f"seed {self.seed}, after:\n" + "\n".join(self.last_inputs))
            raise
