import dataclasses

import pytest

from mysqltop.actions.log import log_path
from mysqltop.advice.loader import load_advisors
from mysqltop.advice.settings import AdviceSettings
from mysqltop.sandbox import wait_for
from tests.support.watching import target_of
from tests.tui.driving import live, replayed


@pytest.fixture
def impatient():
    return load_advisors(settings=AdviceSettings(thresholds={"row-lock-wait": {"seconds": 1}}), user=False)


@pytest.fixture
def holder(mysql84):
    holder = mysql84.session()
    holder.run("BEGIN")
    holder.run("UPDATE orders SET state = 'paid' WHERE id = 7")
    mysql84.load("UPDATE orders SET note = 'waits' WHERE id = 7")
    return holder


def ids(server):
    return {row["id"] for row in server.records("SHOW PROCESSLIST")}


async def test_x_shows_the_statement_and_only_y_runs_it(mysql84, holder, impatient):
    async with live(mysql84, advisors=impatient) as screen:
        await screen.until(f"KILL {holder.id}")
        await screen.press("c")
        await screen.until(lambda: "Copy" in screen.dialog)
        await screen.press("enter")
        await screen.until("clipboard")
        assert screen.console.clipboard == f"KILL {holder.id};"

        await screen.press("x")
        await screen.until(lambda: f"Run this on {mysql84.name}?" in screen.dialog)
        await screen.press("enter", "escape")
        assert not log_path().exists()
        await screen.press("x", "y")
        await screen.until("It worked")
    assert holder.id not in ids(mysql84)


async def test_a_session_that_moves_on_while_the_dialog_is_open_is_spared(mysql84, holder, impatient):
    async with live(mysql84, advisors=impatient) as screen:
        await screen.until(f"KILL {holder.id}")
        await screen.press("x")
        await screen.until(lambda: "Run this" in screen.dialog)
        holder.run("COMMIT")
        await screen.press("y")
        await screen.until("has moved on")
    assert holder.id in ids(mysql84)


async def test_nothing_runs_from_the_past_or_when_read_only(mysql84, holder, impatient):
    async with live(mysql84, advisors=impatient) as screen:
        await screen.until(f"KILL {holder.id}")
        for key in ("x", "k", "K", "e"):
            await screen.press("l", "[", key)
            await screen.until("This is the past")
    async with live(dataclasses.replace(target_of(mysql84), read_only=True), advisors=impatient) as screen:
        await screen.until(f"KILL {holder.id}")
        await screen.press("x")
        await screen.until("read-only here")
    async with replayed() as screen:
        await screen.press("x")
        await screen.until("This is a recording")
    assert holder.id in ids(mysql84)


async def test_killing_by_filter_and_by_id(mysql84):
    reports = [mysql84.session("report") for _ in range(5)]
    bystander = mysql84.session("batch")
    running = [session.start("SELECT SLEEP(200)") for session in (*reports, bystander)]
    async with live(mysql84, size=(120, 40)) as screen:
        await screen.until(lambda: screen.text.count("SLEEP(200)") == 6)
        await screen.press("1", "K")
        await screen.until("Filter the sessions first")
        await screen.press("/")
        await screen.type("report")
        await screen.press("K", "enter")
        await screen.until(lambda: screen.dialog.count("KILL QUERY") == 5)
        await screen.press("y")
        await screen.until("5 of 5 statements done")
        wait_for(lambda: all(future.done() for future in running[:5]))
        assert not running[5].done()

        await screen.press("ctrl+k")
        await screen.type("1; DROP TABLE orders")
        await screen.until("is not a session id")
        await screen.press("ctrl+k")
        await screen.type(str(bystander.id))
        await screen.until(lambda: f"Kill session {bystander.id}" in screen.dialog)
        await screen.press("down", "enter")
        await screen.until(lambda: f"KILL {bystander.id};" in screen.dialog)
        await screen.press("y")
        await screen.until(f"Done: KILL {bystander.id}")
    wait_for(lambda: bystander.id not in ids(mysql84))
    assert {session.id for session in reports} <= ids(mysql84)


async def test_counters_are_offered_with_their_cost_and_turned_off_on_leaving(mysql84):
    enabled = "SELECT COUNT(*) FROM information_schema.innodb_metrics WHERE status = 'enabled'"
    before = mysql84.value(enabled)
    async with live(mysql84, size=(120, 50)) as screen:
        await screen.console.run_command("flushing")
        await screen.until("innodb_monitor_enable")
        await screen.press("e")
        await screen.until(lambda: "Start counting on" in screen.dialog and "cost" in screen.dialog)
        await screen.press("y")
        await screen.until(lambda: "done" in str(screen.console.notice).lower())
        assert mysql84.value(enabled) > before
        await screen.press("q")
        await screen.until(lambda: "Stop counting again on" in screen.dialog)
        await screen.press("y")
        await screen.until(lambda: mysql84.value(enabled) == before)


async def test_the_bottom_line_offers_x_only_where_it_runs_something(mysql84, holder, impatient):
    async with live(mysql84, advisors=impatient, size=(120, 30)) as screen:
        await screen.until(f"KILL {holder.id}")
        for key, offered in (("enter", True), ("enter", True), ("5", False), ("f", True)):
            await screen.press(key)
            assert ("x fix" in screen.lines[-1]) == offered, screen.text
        await screen.press("/", *"asynchronous", "enter")  # A check whose only fix is a restart.
        assert "restart" in screen.text
        assert "x fix" not in screen.lines[-1]


async def test_a_session_that_moves_on_while_a_fix_is_being_chosen_is_spared(mysql84, holder, impatient):
    async with live(mysql84, advisors=impatient) as screen:
        await screen.until(f"KILL {holder.id}")
        await screen.press("X")
        await screen.until(lambda: "Which fix" in screen.dialog)
        holder.run("COMMIT")
        holder.run("BEGIN")
        holder.run("UPDATE orders SET state = 'another' WHERE id = 8")
        await screen.console.monitor.until(
            lambda moment: (
                "another" in (moment[mysql84.name].now.sessions.by_id[holder.id].last_statement or "")
            ),
            60,
        )
        await screen.press("enter")
        await screen.until(lambda: "Run this" in screen.dialog)
        await screen.press("y")
        await screen.until("has moved on")
    assert holder.id in ids(mysql84)
