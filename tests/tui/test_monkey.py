"""No input crashes or hangs the console. `make monkey` is the long run."""

import gc
import os
import time
from collections import Counter
from dataclasses import replace

import pytest
from textual import events

from mysqltop.monitor import Monitor
from mysqltop.tui.dialogs import Dialog
from mysqltop.tui.launch import live_console, replay_console
from tests.support.watching import target_of
from tests.tui.capture import stage_queue
from tests.tui.driving import captured_past, click, few_advisors, replayed, worst_clock
from tests.tui.monkey import Monkey, confine, key, paint_seldom
from tests.tui.test_large_fleet import fleet_past

INPUTS = int(os.environ.get("MONKEY_INPUTS", "400"))
"""For each kind of console."""
SEED = int(os.environ.get("MONKEY_SEED", "1"))
ROUND = 2500
"""Inputs until a new console and a new incident, since the monkey fixes the incident and removes servers."""

pytestmark = pytest.mark.xdist_group("monkey")


@pytest.fixture(scope="module")
def pair(module_sandbox):
    """Start a source and a replica for the monkey alone, since it kills sessions and changes variables."""
    return module_sandbox.start_pair("8.4")


@pytest.fixture
def rounds(request, tmp_path, monkeypatch):
    async def play(one_round):
        seen, began, cpu = Counter(), time.monotonic(), time.process_time()
        for number, done in enumerate(range(0, INPUTS, ROUND)):

            async def loose(console, targets=(), seed=SEED + number, inputs=min(ROUND, INPUTS - done)):  # noqa: B008
                with monkeypatch.context() as patches:
                    confine(console, tmp_path, targets, patches)
                    await (monkey := Monkey(console, f"{seed} of {request.node.name}")).play(inputs)
                seen.update(monkey.seen)

            await one_round(loose, number)
        seconds, cpu = time.monotonic() - began, time.process_time() - cpu
        print(f"\n{INPUTS} inputs from seed {SEED} in {seconds:.0f} s, {cpu:.0f} s of CPU: {dict(seen)}")
        assert len(seen) > 5

    paint_seldom(monkeypatch)
    gc.freeze()  # As the console does.
    yield play
    gc.unfreeze()


@pytest.mark.timeout(300 + INPUTS)
@pytest.mark.parametrize("servers", [1, 6], ids=["live", "fleet"])
async def test_the_monkey_on_live_servers(pair, rounds, servers):
    targets = [replace(target_of(pair[number % 2]), name=f"db{number}") for number in range(servers + 1)]

    async def one_round(loose, _):
        pair[0].close_sessions()
        stage_queue(pair[0])
        monitor = Monitor(targets[:servers], interval=0.25 if servers == 1 else 1)
        console = live_console(monitor)
        async with monitor:
            await monitor.until(
                lambda moment: any(f.id == "row-lock-wait" for f in moment["db0"].findings), 60
            )
            await loose(console, targets[: 1 if servers == 1 else None])

    await rounds(one_round)


@pytest.mark.timeout(300 + INPUTS)
async def test_the_monkey_in_a_replay(rounds):
    async def one_round(loose, number):
        past = fleet_past() if number % 2 else captured_past(("db1", "db2"))
        await loose(replay_console(past, few_advisors(), worst_clock(past)))

    await rounds(one_round)


def keys(text):
    return [key(name) for name in text.split()]


@pytest.mark.parametrize(
    ("burst", "panel", "filter"),
    [
        (lambda: keys(": down enter enter"), "session", ""),
        (lambda: [key(":"), *click(0, 23), *click(0, 23), key("5")], "redo", ""),
        (lambda: keys(": pagedown pageup enter"), "overview", ""),
        (lambda: [key("E"), *click(200, 90), *keys("down escape 5")], "redo", ""),
        (lambda: keys(": down enter / a p x backspace p enter"), "sessions", "app"),
        (
            lambda: [*keys(": f i l t e r space a s enter"), events.Paste("app\nq"), key("enter")],
            "overview",
            "app",
        ),
        (lambda: [key("/"), *click(5, 5), *click(200, 90), *keys("a enter")], "overview", "a"),
        (lambda: [key("1"), *click(5, 5), key("enter")], "session", ""),
    ],
)
async def test_a_burst_acts_like_inputs_made_one_by_one(burst, panel, filter):
    async with replayed() as screen:
        console = screen.console
        await Monkey(console, 0).send(burst())
        await screen.until(lambda: not isinstance(console.screen, Dialog))
        assert (console.panel_state.panel.name, console.panel_state.filter) == (panel, filter)


@pytest.mark.parametrize(
    ("opening", "row", "result"), [(":", "Redo log", "REDO LOG"), ("s", "User", "USER▲")]
)
async def test_a_click_on_a_list_is_taken_before_the_keys_that_follow(opening, row, result):
    async with replayed() as screen:
        await screen.press(opening)
        await screen.until(lambda: row in screen.dialog)
        lines = screen.dialog.split("\n")
        y = next(y for y, line in enumerate(lines) if row in line)
        await Monkey(screen.console, 0).send([*click(lines[y].index(row), y), *keys("z z z")])
        await screen.until(result)


@pytest.mark.parametrize("size", [(1, 1), (80, 24)], ids=str)
async def test_every_list_takes_every_move_before_it_is_drawn(size):
    moves = ("pagedown", "pageup", "end", "home", "up", "down")
    async with replayed(size=size) as screen:
        for opening in (":", ": s", ": z z z", "s", "C"):
            for first in ("pagedown", "pageup"):
                await Monkey(screen.console, 0).send(keys(f"{opening} {first} {' '.join(moves)} escape"))
        assert not isinstance(screen.console.screen, Dialog)


async def test_keys_between_two_questions_reach_the_second(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with replayed() as screen:
        await Monkey(screen.console, 0).send([*keys("E enter"), *keys("q 5 enter")])
        await screen.until("Exported")
    assert "KILL" in (tmp_path / "q5").read_text()
