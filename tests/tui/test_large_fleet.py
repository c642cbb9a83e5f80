"""Moving through the past of more servers than can be read between two keys."""

import asyncio
import dataclasses
import gc
import re
import weakref
from functools import cache
from operator import attrgetter

import pytest
from msgspec.json import encode
from msgspec.structs import replace

from mysqltop.errors import UsageError
from mysqltop.export.document import document
from mysqltop.model.database_time.tracker import without_computed
from mysqltop.model.vitals import read_vitals
from mysqltop.pipeline import Pipeline
from mysqltop.store import diagnoses
from mysqltop.store.diagnoses import unread_windows
from mysqltop.store.moments import moment_at
from mysqltop.store.open import open_past
from mysqltop.store.recording.packer import FLEET
from mysqltop.store.rewind import Rewind
from mysqltop.timeline import link_servers
from mysqltop.tui.drawing.table import Link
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
def watched():
    """The rewind buffer, and the moment as it was live after each tick."""
    pipeline, past, moments = Pipeline(few_advisors()), Rewind(), {}
    for tick in fleet_ticks():
        past.append(pipeline.add(tick))
        moments[tick.clock] = link_servers(pipeline.moment)
    return past, moments


class Recorded(Rewind):
    """Keeps no diagnoses, as a recording does not."""

    def kept_moment(self, clock, servers):
        return None


@cache
def fleet_past():
    past = Recorded()
    vars(past).update(vars(watched()[0]), _cursors={})
    return past


def at_the_start(in_view):
    playhead = Playhead(fleet_past(), few_advisors())
    playhead.seek(fleet_past().step("db2", fleet_past().span[0], 3))
    playhead.in_view = lambda: in_view
    return playhead


def values(moment):
    return {server["name"]: server for server in document(moment)["servers"]}


def test_a_recording_of_many_servers_gives_back_every_tick(tmp_path):
    state = attrgetter("server", "clock")
    fleet_past().save(tmp_path / "fleet")
    read = sorted(map(without_computed, open_past(tmp_path / "fleet").ticks()), key=state)
    assert encode(read) == encode(sorted(fleet_ticks(), key=state), enc_hook=list)


@pytest.mark.parametrize(
    ("in_view", "at_once"), [("db2", {"db1", "db2"}), ("copy3", {"copy3"}), (None, set())]
)
def test_the_server_in_view_and_its_kin_come_first_and_then_the_whole_moment(in_view, at_once):
    playhead, clock = at_the_start(in_view), worst_clock(fleet_past())
    before, expected = playhead.moment, values(moment_at(fleet_past(), clock, few_advisors()))
    playhead.seek(clock)
    arrived = {name: each for name, each in playhead.moment.items() if each is not before[name]}
    assert values(arrived) == {name: expected[name] for name in at_once}
    assert {name for name in before if not playhead.is_unread(name)} == at_once
    with pytest.raises(UsageError, match="still being read"):
        playhead.require_whole_moment()
    while playhead.seeking:
        playhead.continue_seek()
    assert values(playhead.moment) == expected
    assert list(playhead.moment) == [*reversed(COPIES), "db1", "db2"]


def test_a_second_seek_takes_the_place_of_the_first():
    playhead, clock = at_the_start(None), worst_clock(fleet_past())
    playhead.seek(fleet_past().span[1])
    playhead.continue_seek()
    playhead.seek(clock)
    while playhead.seeking:
        playhead.continue_seek()
    assert values(playhead.moment) == values(moment_at(fleet_past(), clock, few_advisors()))


def test_a_seek_that_is_given_up_frees_its_windows_without_the_collector():
    playhead = at_the_start(None)
    gc.disable()
    try:
        playhead.seek(fleet_past().span[1])
        playhead.continue_seek()
        abandoned = weakref.ref(playhead.seeking)
        playhead.seek(worst_clock(fleet_past()))
        assert abandoned() is None
    finally:
        gc.enable()


def test_playing_reads_only_what_is_in_view_and_owns_up_to_the_rest():
    playhead = at_the_start("db2")
    playhead.toggle()
    for _ in range(3):
        assert playhead.advance("db2", 1)
        assert not playhead.needs_seek_step and not playhead.is_outdated
    for other_view in ("copy3", None):
        playhead.in_view = lambda view=other_view: view
        assert playhead.needs_seek_step and playhead.is_outdated
    while playhead.needs_seek_step:
        playhead.continue_seek()
    assert values(playhead.moment) == values(moment_at(fleet_past(), playhead.clock, few_advisors()))
    assert playhead.advance("db2", 1) and playhead.needs_seek_step and not playhead.is_outdated


def test_a_seek_that_fails_does_not_pass_for_finished(monkeypatch):
    playhead = at_the_start(None)
    playhead.seek(fleet_past().span[1])
    monkeypatch.setattr(fleet_past(), "step", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        playhead.continue_seek()
    assert playhead.is_outdated and not playhead.needs_seek_step


def test_a_seek_into_a_minute_that_is_forgotten_meanwhile_ends_with_every_server():
    pipeline, past = Pipeline(few_advisors()), Recorded(seconds=100)
    for tick in fleet_ticks():
        past.append(pipeline.add(tick))
    playhead = Playhead(past, few_advisors())
    playhead.seek(past.span[1])
    playhead.seek(past.span[0])
    playhead.continue_seek()
    wanted = playhead.clock
    for later in (1000, 2000):
        for diagnosis in list(pipeline.moment.values()):
            tick = diagnosis.now.frame.tick
            past.append(pipeline.add(replace(tick, clock=tick.clock + later, readings=())))
    assert past.span[0] > wanted
    while playhead.needs_seek_step:
        playhead.continue_seek()
    assert set(playhead.moment) == set(pipeline.moment)


def as_shown(moment):
    return {name: (each.findings, each.not_judged, each.glance) for name, each in moment.items()}


def test_every_kept_moment_is_the_live_one_and_reads_no_window():
    past, moments = watched()
    playhead = Playhead(past, few_advisors())
    for clock in [clock for clock in moments if clock > past.span[0] + 3]:
        playhead.seek(clock)
        assert not playhead.needs_seek_step and as_shown(playhead.moment) == as_shown(moments[clock])
        assert len(unread_windows(playhead.moment)) == len(past.servers)


def test_a_kept_moment_is_the_one_that_a_recording_gives():
    past, clock = watched()[0], worst_clock(fleet_past())
    kept, rebuilt = past.kept_moment(clock, past.servers), moment_at(fleet_past(), clock, few_advisors())
    assert as_shown(kept) == as_shown(rebuilt) and values(kept) == values(rebuilt)
    assert kept["db2"].glance.ties.sources == ("db1",) and kept["db1"].findings


def test_kept_diagnoses_count_against_the_limit_and_a_moment_outlasts_them(monkeypatch):
    monkeypatch.setattr(diagnoses, "RUN_TICKS", 3)
    few = [tick for tick in fleet_ticks() if tick.server in ("db1", "db2", *COPIES[:3])]
    pipeline, past, bare = Pipeline(few_advisors()), Rewind(seconds=100), Rewind()
    for update in map(pipeline.add, few):
        past.append(update)
        bare.add(update.diagnosis.now.frame, read_vitals(update.diagnosis.now), update.marks)
    assert past.size > bare.size
    clock = worst_clock(past)
    kept = past.kept_moment(clock, past.servers)
    expected = values(moment_at(bare, clock, few_advisors()))
    for later in (1000, 2000):
        for tick in few[-10:]:
            past.append(pipeline.add(replace(tick, clock=tick.clock + later, readings=())))
    assert past.span[0] > clock and not past.kept_moment(clock, past.servers)
    assert all(run.last >= past.span[0] for each in past._diagnoses.values() for run in each._runs)
    assert values(kept) == expected


async def test_a_screen_of_a_kept_moment_reads_only_the_windows_that_it_shows():
    past = watched()[0]
    console = replay_console(past, few_advisors(), worst_clock(past), Preferences())

    def read():
        return {name for name, each in console.playhead.moment.items() if each.window.is_read}

    async with driving(console, (100, 50)) as screen:
        assert "KILL" in screen.text and "└ db2" in screen.text and len(read()) <= 2
        before = read()
        console.follow(Link("overview", server="db2"))
        await console.run_command("replication")
        assert read() == before | {"db1", "db2"}
        await console.run_command("differences")
        assert "Reading this moment" in screen.text
        await screen.until("VARIABLE ")
        assert read() == set(past.servers) and not console.failures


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
    targets = [dataclasses.replace(target_of(mysql84), name=name) for name in "fedcba"]
    targets[0] = dataclasses.replace(
        targets[0], password_command=("sh", "-c", 'sleep 1; echo "$0"', mysql84.password)
    )
    async with live(*targets) as screen:
        console = screen.console
        await console.monitor.until(lambda now: all(len(d.window.snapshots) > 3 for d in now.values()), 60)
        await console.run_command("earlier")
        await console.run_command("live")
        await asyncio.sleep(0)
        assert console.playhead.seeking is None and "live" in screen.lines[0]
        await console.run_command("earlier")
        await screen.until("PAST")
        assert list(console.playhead.moment) == list("fedcba")


@pytest.mark.parametrize(
    ("height", "first"), [(20, ["db1", "└ db2", "copy1"]), (50, ["copy1", "copy2", "copy3"])]
)
async def test_a_tree_in_trouble_comes_first_when_the_rows_do_not_fit(height, first):
    healthy = {}
    for tick in fleet_ticks():
        if tick.server in COPIES:
            healthy.setdefault(tick.server, tick)
    ticks = [tick for tick in fleet_ticks() if healthy.get(tick.server, tick) is tick]
    past = past_of(ticks, few_advisors())
    async with driving(replay_console(past, few_advisors(), worst_clock(past)), (100, height)) as screen:
        top = next(y for y, line in enumerate(screen.lines) if "SERVER" in line) + 1
        assert [line[1:].split("  ")[0] for line in screen.lines[top : top + 3]] == first
        assert re.search(r"18 servers  1 (warning|critical) ", screen.lines[0])
