"""The console on real servers."""

import asyncio
import re
from dataclasses import replace

import pytest
from textual import events

from mysqltop.sandbox import wait_for
from mysqltop.sandbox.incident import Stage, all_incidents
from mysqltop.tui.panels import PANELS
from tests.support.watching import target_of
from tests.tui.driving import live, tour

pytestmark = pytest.mark.server

HOSTILE = "[bold red]x[/] [@click=app.quit]\x1b]0;owned\x07\x1b[2J \u202e 注文 {0}"


async def test_a_lock_wait_is_on_the_first_screen_and_every_panel_has_the_servers_values(server):
    holder, waiter = server.session(), server.session(user="batch")
    holder.run("BEGIN")
    holder.run("UPDATE orders SET state = 'paid' WHERE id = 7")
    waiter.start("DELETE FROM orders WHERE id = 7")
    async with live(server) as screen:
        await screen.until(f"KILL {holder.id};")
        assert f"└ {waiter.id}" in screen.text
        assert re.search(r"Lock waits +1 !", screen.text)
        await screen.pilot.resize_terminal(160, 50)
        texts = await tour(screen)
        assert "holds row lock on shop.orders (PRIMARY)" in texts["locks", "waits"]
        assert f"io_capacity {int(server.value('SELECT @@innodb_io_capacity')):,}" in texts["flushing", ""]
        assert "writers pause" in texts["redo", ""]
        assert "mysqld resident" in texts["host", ""]
        await screen.press("0", "enter")
        holder.run("ROLLBACK")
        await screen.until("Ended at")


async def test_text_from_a_server_stays_text(mysql84):
    session = mysql84.session()
    session.start(f"SELECT SLEEP(60) /* {HOSTILE} */")
    async with live(mysql84, size=(200, 40)) as screen:
        await screen.until("[bold red]x[/] [@click=app.quit]")
        shown = list((await tour(screen)).values())
        await screen.press("1", "/", *"bold", "enter", "enter")
        await screen.until("Client")
        assert "注文 {0}" in screen.text
        for text in (*shown, screen.dialog):
            assert not set(text) & set("\x1b\x07\u202e")
        assert {strip.cell_length for strip in screen.console.screen._compositor.render_strips()} == {200}


async def test_a_missing_grant_is_explained_with_the_statement_that_fixes_it(mysql84):
    async with live(mysql84.create_user("nobody_much"), size=(160, 50)) as screen:
        await screen.until(lambda: len(screen.console.view.window.snapshots) > 2)
        texts = await tour(screen)
    assert "OK  " not in texts["overview", ""]
    for name, mode in (("semaphores", ""), ("replication", ""), ("memory", "event"), ("locks", "deadlock")):
        assert "GRANT " in texts[name, mode], texts[name, mode]
    for text in texts.values():
        assert "is instrumented" not in text, text
        for subjects in re.findall(r"\(affects: (.*?)\)", " ".join(text.split())):
            assert len(set(subjects.split(", "))) == len(subjects.split(", ")), text


async def test_a_statement_that_cannot_be_seen_is_not_said_to_name_no_table(mariadb):
    idle = mariadb.session()
    idle.run("BEGIN")
    idle.run("SELECT * FROM orders WHERE id = 7")
    async with live(mariadb) as screen:
        await screen.until("idle in transaction")
        await screen.press("1", "enter", "p")
        await screen.until("read at")
        await screen.press("g")
        await screen.until("performance_schema is off")
        assert "names no table" not in screen.text


async def test_a_frozen_or_dead_server_is_said_to_be_while_the_keys_go_on(sandbox):
    server = await asyncio.to_thread(sandbox.start, "8.4")
    async with live(server) as screen:
        server.freeze()
        await screen.until("STALLED for")
        assert "Values are from" in screen.lines[1]
        assert all(
            "STALLED" in text
            for (name, _), text in (await tour(screen)).items()
            if not PANELS[name].whole_fleet
        )
        await screen.press("0", "tab")
        server.thaw()
        await screen.until(lambda: screen.lines[0].endswith("live"))
        server.kill()
        await screen.until("DOWN for")


async def test_the_fleet_is_discovered_only_with_consent_then_changed_and_compared(sandbox):
    source, replica = await asyncio.to_thread(sandbox.start_pair, "8.4")
    replica.sql("SET GLOBAL sql_mode = ''")
    async with live(replica, size=(120, 30)) as screen:
        monitor = screen.console.monitor
        await screen.until("Replica lag")
        logins = source.status("Connections")
        for answer in ("n", "y"):
            assert (len(monitor.targets), source.status("Connections")) == (1, logins)
            await screen.press("D")
            await screen.until(lambda: f"[x] 127.0.0.1:{source.port}" in screen.dialog)
            await screen.press("enter")
            await screen.until(lambda: "Log in to 1 server?" in screen.dialog)
            await screen.press(answer)
        await screen.until(f"└ 127.0.0.1:{replica.port}")
        await screen.press("V")
        await screen.until("sql_mode")
        await screen.press("F", "end", "enter")
        assert screen.lines[0].startswith(f" 127.0.0.1:{replica.port}")
        await screen.press("tab")
        assert screen.lines[0].startswith(f" 127.0.0.1:{source.port}")
        await screen.press("delete", "y")
        await screen.until(lambda: list(monitor.targets) == [f"127.0.0.1:{replica.port}"])
        await screen.press("A")
        await screen.type(f"mysql://root@127.0.0.1:{source.port}")
        await screen.until(lambda: "Password for" in screen.dialog)
        screen.console.post_message(events.Paste(source.password))
        await screen.until(lambda: "•••" in screen.dialog)
        assert source.password not in screen.dialog
        await screen.press("enter")
        await screen.until(f"└ 127.0.0.1:{replica.port}")


async def test_a_replicas_error_is_shown_in_the_workers_own_words(sandbox):
    source, replica = await asyncio.to_thread(sandbox.start_pair, "8.4")
    insert = "INSERT INTO numbers VALUES (5000)"
    replica.sql("SET GLOBAL read_only = 0")
    await asyncio.to_thread(wait_for, lambda: replica.value("SELECT COUNT(*) FROM numbers") == 1000)
    replica.sql(insert)
    source.sql(insert)
    async with live(source, replica, size=(160, 50)) as screen:
        await screen.until(lambda: any("replica" in line and " error " in line for line in screen.lines))
        await screen.press("end", "7")
        await screen.until("Duplicate entry '5000'")
        await screen.until(
            lambda: any(line.split()[:1] == ["Errant"] and ":" in line for line in screen.lines)
        )


async def test_a_broken_channel_comes_first_and_its_steps_are_not_offered_as_alternatives(sandbox):
    incident, stage = all_incidents()["replication-error"], Stage(sandbox, "8.4")
    await asyncio.to_thread(incident.start_servers, stage)
    await asyncio.to_thread(incident.stage, stage)
    async with live(stage.replica) as screen:
        await screen.until("then Start the channel.")
        await screen.until("No client is active")  # Its idle workers still show their last BEGIN.
        await screen.press("7")
        assert "Channel europe" in screen.lines[2]
        await screen.press("x")
        await screen.until(lambda: "first Compare the row" in screen.dialog)


async def test_many_servers_share_each_drawing_of_the_fleet(mysql84, monkeypatch):
    targets = [replace(target_of(mysql84), name=f"db{number}") for number in range(12)]
    async with live(*targets) as screen:
        updates, drawings = [], []
        await screen.console.monitor.until(
            lambda moment: all(len(d.window.snapshots) > 2 for d in moment.values())
        )
        screen.console.monitor.subscribe(updates.append)
        monkeypatch.setattr(screen.console.main, "draw", lambda *_, fresh: drawings.append(fresh))
        await screen.until(lambda: len(drawings) >= 3)
        assert len(updates) >= len(targets)
