"""A server that runs but turns us away, wholly or in part, is never shown as healthy."""

import asyncio
import contextlib
import json

import pymysql
import pytest

from mysqltop.advice.loader import load_advisors
from mysqltop.advice.settings import AdviceSettings
from mysqltop.cli.main import main
from mysqltop.errors import UnreadableError
from mysqltop.export.formats import renderer
from mysqltop.monitor import Monitor
from mysqltop.readings import UNANSWERED, Failure, Frame, Reading, Tick
from mysqltop.store.rewind import Rewind
from mysqltop.tui.launch import _check_first_answer
from tests.support.watching import target_of, threads_of, watch

GRANTS = ("PROCESS ON *.*", "SELECT ON performance_schema.*")
EXPIRE = "ALTER USER watcher PASSWORD EXPIRE"


@pytest.mark.parametrize(
    ("version", "statement", "cause"),
    [
        ("mariadb", EXPIRE, "password has expired"),
        ("8.4", EXPIRE, "password has expired"),
        ("8.4", "SET GLOBAL offline_mode = ON", "offline_mode"),
        ("mariadb", "ALTER USER watcher ACCOUNT LOCK", "refuses our login"),
        ("mariadb", "ALTER USER watcher WITH MAX_QUERIES_PER_HOUR 5", "a limit of its own"),
    ],
)
def test_the_cause_is_named_and_the_server_is_not_up(server, statement, cause, capsys):
    url = server.create_user("watcher", *GRANTS)
    server.sql(statement)
    assert main(["snapshot", "--no-defaults", "--interval=0.1", "--format=json", url]) == 3
    (document,) = json.loads(capsys.readouterr().out)["servers"]
    (finding,) = document["findings"]
    assert document["state"] == "down"
    assert finding["title"].startswith("The server has refused us") and cause in finding["fix"][0]["text"]


@pytest.mark.versions("8.4", "mariadb")
@pytest.mark.parametrize("limit", ["max_connections = 10", "max_user_connections = 1", "the account's"])
async def test_the_console_waits_for_a_free_connection_in_any_language(server, limit):
    url = server.create_user("watcher", *GRANTS)
    if limit.startswith("max_user") and server.version == "mariadb":
        limit = "the account's"  # MariaDB cannot turn the global limit on while it runs.
    own = "ALTER USER watcher WITH MAX_USER_CONNECTIONS 1"
    server.sql(f"SET GLOBAL {limit}" if "=" in limit else own)
    server.sql("SET GLOBAL lc_messages = 'de_DE'")
    with contextlib.suppress(pymysql.Error):
        for _ in range(12):
            server.session("watcher", db=None)
    past = Rewind()
    async with Monitor([target_of(url)], interval=0.1) as monitor:
        monitor.subscribe(past.append)
        await _check_first_answer(monitor)
        assert "up 0" in renderer("openmetrics", None)(monitor.moment).replace(
            f'{{server="{server.name}"}}', ""
        )
        server.close_sessions()
        await monitor.until(lambda moment: moment[server.name].now.state == "up", 60)
    assert next(past.ticks()).error_code in (1040, 1203, 1226)


async def test_the_console_does_not_wait_for_a_wrong_password(mariadb):
    async with Monitor([target_of(f"mysql://root:wrong@{mariadb.name}")]) as monitor:
        with pytest.raises(UnreadableError, match="Access denied"):
            await _check_first_answer(monitor)


@pytest.mark.versions("8.4", "mariadb")
async def test_nothing_read_before_a_revoke_passes_for_live(server):
    url, holder, marks = server.create_user("watcher", *GRANTS), server.session(), []
    holder.run("BEGIN")
    holder.run("UPDATE orders SET state = 'held' WHERE id = 7")
    server.load("UPDATE orders SET note = 'waits' WHERE id = 7")
    settings = AdviceSettings(thresholds={"row-lock-wait": {"seconds": 1}})
    async with watch(url, advisors=load_advisors(settings=settings, user=False)) as watching:
        watching.monitor.subscribe(lambda update: marks.extend(update.marks))
        await watching.finding("row-lock-wait", lambda finding: finding.sessions == (holder.id,))
        for grant in GRANTS:
            server.sql(f"REVOKE {grant} FROM watcher")
        for row in threads_of(server, "watcher"):
            server.sql(f"KILL {row['id']}")
        revoked = watching.now.clock
        await watching.until(lambda now: {"metrics", "transactions"} <= now.frame.failures.keys())
        await asyncio.to_thread(holder.run, "COMMIT")
        await watching.cleared("row-lock-wait")

        def old(now):
            return {name for name, each in now.frame.latest.items() if each.clock < revoked and each.took}

        now = await watching.snapshot(lambda now: not old(now), timeout=10)
    assert not now.sessions.transactions and "all" in now.sessions.unavailable
    assert now.innodb_status.missing and now.statements.missing
    assert [mark.unseen for mark in marks if (mark.kind, mark.id) == ("ended", "row-lock-wait")] == [True]
    assert watching.monitor.advisors.problems == []


TIMED_OUT = Failure("timed out", 3024)


@pytest.mark.parametrize(
    ("failures", "kept"),
    [
        ([Failure("denied", 1142)], False),
        ([Failure("no such table", 1146)], False),
        ([TIMED_OUT], True),
        ([TIMED_OUT, TIMED_OUT], False),
        ([Failure("a plugin raised")] * 2, False),
        ([UNANSWERED, TIMED_OUT], True),
    ],
)
def test_old_answers_outlast_only_an_accident(failures, kept):
    frame = Frame(Tick("db", 0, 0))
    for clock, failure in enumerate([None, None, *failures]):
        frame = frame.advance(Tick("db", clock, clock, (Reading("s", clock, clock, failure=failure),)))
    assert ("s" in frame.latest, "s" in frame.previous) == (kept, kept)
