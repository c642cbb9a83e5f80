"""The workload on the first screen and in its own view, over a recorded slowdown."""

import re
from dataclasses import replace

import pytest
from msgspec.structs import replace as changed

from mysqltop.advice.finding import Finding, Fix
from mysqltop.model.breakdown.slices import SLICES
from mysqltop.model.breakdown.workload import Workload
from mysqltop.store.open import open_past
from mysqltop.timeline import show_time
from mysqltop.tui.commands.workload import LENGTHS
from mysqltop.tui.drawing.lines import plain, width_of
from mysqltop.tui.drawing.stacked import FILLS, Level, stacked_chart
from mysqltop.tui.launch import replay_console
from mysqltop.tui.panels import PANELS
from mysqltop.tui.panels.key_metrics import key_metrics
from mysqltop.tui.themes import Styles, load_theme
from tests.store.busy_server import BusyServer
from tests.tui.driving import SLOWDOWN, driving, few_advisors, past_of, replayed, slowdown

CULPRIT = "FROM purchases WHERE"


def first_screen(console, *findings):
    view = console.view
    moment = {view.server: replace(view.diagnosis, findings=findings)}
    page = PANELS["overview"].draw(replace(view, moment=moment, height=22))
    return "\n".join(map(plain, page.lines))


async def test_a_slowdown_shows_its_why_its_fix_and_the_workload_at_80x24():
    async with slowdown() as screen:
        [finding] = screen.console.view.findings
        shown = " ".join(screen.text.split())
        assert finding.title in shown and finding.fix[0].sql in shown
        assert re.search(r"Average active sessions \S+ usually 0\.0\d", shown)
        assert re.search(r"9\d% .* 200k .*" + CULPRIT, screen.text)


async def test_a_title_of_one_sentence_is_followed_by_its_first_evidence():
    found = Finding(severity="warning", title="New work", evidence=("It scans.",), panel="statements")
    async with slowdown() as screen:
        assert "why It scans." in first_screen(screen.console, found)


async def test_a_long_note_leaves_the_workload_on_screen():
    fix = Fix("Do this. " * 40, sql="SELECT " + "1, " * 80 + "1")
    note = Finding(severity="info", title="Harmless. " * 20, statement="SELECT 1", fix=(fix,))
    async with slowdown(at="before") as screen:
        text = first_screen(screen.console, note, changed(note, key="another"))
    assert "INFO" in text and "Average active sessions" in text and CULPRIT in text


async def test_it_says_which_baseline_is_in_force():
    async with slowdown(at="before") as screen:
        assert "usually" in screen.text and "learning" not in screen.text
        screen.console.playhead.seek(screen.console.playhead.past.span[0] + 8)
        screen.console.redraw()
        assert "Still learning" in screen.text and "since start" in screen.text
        assert "usually" not in screen.text


@pytest.mark.parametrize(
    ("busy", "swapped", "shown"),
    [(0.1, 0, r"CPU +42%"), (0.9, 0, r"CPU 42%, disk +90%"), (0.9, 2**20, r"CPU 42%, swap +1M/s")],
)
async def test_the_cpu_is_always_a_key_metric_and_swap_and_disk_when_they_matter(busy, swapped, shown):
    async with replayed() as screen:
        view = screen.console.view
        host = view.now.host
        disks = [changed(disk, busy=busy) for disk in host.disks]
        view.now.host = changed(host, cpu_busy=0.42, swap_in_per_second=swapped, disks=disks)
        try:
            assert re.search(shown, plain(key_metrics(view)[-1]))
        finally:
            view.now.host = host


async def test_the_evidence_leads_to_the_statement_and_that_to_its_callers():
    async with slowdown((80, 40)) as screen:
        await screen.press("enter", "enter")
        assert "STATEMENT" in screen.lines[1] and CULPRIT in screen.lines[3]
        assert "ADD INDEX" in screen.text
        await screen.press("enter")
        assert re.search(r"~100% +app$", screen.cursor_line)
        await screen.press("escape", "c")
        await screen.until(lambda: "buyer_id = " in screen.dialog and "Copy" in screen.dialog)


async def test_usually_does_not_include_the_slowdown_even_after_it():
    async with slowdown(at="after") as screen:
        await screen.press("d", "enter")
        assert re.search(r"Latency +\d+ms +usually 0\.\d+ms", screen.text)
        assert re.search(r"Rows examined .* usually 5\b", screen.text)


async def test_drilling_narrows_every_slice_and_escape_widens_it_again():
    async with slowdown() as screen:
        state = lambda: screen.console.panel_state  # noqa: E731
        await screen.press("u", "right", "right", "right", "enter")
        assert "program storefront" in screen.lines[2] and state().mode == "statement"
        loads = []
        for _ in SLICES:
            loads.append(sum(row.seconds for row in state().rows))
            await screen.press("g")
        assert loads == pytest.approx([loads[0]] * len(SLICES))
        assert CULPRIT in screen.cursor_line and "~" in screen.cursor_line
        await screen.press("escape")
        assert state().mode == "program" and "program storefront" not in screen.text
        await screen.press("u")
        assert state().mode == "user"


async def test_a_user_who_is_connected_and_idle_is_listed():
    async with replayed() as screen:
        await screen.press("u")
        connected = {each.user for each in screen.console.view.now.sessions.all if each.role != "system"}
        assert connected <= {row.name for row in screen.console.panel_state.rows}
        assert {"CONN", "TRX", "NEW/S"} <= set(screen.text.split()) and "Aborted connects" in screen.text


async def test_a_typed_period_holds_only_its_own_work():
    async with slowdown(at="after") as screen:
        view = screen.console.view
        start = view.past.span[0] + view.now.wall - view.now.clock
        await screen.press("d", "z", "end", "enter")
        for seconds in (6, 21):
            await screen.type(show_time(start + seconds, utc=True, pattern="%H:%M:%S"))
        await screen.until(lambda: re.search(r", (15|20)s$", screen.lines[2]))
        culprit = next(row for row in screen.console.panel_state.rows if CULPRIT in row.name)
        assert culprit.latency < 0.002
        await screen.press("z", "end", "enter")
        for seconds in (21, 6):
            await screen.type(show_time(start + seconds, utc=True, pattern="%H:%M:%S"))
        await screen.until("must end after")


@pytest.mark.parametrize("size", [(20, 6), (80, 24)], ids=str)
async def test_every_period_draws_in_every_tab_also_compared(size):
    async with slowdown(size) as screen:
        console = screen.console
        for console.period in LENGTHS.values():
            for command in ("statements", "open", "back", "compare", *["mode"] * len(SLICES), "open"):
                await console.run_command(command)
                assert size[0] < 80 or max(map(width_of, screen.lines)) <= 80, screen.text
        await console.run_command("statements")
        assert size[0] < 80 or "since the server started" in screen.text


async def test_periods_and_moments_are_compared_by_the_time_added():
    async with slowdown((80, 40), at="before") as screen:
        await screen.press("m")
        screen.console.playhead.skip(screen.console.server, 16)
        await screen.press("=")
        assert re.search(r"ADDED .*\n +\+[\d.]+ +slower .*" + CULPRIT, screen.text)
        await screen.press("d", "=")
        added = [each.added for each in screen.console.panel_state.rows]
        assert added == sorted(added, reverse=True)
        assert "slower" in screen.cursor_line and CULPRIT in screen.cursor_line
        assert re.search(r"new .*ALTER TABLE purchases", screen.text)


async def test_filter_sort_and_export_work_on_the_workload(tmp_path):
    async with slowdown() as screen:
        state = lambda: screen.console.panel_state  # noqa: E731
        for keys in ("d", "u", "a", "d ="):
            await screen.press(*keys.split())
            for column in state().page.table.columns:
                await screen.console.run_command("sort", column.name)
                await screen.pilot.pause()
        await screen.press("d")
        await screen.console.run_command("sort", "calls/s")
        await screen.press("/")
        await screen.type("select !purchases")
        calls = [row.calls for row in state().rows]
        assert len(calls) > 2 and calls == sorted(calls, reverse=True)
        await screen.press("E", "down", "enter", "ctrl+u")
        await screen.type(str(path := tmp_path / "workload.txt"))
        await screen.until("Exported")
    assert "FROM customers WHERE id = ?" in path.read_text() and CULPRIT not in path.read_text()


@pytest.mark.parametrize("keys", ["0", "d", "d enter", "d ="])
async def test_nothing_is_added_up_again_until_a_period_ends(keys, monkeypatch):
    async with slowdown() as screen:
        playhead, server = screen.console.playhead, screen.console.server
        while screen.console.view.now.frame.age("period"):
            playhead.step(server, -1)
        await screen.press(*keys.split())
        for method in ("__init__", "chart", "series"):
            monkeypatch.setattr(Workload, method, None)
        await screen.press("]", "]")
        assert "which is a bug" not in screen.text


async def test_the_first_screen_marks_a_statement_that_is_new():
    server = BusyServer()
    past = past_of(server.ticks(60), few_advisors())
    async with driving(replay_console(past, few_advisors(), past.span[1])) as screen:
        assert "TREND" in screen.text and " new " not in screen.text
    async with slowdown((160, 50)) as screen:
        dropped = next(mark for mark in screen.console.playhead.marks if mark.id == "ddl")
        screen.console.playhead.seek(dropped.clock)
        while screen.console.view.now.frame.age("period"):
            await screen.press("]")
        screen.console.redraw()
        marked = [line for line in screen.lines if re.search(r" new [ ▁-█]", line)]
        assert len(marked) == 1 and "DROP INDEX" in marked[0]


async def test_a_recording_without_periods_as_in_format_1_has_its_statements_at_every_sample():
    past = open_past(SLOWDOWN, few_advisors())
    async with driving(replay_console(past, few_advisors(), past.span[1])) as screen:
        for _ in range(6):
            assert "Average active sessions" in screen.text and CULPRIT in screen.text
            await screen.press("[")
        await screen.press("l", "d")
        assert "Active sessions" in screen.lines[2]


async def test_what_a_slow_log_does_not_hold_is_not_shown_as_zero(tmp_path):
    (path := tmp_path / "slow.log").write_text(
        "".join(
            f"# Time: 2026-03-01T14:00:{second:02}.000000Z\n# User@Host: app[app] @ web1 [10.0.0.1]  Id: 9\n"
            "# Query_time: 2.0  Lock_time: 0.0 Rows_sent: 1  Rows_examined: 50000\n"
            f"SET timestamp={1772373598 + second};\nSELECT * FROM orders WHERE total = 1;\n"
            for second in (10, 20, 30)
        )
    )
    past = open_past(path, few_advisors())
    async with driving(replay_console(past, few_advisors(), past.span[1])) as screen:
        await screen.press("u")
        assert "From a slow log" in screen.text and re.search(r"\? +\? +\? +app$", screen.cursor_line)
        await screen.press("d", "enter")
        assert re.search(r"Errors +\?", screen.text) and "No index used" not in screen.text


def test_a_stack_gives_each_series_its_height_and_the_level_its_line():
    layers = [(FILLS[0], [1, None, 2]), (FILLS[1], [1, None, 0])]
    lines = [plain(line) for line in stacked_chart(layers, 10, 3, Level(3, "3 CPU"))]
    assert lines == [" 3 CPU┤┄┄┄", "      │▓ █", "     0┤█ █"]


def test_series_differ_by_colour_or_else_by_fill():
    theme = load_theme("dark")
    coloured, without = Styles(theme), Styles(theme, colour=False)
    assert {coloured.text(*fill) for fill in FILLS} == {"█"}
    assert len({coloured.style(fill.role) for fill in FILLS}) == len(FILLS)
    assert len({without.text(*fill) for fill in FILLS}) == len(FILLS)
