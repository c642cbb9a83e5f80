"""The views by their keys. test_moving.py draws each of them at every size."""

import re

from mysqltop.actions.log import log_path
from mysqltop.model.ddl import ddl_over
from mysqltop.model.users import read_users
from mysqltop.sandbox import wait_for
from mysqltop.timeline import Diagnosis
from mysqltop.tui.drawing.lines import plain
from mysqltop.tui.page import View
from mysqltop.tui.panels import PANELS
from tests.support.innodb_samples import sample, window_of
from tests.support.watching import watch
from tests.tui.driving import live, replayed

VIEWS = ("statements", "waits", "io", "ddl", "errors", "users", "variables", "tables", "engines")


async def test_every_tab_of_every_view_draws_on_every_server(server):
    server.load("SELECT COUNT(*) FROM orders WHERE note = '[red]\x1b[2J'", pause=0.2)
    async with live(server) as screen:
        await screen.press("b", "r")
        await screen.until("shop.orders")
        for name in VIEWS:
            await screen.console.run_command(name)
            for mode in PANELS[name].modes or ("",):
                await screen.console.run_command("mode", *([mode] if mode else []))
                assert PANELS[name].title.upper() in screen.lines[1]
                assert any(screen.lines[2:-1]) and "\x1b" not in screen.text


async def test_a_digest_leads_to_its_plan_only_after_a_yes(mysql84):
    mysql84.load("SELECT * FROM orders WHERE total = 12")
    async with live(mysql84) as screen:
        await screen.press("d")
        await screen.until(lambda: "scan" in (screen.cursor_line or ""))
        await screen.press("enter")
        await screen.until("1k a call")
        await screen.press("p")
        await screen.until(lambda: "EXPLAIN FORMAT=TRADITIONAL SELECT * FROM orders" in screen.dialog)
        await screen.press("escape")
        assert not log_path().exists()
        await screen.press("p")
        await screen.until(lambda: "Explain it" in screen.dialog)
        await screen.press("y")
        await screen.until("missing index: none begins with total")
    assert "total = ?" in log_path().read_text()


async def test_a_session_in_depth_and_nothing_from_the_past(mysql84):
    session = mysql84.session()
    session.run("BEGIN")
    session.run("UPDATE orders SET note = 'first' WHERE id = 7")
    session.start("SELECT SLEEP(200) FROM order_lines WHERE quantity = 2")
    wait_for(lambda: mysql84.state_of(session) == "User sleep")
    async with live(mysql84) as screen:
        await screen.until("SLEEP(200)")
        await screen.press("1", "/")
        await screen.type("quantity")
        await screen.until(lambda: screen.cursor_line)
        await screen.press("p")
        await screen.until("order_lines  ! full scan")
        for text in ("CREATE TABLE `order_lines`", "note = 'first'", "rows of PRIMARY", "pymysql"):
            await screen.press("g")
            await screen.until(text)
        await screen.press("[", "r")
        await screen.until("This is the past")
        await screen.press("escape", "p")
        await screen.until("This is the past")
    async with replayed() as screen:
        for key in "pr":
            await screen.press("1", key)
            await screen.until("This is a recording")


async def test_a_change_is_listed_with_its_source(mysql84):
    async with live(mysql84) as screen:
        await screen.press("v", "g")
        await screen.until("No variable has changed")
        mysql84.sql("SET GLOBAL max_error_count = 77")
        screen.console.monitor.hurry(mysql84.name)
        await screen.until(lambda: "max_error_count" in (screen.cursor_line or ""))
        await screen.press("enter")
        await screen.until("SET by root@")
        assert "max_error_count = 77" in screen.text


async def test_a_recording_charts_any_counter_and_stacks_the_waits():
    async with replayed() as screen:
        await screen.press("a")
        assert re.fullmatch(r"› *█ +~[\d.]+ +~\d+% +4  row lock", screen.cursor_line)
        await screen.press("v", "g", "g", "/")
        await screen.type("Questions")
        await screen.press("enter")
        console = screen.console
        charted = [rate for _, rate in console.panel_state.subject.points.values()]
        kept = console.playhead.past.vitals("db1", console.view.now.clock, len(charted))
        assert len(charted) > 12, "more than the window holds"
        for rate, (_, vitals) in zip(charted, kept, strict=True):
            assert abs((rate or 0) - vitals.get("queries", 0)) <= 0.02 * (rate or 0) + 0.5
        assert "Questions/s" in screen.text


async def test_the_thread_pool_and_myrocks(sandbox):
    options = {"thread_handling": "pool-of-threads", "thread_pool_size": 2, "plugin_load_add": "ha_rocksdb"}
    server = sandbox.start("mariadb", options)
    async with live(server) as screen:
        await screen.press("P")
        await screen.until("0% of the time")
        await screen.until("GROUP  CONNECTIONS")
        assert "Memtables" in screen.text


async def test_ddl_shows_its_progress_and_the_time_left(version, sandbox):
    server = sandbox.start(version, slow_disk=True)
    server.sql(
        "CREATE TABLE big (id INT PRIMARY KEY AUTO_INCREMENT, n INT, pad CHAR(200))"
        " SELECT a.n, UUID() AS pad FROM numbers a, numbers b WHERE b.n <= 40"
    )
    session = server.session()
    async with live(server) as screen:
        await screen.press("o")
        if version == "mariadb":
            session.start("ALTER TABLE big ADD slow CHAR(128) AS (SHA2(RPAD(n, 99999, 'x'), 512)) STORED")
        else:
            await screen.until("events_stages_current")
            await screen.press("e", "y")
            await screen.until(lambda: "does not keep" not in screen.text)
            server.disk.delay("w", "#sql", 100)
            session.start("/* migration */ ALTER TABLE big FORCE")
        await screen.until("ends about")
        (change,) = ddl_over(screen.console.view.window).changes
        server.disk.release()
        session.close()
    assert change.session == session.id
    assert 0 < change.done < 1 and change.stage


async def test_transactions_that_cannot_be_seen_are_not_counted_as_none(mysql84):
    holder = mysql84.session()
    holder.run("BEGIN")
    holder.run("DELETE FROM orders WHERE id = 7")
    async with watch(mysql84.create_user("half", "SELECT ON performance_schema.*")) as watching:
        now = await watching.snapshot(lambda now: "transactions" in now.frame.failures)
    users = now.derive(read_users)
    assert {account.transactions for account in users.accounts} == {None}
    assert users.unavailable["transactions"].sql.startswith("GRANT PROCESS")


def test_saved_text_does_not_say_which_engines_the_server_lacks():
    moment = {"saved": Diagnosis(window_of(sample("mariadb")), ())}
    view = View(moment, "saved", None, width=80, height=24, live=False)
    assert "not in this file" in plain(PANELS["engines"].draw(view).lines[0]).lower()


async def test_a_plan_has_the_servers_words_and_x_adds_its_index_after_a_yes(mysql84):
    mysql84.load("SELECT * FROM orders WHERE total = 12 ORDER BY note")
    indexes = "SELECT COUNT(*) FROM information_schema.statistics WHERE index_name = 'idx_total_note'"
    async with live(mysql84) as screen:
        await screen.press("d")
        await screen.until(lambda: "scan" in (screen.cursor_line or ""))
        await screen.press("p")
        await screen.until(lambda: "Explain it" in screen.dialog)
        await screen.press("escape", "x")
        await screen.until("No key runs this advice")
        await screen.press("p")
        await screen.until(lambda: "Explain it" in screen.dialog)
        await screen.press("y")
        await screen.until("Using where; Using filesort (sorts the rows)")
        await screen.press("c")
        await screen.until(lambda: "Index advice" in screen.dialog)
        await screen.press("enter")
        await screen.until("clipboard")
        assert screen.console.clipboard.startswith("ALTER TABLE `shop`.`orders` ADD INDEX `idx_total_note`")
        await screen.press("x")
        await screen.until(lambda: "DROP INDEX `idx_total_note`" in screen.dialog)
        assert not mysql84.value(indexes)
        await screen.press("y")
        await screen.until("it can use idx_total_note")
    assert mysql84.value(indexes)


async def test_a_digest_without_a_sample_gets_advice_and_no_plan(mysql57):
    mysql57.load("SELECT * FROM orders WHERE total = 12")
    async with live(mysql57) as screen:
        await screen.press("d")
        await screen.until(lambda: "scan" in (screen.cursor_line or ""))
        await screen.press("p")
        await screen.until("ADD INDEX `idx_total` (`total`)")
        assert "Explain it" not in screen.dialog
