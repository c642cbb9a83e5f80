"""Moving through the past of more servers than can be read between two keys."""

import asyncio
import dataclasses
from functools import cache
from operator import attrgetter

import pytest
from msgspec.json import encode
from msgspec.structs import replace

from mysqltop.errors import UsageError
from mysqltop.export.document import document
from mysqltop.store.moments import moment_at
from mysqltop.store.open import open_past
from mysqltop.store.recording.packer import FLEET
from mysqltop.tui.launch import replay_console
from mysqltop.tui.playhead import Playhead
from mysqltop.tui.preferences import Preferences
from tests.support.watching import target_of
from tests.tui.driving import captured_ticks, driving, few_advisors, live, past_of, worst_clock

COPIES = [f"copy{number}" for number in range(FLEET, 0, -1)]


@cache
def fleet_ticks():
    """A primary and its replica, and copies of the primary that nobody replicates from."""
    ticks = []
    for tick in captured_ticks():
        if tick.server in ("db1", "db2"):
            ticks.append(tick)
        if tick.server == "db1":
            ticks += [replace(tick, server=name, readings=as_another(tick, name)) for name in COPIES]
    return ticks


def as_another(tick, name):
    def renamed(reading):
        return replace(reading, rows=[(k, name if k == "server_uuid" else v) for k, v in reading.rows])

    return tuple(renamed(each) if each.source == "variables" else each for each in tick.readings)


@cache
def fleet_past():
    return past_of(fleet_ticks(), few_advisors())


def at_the_start(in_view):
    playhead = Playhead(fleet_past(), few_advisors())
    playhead.seek(fleet_past().step("db2", fleet_past().span[0], 3))
    playhead.in_view = lambda: in_view
    return playhead


def figures(moment):
    return {server["name"]: server for server in document(moment)["servers"]}


def test_a_recording_of_many_servers_gives_back_every_tick(tmp_path):
    place = attrgetter("server", "clock")
    fleet_past().save(tmp_path / "fleet")
    read = sorted(open_past(tmp_path / "fleet").ticks(), key=place)
    assert encode(read) == encode(sorted(fleet_ticks(), key=place), enc_hook=list)


@pytest.mark.parametrize(
    ("in_view", "at_once"), [("db2", {"db1", "db2"}), ("copy3", {"copy3"}), (None, set())]
)
def test_the_server_in_view_and_its_kin_come_first_and_then_the_whole_moment(in_view, at_once):
    playhead, clock = at_the_start(in_view), worst_clock(fleet_past())
    before, expected = playhead.moment, figures(moment_at(fleet_past(), clock, few_advisors()))
    playhead.seek(clock)
    arrived = {name: each for name, each in playhead.moment.items() if each is not before[name]}
    assert figures(arrived) == {name: expected[name] for name in at_once}
    assert {name for name in before if not playhead.is_unread(name)} == at_once
    with pytest.raises(UsageError, match="still being read"):
        playhead.need(None)
    while playhead.seeking:
        playhead.seek_on()
    assert figures(playhead.moment) == expected
    assert list(playhead.moment) == [*reversed(COPIES), "db1", "db2"]


def test_a_second_seek_takes_the_place_of_the_first():
    playhead, clock = at_the_start(None), worst_clock(fleet_past())
    playhead.seek(fleet_past().span[1])
    playhead.seek_on()
    playhead.seek(clock)
    while playhead.seeking:
        playhead.seek_on()
    assert figures(playhead.moment) == figures(moment_at(fleet_past(), clock, few_advisors()))


async def test_the_screen_says_where_it_is_going_and_gets_there():
    console = replay_console(fleet_past(), few_advisors(), preferences=Preferences())
    async with driving(console) as screen:
        await console.run_command("next-finding")
        assert "GOING TO" in screen.lines[0] and "KILL" not in screen.text
        await screen.until("KILL")
        assert "REPLAY" in screen.lines[0]
        await screen.press("+", "+", "+", "+", "space")
        await screen.until(lambda: not console.playhead.playing and not console.playhead.seeking)
        assert max(each.now.clock for each in console.playhead.moment.values()) == fleet_past().span[1]


async def test_going_live_gives_up_a_seek_and_rows_keep_their_order_in_the_past(mysql84):
    names = list("fedcba")
    async with live(*(dataclasses.replace(target_of(mysql84), name=name) for name in names)) as screen:
        console = screen.console
        await console.monitor.until(lambda now: all(len(d.window.snapshots) > 3 for d in now.values()), 60)
        await console.run_command("earlier")
        await console.run_command("live")
        await asyncio.sleep(0)
        assert console.playhead.seeking is None and "live" in screen.lines[0]
        await console.run_command("earlier")
        await screen.until("PAST")
        assert list(console.playhead.moment) == names
