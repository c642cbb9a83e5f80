"""Sessions and transactions, compared with what real servers say."""

import pytest

from mysqltop.model.sessions.activity import activity_of, role_of
from mysqltop.sandbox.incidents.locks.actors import NOTE, PAY, READ, holding, sleeping, waiting_for_row
from tests.support.watching import watch


def in_transaction(session):
    return lambda now: (found := now.sessions.by_id.get(session.id)) and found.transaction and found


async def test_sessions_match_the_process_list(server):
    idle = holding(server, "BEGIN", PAY, "SELECT * FROM customers WHERE id < 4 FOR UPDATE")
    sleeper = sleeping(server, "SELECT SLEEP(600)")
    waiter = waiting_for_row(server, NOTE)
    bare = holding(server, "BEGIN", user="app")
    async with watch(server) as watching:
        now = await watching.snapshot(
            lambda now: now.sessions.by_id[idle.id].seconds >= 1 and now.locks.waiting
        )
        listed = {row["id"]: row for row in server.records("SHOW FULL PROCESSLIST")}
    sessions = now.sessions
    for id in (idle.id, sleeper.id, waiter.id, bare.id):
        ours, theirs = sessions.by_id[id], listed[id]
        assert (ours.user, ours.host, ours.db, ours.command, ours.statement) == tuple(
            theirs[column] for column in ("user", "host", "db", "command", "info")
        )
        assert ours.seconds <= theirs["time"] + 1
        assert ours.killable
    activities = [sessions.by_id[session.id].activity for session in (idle, sleeper, waiter, bare)]
    assert activities == ["idle in transaction", "sleep", "row lock", "idle"]
    assert {session.id for session in sessions.active} == {sleeper.id, waiter.id}
    assert {s.role for s in sessions.all if s.id in now.frame.tick.own_sessions} == {"monitor"}
    assert not any(session.killable for session in sessions.all if session.command == "Daemon")

    transaction = sessions.by_id[idle.id].transaction
    [theirs] = server.records(
        "SELECT * FROM information_schema.innodb_trx WHERE trx_mysql_thread_id = %s", [idle.id]
    )
    assert (transaction.id, transaction.rows_locked) == (str(theirs["trx_id"]), theirs["trx_rows_locked"])
    assert (transaction.rows_modified, transaction.isolation) == (1, "REPEATABLE READ")
    assert 0 <= transaction.seconds - sessions.by_id[idle.id].seconds <= 5
    if server.version == "mariadb":
        assert transaction.last_statement is None
        assert "performance_schema is off" in sessions.unavailable["last_statement"].reason
    else:
        assert transaction.last_statement.endswith("FOR UPDATE")
        assert not sessions.unavailable


async def test_kill_query_leaves_an_idle_session_idle_and_killable(server):
    holder = holding(server, "BEGIN", PAY)
    server.sql(f"KILL QUERY {holder.id}")
    async with watch(server) as watching:
        session = await watching.until(in_transaction(holder))
    assert (session.activity, session.killable) == ("idle in transaction", True)


async def test_an_idle_session_keeps_the_same_row(server):
    idle = holding(server)
    async with watch(server) as watching:

        def row(now):
            return next(row for row in now.frame.latest["sessions"].rows if row[0] == idle.id)

        rows = [
            row(await watching.snapshot(lambda now, n=n: now.sessions.by_id[idle.id].seconds >= n))
            for n in (0, 1, 1)
        ]
    assert len(set(rows)) <= 2 and rows[1] == rows[2]
    assert max(row[6] for row in rows) - min(row[6] for row in rows) <= 1


async def test_mariadb_with_performance_schema_shows_last_statements_once_told_to(sandbox):
    server = sandbox.start("mariadb", {"performance_schema": "ON"})
    async with watch(server) as watching:
        missing = await watching.until(lambda now: now.sessions.unavailable.get("last_statement"))
        assert watching.now.frame.latest["sessions"].query == "threads"
        server.sql(missing.sql)
        watching.monitor.hurry(watching.name)
        holder = holding(server, "BEGIN", PAY)
        await watching.until(lambda now: (s := in_transaction(holder)(now)) and s.last_statement == PAY)
        await watching.until(lambda now: not now.sessions.unavailable)
        await watching.until(lambda now: now.statements.missing is None)


@pytest.mark.versions("5.7", "8.4", "mariadb")
async def test_transaction_ages_are_right_in_any_time_zone(sandbox, version, monkeypatch):
    monkeypatch.setenv("TZ", "XYZ-5:45")
    server = sandbox.start(version)
    holder = holding(server, "BEGIN", PAY)
    waiter = waiting_for_row(server, NOTE)
    async with watch(server) as watching:
        now = await watching.snapshot(lambda now: now.locks.longest >= 1)
    assert 1 <= now.sessions.by_id[holder.id].transaction.seconds < 600
    assert now.locks.by_waiter[waiter.id].seconds < 600


async def test_without_process_the_hidden_sessions_are_admitted(server):
    other = holding(server, "BEGIN", READ)
    async with watch(server.create_user("blind", "SELECT ON shop.*")) as watching:
        now = await watching.snapshot(lambda now: "all" in now.sessions.unavailable)
    assert other.id not in now.sessions.by_id
    assert now.sessions.unavailable["all"].sql.startswith("GRANT PROCESS")
    assert now.locks.unavailable["row"].sql.startswith("GRANT PROCESS")


@pytest.mark.versions("5.7", "9.6", "mariadb")
async def test_hostile_and_huge_statements_cost_nothing(server):
    server.sql("SET GLOBAL max_allowed_packet = 64 * 1024 * 1024")
    hostile, huge = server.session(), server.session()
    hostile.start(b"SELECT SLEEP(600) FROM orders WHERE id = 1 /* \x1b[2J [bold] \xff\xfe */")
    huge.start("SELECT SLEEP(600), LENGTH('" + "x" * 16_000_000 + "')")
    async with watch(server) as watching:
        now = await watching.snapshot(lambda now: now.sessions.activity.get("sleep") == 2)
    assert "\x1b[2J [bold]" in now.sessions.by_id[hostile.id].statement
    assert 100 <= len(now.sessions.by_id[huge.id].statement) <= 1024


async def test_an_emoji_on_mysql_9_costs_neither_sessions_nor_transactions(mysql96):
    reader = holding(mysql96, "BEGIN", READ, user="report")
    only_process = mysql96.create_user("plain", "PROCESS ON *.*")
    async with watch(mysql96) as watching, watch(only_process) as limited:
        await watching.until(lambda now: (s := in_transaction(reader)(now)) and s.seconds >= 2)
        writer = holding(mysql96, "BEGIN", PAY)
        emoji = sleeping(mysql96, "SELECT '🎁', SLEEP(600) FROM orders WHERE id < 3")
        now = await watching.snapshot(
            lambda now: "transactions" in now.frame.failures and in_transaction(writer)(now)
        )
        await limited.until(
            lambda now: emoji.id in now.sessions.by_id and now.frame.latest["sessions"].query == "show"
        )
    assert "🎁" in now.sessions.by_id[emoji.id].statement
    assert now.sessions.by_id[writer.id].transaction.rows_modified == 1
    assert now.sessions.by_id[reader.id].activity == "idle in transaction"
    assert "transactions" in now.sessions.unavailable


@pytest.mark.versions("5.7", "mariadb")
async def test_a_short_interval_does_not_freeze_innodb_trx(server):
    holder = holding(server, "BEGIN", PAY)
    waiting_for_row(server, NOTE)
    async with watch(server, interval=0.05) as watching:
        await watching.until(lambda now: holder.id in now.locks.blockers)
        later = holding(server, "BEGIN", "DELETE FROM customers WHERE id = 1")
        assert (await watching.until(in_transaction(later))).transaction.rows_modified == 1


@pytest.mark.versions("5.7", "8.4", "mariadb")
async def test_replication_threads_are_never_killable_nor_counted_as_load(sandbox, version):
    source, replica = sandbox.start_pair(version)
    for server, threads in ((source, 1), (replica, 2)):
        async with watch(server) as watching:
            now = await watching.snapshot(
                lambda now, threads=threads: (
                    sum(s.role == "replication" for s in now.sessions.all) >= threads
                    and not now.sessions.active
                )
            )
        assert {s.user for s in now.sessions.all if s.killable} <= {"root"}


@pytest.mark.parametrize(
    ("name", "user", "command", "role"),
    [
        (None, "app", "Query", "client"),
        (None, None, "Connect", "client"),
        ("thread/mysqlx/worker", "app", "Query", "client"),
        ("thread/sql/event_worker", "app", "Connect", "client"),
        ("thread/sql/replica_worker", "root", "Query", "replication"),
        ("thread/group_rpl/THD_applier_module_receiver", "root", "Connect", "replication"),
        (None, "system user", "Sleep", "replication"),
        (None, "repl", "Binlog Dump GTID", "replication"),
        ("thread/sql/compress_gtid_table", None, "Daemon", "system"),
        (None, "event_scheduler", "Daemon", "system"),
    ],
)
def test_roles(name, user, command, role):
    assert role_of(name, user, command) == role


@pytest.mark.parametrize(
    ("state", "activity"),
    [
        ("Waiting for stored function metadata lock", "metadata lock"),
        ("Waiting for commit lock", "other lock"),
        ("waiting for handler commit", "commit"),
        ("Creating sort index", "sort or temp table"),
        ("copy to tmp table", "running"),
        ("Sending to client", "network"),
        ("Sending data", "running"),
        (None, "running"),
    ],
)
def test_activities(state, activity):
    assert activity_of("Query", state) == activity
