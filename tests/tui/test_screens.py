"""Every screen against a stored copy. UPDATE_SCREENS=1 stores new ones: read the diff."""

import os
from pathlib import Path

import pytest

from mysqltop.store.open import open_past
from mysqltop.tui.drawing.lines import width_of
from mysqltop.tui.launch import replay_console
from mysqltop.tui.panels import PANELS
from tests.tui.driving import captured_ticks, driving, few_advisors, past_of, replayed, slowdown, tour

SCREENS = Path(__file__).with_name("screens")
SAMPLES = Path(__file__).parents[1] / "model" / "innodb_samples"
SMALL, LARGE = (80, 24), (200, 60)
BOTH = ("db1", "db2")
CLUSTER = ("node1", "node2", "node3")
CASES = {
    "overview": (["db1"], SMALL, "incident", ""),
    "overview-large": (["db1"], LARGE, "incident", ""),
    "overview-calm": (["db1"], SMALL, "start", "] ] ]"),
    "overview-stalled": (["db1"], SMALL, "end", ""),
    "finding": (["db1"], SMALL, "incident", "enter"),
    "findings": (["db1"], SMALL, "incident", "f"),
    "findings-ended": (["db1"], SMALL, "end", "f g"),
    "sessions": (["db1"], SMALL, "incident", "1"),
    "sessions-by-digest": (["db1"], SMALL, "incident", "1 left"),
    "locks": (["db1"], SMALL, "incident", "2 down"),
    "deadlock": (["db1"], SMALL, "incident", "2 g"),
    "foreign-key": (["db1"], SMALL, "incident", "2 g g"),
    "semaphores": (["db1"], SMALL, "incident", "3"),
    "purge": (["db1"], SMALL, "incident", "4"),
    "redo": (["db1"], SMALL, "incident", "5"),
    "flushing": (["db1"], (120, 40), "incident", "6"),
    "replication": (["db2"], SMALL, "incident", "7"),
    "memory": (["db1"], SMALL, "incident", "8"),
    "host": (["db1"], SMALL, "incident", "9"),
    "timeline": (["db1"], SMALL, "incident", "M"),
    "comparison": (["db1"], (80, 50), "incident", "="),
    "fleet": (BOTH, SMALL, "incident", ""),
    "fleet-stalled": (BOTH, (160, 20), "end", ""),
    "fleet-cluster": (CLUSTER, (120, 16), "end", ""),
    "cluster": (CLUSTER, SMALL, "end", "end G"),
    "differences": (BOTH, SMALL, "incident", "V"),
}
SLOWDOWN_CASES = {
    "overview-healthy": (SMALL, "before", ""),
    "overview-slowdown": (SMALL, "during", ""),
    "overview-slowdown-large": ((160, 50), "during", ""),
    "workload": (SMALL, "during", "d"),
    "workload-users": (SMALL, "during", "u"),
    "workload-compared": (SMALL, "during", "d ="),
    "statement": ((80, 40), "during", "d enter"),
}


def assert_as_stored(name, text):
    stored = SCREENS / f"{name}.txt"
    if os.environ.get("UPDATE_SCREENS"):
        stored.write_text(text + "\n", encoding="utf-8")
    assert text + "\n" == stored.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", CASES)
async def test_the_screen_is_as_it_was(name):
    servers, size, at, keys = CASES[name]
    async with replayed(*servers, size=size, at=at) as screen:
        await screen.press(*keys.split())
        assert_as_stored(name, screen.text)


@pytest.mark.parametrize("name", SLOWDOWN_CASES)
async def test_a_slowdowns_screen_is_as_it_was(name):
    size, at, keys = SLOWDOWN_CASES[name]
    async with slowdown(size, at) as screen:
        await screen.press(*keys.split())
        assert_as_stored(name, screen.text)


@pytest.mark.parametrize("size", [(1, 1), (7, 3), (40, 10), SMALL, LARGE], ids=str)
@pytest.mark.parametrize("at", ["start", "incident", "end"])
async def test_every_panel_and_its_help_fill_any_screen_exactly(size, at):
    async with replayed(*BOTH, size=size, at=at) as screen:
        console = screen.console
        for panel in (panel for panel in PANELS.values() if panel.listed):
            for command in (panel.name, *["mode"] * len(panel.modes), "help", "back", "down", "open"):
                await console.run_command(command)
                assert len(screen.lines) == size[1], (panel.name, command)
                if size[0] >= SMALL[0]:
                    assert max(map(width_of, screen.lines)) <= size[0], screen.text


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*-stuck-*.txt")), ids=lambda path: path.stem)
async def test_saved_innodb_status_shows_what_it_has(path):
    past = open_past(path, few_advisors())
    async with driving(replay_console(past, few_advisors()), (160, 50)) as screen:
        texts, now = await tour(screen), screen.console.view.now
    assert "not in this file" in texts["host", ""].lower()
    assert f"{now.purge.history_list_length:,}" in texts["purge", ""]
    assert now.semaphores.latches
    for latch in now.semaphores.latches:
        assert latch.place in texts["semaphores", ""]
        assert latch.subsystem in texts["semaphores", ""]
        assert "left before the server aborts" in texts["semaphores", ""] or not latch.longest


async def test_it_comes_back_from_no_size_at_all():
    async with replayed() as screen:
        before = screen.text
        await screen.pilot.resize_terminal(0, 0)
        await screen.press("1", "down", "0")
        await screen.pilot.resize_terminal(*SMALL)
        await screen.until(lambda: screen.text == before)
        assert [line.rstrip() for line in screen.dialog.split("\n")] == screen.lines


def test_a_replay_opens_with_every_server_that_was_there_from_the_start():
    past = past_of([tick for tick in captured_ticks() if tick.server in BOTH], few_advisors())
    playhead = replay_console(past, few_advisors()).playhead
    assert set(playhead.moment) == set(BOTH)
    assert all(len(each.window.snapshots) <= 2 for each in playhead.moment.values())
