"""Rewinding, replaying, searching, comparing and exporting."""

import json
import time

import pytest
from msgspec.structs import replace

from mysqltop.timeline import show_time
from mysqltop.tui.playhead import Playhead
from tests.tui.driving import captured_ticks, few_advisors, live, past_of, replayed


def in_utc(wall):
    return show_time(wall, utc=True, pattern="%H:%M:%S")


def ticks_of(server):
    return [tick for tick in captured_ticks() if tick.server == server]


async def test_a_moment_looks_the_same_stepped_to_and_jumped_to():
    async with replayed(size=(160, 50)) as screen:
        jumped, clock = screen.text, screen.console.playhead.position
    async with replayed(size=(160, 50), at="start") as screen:
        while screen.console.playhead.position < clock:
            await screen.console.run_command("later")
        assert screen.text.split() == jumped.split()


async def test_playing_reaches_the_end_and_stops():
    async with replayed(at="start") as screen:
        await screen.press("+", "+", "+", "+", "space")
        assert "30x" in screen.text
        playhead = screen.console.playhead
        await screen.until(lambda: not playhead.playing)
        assert playhead.position == playhead.past.span[1]


def test_playing_keeps_its_speed_and_skips_a_gap():
    first, second, third = ticks_of("db1")[:3]
    late = replace(third, clock=third.clock + 3600, wall=third.wall + 3600, readings=())
    later = replace(late, clock=late.clock + 1, wall=late.wall + 1)
    playhead = Playhead(past_of([first, second, late, later], few_advisors()), few_advisors())
    playhead.seek(first.clock)
    playhead.toggle()
    assert not playhead.advance("db1", (second.clock - first.clock) / 2)
    assert playhead.advance("db1", second.clock - first.clock)
    assert playhead.moment["db1"].now.clock == second.clock
    assert playhead.advance("db1", 0.2)
    assert playhead.moment["db1"].now.clock == late.clock


async def test_the_next_finding_is_an_incident_and_not_a_check():
    async with replayed(at="start") as screen:
        await screen.press("n")
        assert screen.console.view.findings[0].id == "row-lock-wait"
        await screen.press("N")
        assert "No earlier finding." in screen.text


async def test_jumping_to_a_time_by_the_clock_or_by_a_distance():
    wall = ticks_of("db1")[5].wall
    async with replayed(at="start") as screen:
        await screen.press("t")
        await screen.type(in_utc(wall + 1))
        await screen.until(lambda: abs(screen.console.view.now.wall - wall) <= 1.5)
        await screen.press("t")
        await screen.type("-1h")
        await screen.until(lambda: screen.console.playhead.position == screen.console.playhead.past.span[0])
        await screen.press("t")
        await screen.type("teatime")
        await screen.until("teatime")


async def test_times_switch_between_utc_and_local(monkeypatch):
    monkeypatch.setenv("TZ", "XXX-5:30")
    time.tzset()
    try:
        async with replayed() as screen:
            wall = screen.console.view.now.wall
            assert f"{in_utc(wall)} UTC" in screen.lines[0]
            await screen.press("Z")
            assert screen.lines[0].endswith(in_utc(wall + 5.5 * 3600))
    finally:
        monkeypatch.undo()
        time.tzset()


@pytest.mark.parametrize("at", ["start", "end"])
async def test_search_goes_to_the_statement_from_either_side(at):
    async with replayed(at=at) as screen:
        await screen.press("ctrl+f")
        await screen.type("delete  from ORDERS")
        await screen.until(lambda: screen.cursor_line and "DELETE FROM" in screen.cursor_line)
        await screen.press("ctrl+f")
        await screen.type("zebra")
        await screen.until("No session or statement matches “zebra”.")


async def test_two_moments_are_compared():
    async with replayed(size=(100, 60)) as screen:
        await screen.press("m", "{", "]", "=")
        assert "max_connections: 151 → 500" in screen.text
        assert "Began" in screen.text
        assert any(line.split() == ["lock", "waiters", "0", "4", "+4"] for line in screen.lines)


async def test_an_ended_finding_leads_back_to_its_evidence():
    async with replayed(at="end") as screen:
        await screen.press("f", "g", "enter")
        assert "Evidence" in screen.text
        assert screen.console.view.findings[0].id == "row-lock-wait"


@pytest.mark.parametrize(("downs", "holds"), [(0, "REPLAY"), (1, "shop"), (3, "```"), (4, '"schema"')])
async def test_export_writes_a_private_new_file(tmp_path, downs, holds):
    path = tmp_path / "out"

    async def export():
        await screen.press("E", *["down"] * downs, "enter")
        await screen.until(lambda: "Export to" in screen.dialog)
        screen.console.screen.query_one("Input").value = str(path)
        await screen.press("enter")

    async with replayed() as screen:
        await export()
        await screen.until("Exported")
        written = path.read_text()
        await export()
        await screen.until(lambda: "exists" in str(screen.console.notice))
    assert holds in written
    assert "UPDATE orders SET state = 'paid'" in written
    assert path.read_text() == written
    assert path.stat().st_mode & 0o777 == 0o600
    assert downs != 4 or json.loads(written)["servers"][0]["findings"][0]["id"] == "row-lock-wait"


@pytest.mark.server
async def test_the_past_stands_still_while_sampling_goes_on_and_shows_what_was_live(mysql84):
    async with live(mysql84, size=(160, 50)) as screen:
        console, playhead = screen.console, screen.console.playhead
        await screen.until(lambda: len(console.view.window.snapshots) > 3)
        await screen.press("space")
        assert "PAUSED" in screen.lines[0]
        clock, was_live = playhead.position, screen.lines[1:-2]
        await screen.until(lambda: playhead.past.span[1] > clock + 0.6)
        await screen.press("[")
        assert "PAST" in screen.lines[0]
        assert not playhead.live
        await screen.press("]")
        assert screen.lines[1:-2] == was_live
        await screen.press("}")
        assert playhead.live
        assert screen.lines[0].endswith("live")


@pytest.mark.parametrize("servers", [("db1",), ("db1", "db2")])
async def test_a_calm_first_screen_tells_of_the_incident_that_has_just_ended(servers):
    async with replayed(*servers) as screen:
        playhead = screen.console.playhead
        assert "ended" not in screen.text
        ended = next(mark for mark in playhead.marks if mark.kind == "ended")
        playhead.seek(ended.clock)
        screen.console.redraw()
        await screen.until("ended    0s ago")
        assert "No incident" in screen.text
        await screen.click("go back")
        await screen.until("WARNING")
