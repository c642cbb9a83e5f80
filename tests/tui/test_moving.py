"""Keys and mouse: tables, links between panels, help and the palette."""

from pathlib import Path

import pytest
from textual import events

from mysqltop.tui import selection
from mysqltop.tui.commands import COMMANDS
from mysqltop.tui.panels import PANELS, redo
from tests.tui.driving import replayed


def users(screen):
    return [session.user for session in screen.console.panel_state.rows]


async def test_enter_leads_from_the_finding_to_its_evidence_its_panel_and_its_culprit():
    async with replayed() as screen:
        (culprit,) = screen.console.view.findings[0].sessions
        await screen.press("enter")
        assert "Evidence" in screen.text
        await screen.press("enter")
        assert "LOCK WAITS" in screen.text
        assert screen.cursor_line.startswith(f"›{culprit} ")
        await screen.press("enter")
        assert "UPDATE orders SET state = 'paid' WHERE id = 7" in screen.text
        assert selection.selected_session(screen.console).id == culprit
        await screen.press("escape", "escape", "escape")
        assert screen.console.panel_state.panel.name == "overview"


async def test_the_filter_applies_while_it_is_typed_and_escape_clears_it():
    async with replayed() as screen:
        await screen.press("1", "/", *"DELETE")
        await screen.until(lambda: users(screen) == ["batch"])
        await screen.press("ctrl+u", *"orders !batch !app", "enter")
        assert users(screen) == ["report"]
        assert [session.user for session in selection.listed_sessions(screen.console)] == ["report"]
        await screen.press("escape")
        assert {"app", "batch", "report"} <= set(users(screen))
        assert screen.console.panel_state.panel.name == "sessions"


async def test_every_column_of_every_table_sorts_both_ways():
    async with replayed("db1", "db2") as screen:
        console, sorted_columns = screen.console, 0
        for panel in (panel for panel in PANELS.values() if panel.listed):
            await console.run_command(panel.name)
            for mode in panel.modes or ("",):
                state = console.panel_state
                state.set_mode(mode)
                console.redraw()
                for column in state.page.table.columns if state.page.table else ():
                    for state.flipped in (False, True):
                        state.sort = column.name
                        console.redraw()
                        values = [value for value in map(column.value, state.rows) if value is not None]
                        assert values == sorted(values, reverse=column.right != state.flipped)
                    sorted_columns += 1
        assert sorted_columns > 80


async def test_sorting_by_key_and_by_mouse():
    async with replayed() as screen:
        await screen.press("1", "s", "down", "down", "enter")
        await screen.until("USER▲")
        assert users(screen) == sorted(users(screen))
        await screen.click("USER")
        await screen.until("USER▼")
        assert users(screen)[0] == "report"


async def test_the_cursor_stays_on_its_session_through_ticks_and_sorting():
    async with replayed() as screen:
        await screen.press("1", "down", "down")
        chosen = screen.console.panel_state.selected.id
        await screen.press("[", "[")
        await screen.click("USER")
        await screen.until("USER▲")
        assert screen.console.panel_state.selected.id == chosen
        assert str(chosen) in screen.cursor_line


@pytest.mark.parametrize("mode", ["user", "host", "database", "state", "digest"])
async def test_a_grouping_counts_every_session_and_opens_its_members(mode):
    async with replayed() as screen:
        await screen.press("1")
        await screen.click(f"{mode}")
        groups = screen.console.panel_state.rows
        others = [each for each in screen.console.view.now.sessions.all if each.role != "monitor"]
        assert sum(len(group.sessions) for group in groups) == len(others)
        await screen.press("enter")
        assert {each.id for each in screen.console.panel_state.rows} == {
            each.id for each in groups[0].sessions
        }


async def test_the_mouse_opens_panels_and_rows_scrolls_and_seeks():
    async with replayed() as screen:
        await screen.click("Memory")
        assert "MEMORY" in screen.text
        screen.console.post_message(events.MouseScrollDown(None, 5, 15, 0, 0, 0, False, False, False))
        await screen.until(lambda: screen.console.panel_state.cursor == 3)
        await screen.press("2")
        await screen.click("batch")
        assert "batch" in screen.cursor_line
        await screen.click("batch")
        assert "DELETE FROM orders WHERE id = 9" in screen.text
        await screen.click(screen.lines[-2].split()[2])  # The timeline's first cell.
        assert screen.console.playhead.position == screen.console.playhead.past.span[0]


async def test_help_explains_the_panel_in_view_and_lists_every_key():
    async with replayed(size=(200, 100)) as screen:
        await screen.press("5", "?")
        assert "Checkpoint age  Redo whose changed pages" in screen.text
        for id, key in screen.console.keys.items():
            assert f"{key}  {COMMANDS[id].about[:20]}" in screen.text
        await screen.press("?")
        assert "REDO LOG" in screen.text


async def test_the_palette_reaches_panels_and_servers():
    async with replayed("db1", "db2") as screen:
        for words, found, opened in (
            ("checkpoint", "Redo log", "REDO LOG"),
            ("server db2", "Server db2", " db2 "),
        ):
            await screen.press(":", *words)
            await screen.until(
                lambda found=found: found in screen.dialog and "Semaphore waits:" not in screen.dialog
            )
            await screen.press("enter")
            await screen.until(lambda opened=opened: opened in "".join(screen.lines[:2]))


def test_every_command_has_its_function_and_keys_of_its_own():
    keys = [key for command in COMMANDS.values() for key in command.keys.split(",") if key]
    assert len(keys) == len(set(keys))
    assert all(callable(command.load()) for command in COMMANDS.values())


def test_the_manual_names_every_command():
    manual = (Path(__file__).parents[2] / "docs" / "console.md").read_text(encoding="utf-8")
    assert [id for id in COMMANDS if f"`{id}`" not in manual] == []


async def test_a_crash_report_holds_no_local_variable(capsys):
    def crash():
        password = "hunter" + str(2)
        raise RuntimeError(len(password))

    with pytest.raises(RuntimeError):
        async with replayed() as screen:
            screen.console.call_later(crash)
            await screen.pilot.pause()
    report = "".join(capsys.readouterr())
    assert "RuntimeError" in report
    assert "hunter2" not in report


async def test_trouble_on_another_server_shows_in_the_heading():
    async with replayed("db1", "db2") as screen:
        await screen.press("end", "enter")
        assert screen.lines[0].startswith(" db2")
        assert "1 warning elsewhere" in screen.lines[0]


async def test_a_bug_in_a_panel_costs_only_that_panel(monkeypatch):
    monkeypatch.setattr(redo, "draw", lambda view: 1 / 0)
    async with replayed() as screen:
        await screen.press("5")
        assert "This panel failed" in screen.text
        assert isinstance(screen.console.failures.pop(), ZeroDivisionError)
        screen.console.failures.clear()
        await screen.press("4")
        assert "History list" in screen.text


async def test_only_changed_lines_are_repainted(monkeypatch):
    async with replayed() as screen:
        await screen.press("1")
        repainted = []
        monkeypatch.setattr(
            screen.console.main.canvas, "_overwrite", lambda rows, _: repainted.extend(rows) or []
        )
        screen.console.redraw()
        assert repainted == []
        await screen.console.run_command("down")
        assert len(repainted) == 2


async def test_a_long_notice_is_shown_whole_over_the_end_of_the_panel():
    async with replayed() as screen:
        before = screen.lines
        words = [f"word{number}" for number in range(30)]
        screen.console.show_notice(" ".join(words))
        await screen.until(words[-1])
        assert " ".join(screen.lines[-3:]).split() == words
        assert screen.lines[:-4] == before[:-4]
        assert "●" in screen.lines[-4]
