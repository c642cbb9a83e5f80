"""Driving the console without a terminal: live on sandbox servers, or over ticks captured from them."""

import asyncio
import contextlib
from functools import cache
from pathlib import Path

import msgspec
import zstandard
from textual import events

from mysqltop.advice.engine import Advisors
from mysqltop.advice.loader import load_advisors
from mysqltop.monitor import Monitor
from mysqltop.pipeline import Pipeline
from mysqltop.readings import Tick
from mysqltop.store.open import open_past
from mysqltop.store.rewind import Rewind
from mysqltop.tui.launch import live_console, replay_console
from mysqltop.tui.panels import PANELS
from mysqltop.tui.preferences import Preferences
from tests.support.watching import target_of

CAPTURED = Path(__file__).with_name("captured.json.zst")
SLOWDOWN = Path(__file__).with_name("index-dropped.mysqltop")
"""The sandbox's index-dropped on MySQL 8.4, as `python -m tests.gauntlet.record` saves it."""
# Few advisors, so that the snapshots do not change whenever one is added or reworded.
ADVISORS = ("row-lock-wait", "server-stalled", "slow-log-blind")


def mouse(kind, x, y, button=0):
    return kind(None, x, y, 0, 0, button, False, False, False)


def click(x, y):
    """As a terminal reports it. The pilot's own clicks go past the app, straight to a widget."""
    return [mouse(events.MouseDown, x, y, 1), mouse(events.MouseUp, x, y, 1)]


class Driver:
    def __init__(self, console, pilot):
        self.console, self.pilot = console, pilot

    @property
    def text(self):
        return self.console.text

    @property
    def lines(self):
        return self.text.split("\n")

    @property
    def cursor_line(self):
        return next((line for line in self.lines if line.startswith("›")), None)

    @property
    def dialog(self):
        """The whole screen as Textual composes it, with any dialog on top."""
        return "\n".join(strip.text for strip in self.console.screen._compositor.render_strips())

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def type(self, text):
        """Answer a prompt."""
        self.console.post_message(events.Paste(text))
        await self.pilot.press("enter")

    async def click(self, text):
        y = next(y for y, line in enumerate(self.lines) if text in line)
        for event in click(self.lines[y].index(text), y):
            self.console.post_message(event)
        await self.pilot.pause()

    async def until(self, condition, timeout=60):
        """Wait for a text to be on screen, or for a function to be true."""
        holds = (lambda: condition in self.text) if isinstance(condition, str) else condition
        try:
            async with asyncio.timeout(timeout):
                while not holds():
                    assert not self.console.failures, self.text
                    await asyncio.sleep(0.02)
        except TimeoutError:
            raise AssertionError(f"never saw {condition!r} in\n{self.text}") from None


@contextlib.asynccontextmanager
async def driving(console, size=(80, 24)):
    """A panel or a command that raises fails the test."""
    async with console.run_test(size=size) as pilot:
        await pilot.pause()
        yield Driver(console, pilot)
    if console.failures:
        raise console.failures[0]


@contextlib.asynccontextmanager
async def live(*servers, size=(80, 24), advisors=None, preferences=None, interval=0.25):
    """The live console, once it shows every server."""
    monitor = Monitor([target_of(server) for server in servers], advisors, interval)
    console = live_console(monitor, preferences)
    async with monitor, driving(console, size) as screen:
        await monitor.until(lambda moment: moment, 60)
        await screen.until(" qps" if len(servers) == 1 else f"{len(servers)} servers")
        yield screen


async def tour(screen):
    """The text of every panel in every mode, by name."""
    texts = {}
    for panel in (panel for panel in PANELS.values() if panel.listed):
        await screen.console.run_command(panel.name)
        for _ in panel.modes or ("",):
            texts[panel.name, screen.console.panel_state.mode] = screen.text
            await screen.console.run_command("mode" if panel.modes else "top")
    return texts


def few_advisors():
    every = load_advisors(user=False).by_id
    return Advisors([every[id] for id in ADVISORS])


@cache
def captured_ticks():
    """See capture.py for what happens in them."""
    return msgspec.json.decode(zstandard.decompress(CAPTURED.read_bytes()), type=list[Tick])


def past_of(ticks, advisors):
    pipeline, past = Pipeline(advisors), Rewind()
    for tick in ticks:
        past.append(pipeline.add(tick))
    return past


@cache
def captured_past(servers):
    return past_of([tick for tick in captured_ticks() if tick.server in servers], few_advisors())


def worst_clock(past):
    """The last tick before the lock wait ends."""
    ended = next(mark for mark in past.marks if mark.kind == "ended" and mark.id == "row-lock-wait")
    return past.step("db1", ended.clock, -1)


def replayed(*servers, size=(80, 24), at="incident", preferences=None):
    """The console over the captured ticks, in UTC. `at` is "start", "incident" or "end"."""
    servers = servers or ("db1",)
    past = captured_past(servers)
    clock = {"start": past.span[0], "end": past.span[1]}.get(at) or worst_clock(captured_past(("db1",)))
    preferences = preferences or Preferences()
    preferences.utc = True
    return driving(replay_console(past, few_advisors(), clock, preferences), size)


def slowdown_advisors():
    return Advisors([load_advisors(user=False).by_id["statement-slower"]])


@cache
def slowdown_past():
    return past_of(open_past(SLOWDOWN, slowdown_advisors()).ticks(), slowdown_advisors())


def slowdown(size=(80, 24), at="during"):
    """The console, in UTC, "before", "during" or "after" the time in which an index is missing."""
    past = slowdown_past()
    began = next(mark.clock for mark in past.marks if mark.kind == "began")
    clock = {"before": began - 9, "during": began + 7, "after": past.span[1]}[at]
    return driving(replay_console(past, slowdown_advisors(), clock, Preferences(utc=True)), size)
