"""The wait graph on real servers. The staged incidents test the findings that rest on it."""

import pytest

from mysqltop.model.snapshot import Snapshot
from mysqltop.sandbox.incidents.locks.actors import (
    ALTER,
    NOTE,
    PAY,
    READ,
    holding,
    waiting,
    waiting_for_row,
)
from mysqltop.sandbox.incidents.locks.rows import SELL, prepare_xa
from mysqltop.store.redact import redact_frames
from tests.support.watching import watch


def edges(now):
    return {wait.waiter: (wait.kind, wait.blocker, wait.root) for wait in now.locks.by_waiter.values()}


def redacted(watching, now):
    return Snapshot(redact_frames([now.frame], watching.monitor.sources)[0])


async def settled(watching, expected):
    """The first snapshot with these waits; a failure shows the last ones seen."""
    try:
        return await watching.snapshot(lambda now: edges(now) == expected, timeout=20)
    except TimeoutError:
        assert edges(watching.now) == expected
        raise


async def test_one_tree_across_kinds_of_lock_even_after_redaction(server):
    root = holding(server, "BEGIN", "UPDATE customers SET name = 'hunter2' WHERE id = 1")
    middle = waiting_for_row(server, "BEGIN", PAY, "DELETE FROM customers WHERE id = 1")
    behind = waiting_for_row(
        server, "DO GET_LOCK('hunter2', 0)", "BEGIN", SELL, "DELETE FROM customers WHERE id = 1"
    )
    named = waiting(server, "DO GET_LOCK('hunter2', 600)")
    alter = waiting(server, ALTER, user="batch")
    reader = waiting(server, READ)
    expected = {
        middle.id: ("row", root.id, root.id),
        behind.id: ("row", root.id, root.id),
        named.id: ("user", behind.id, root.id),
        alter.id: ("metadata", middle.id, root.id),
        reader.id: ("metadata", alter.id, root.id),
    }
    if server.version == "mariadb":  # It cannot tell which of three transactions has used the table.
        expected |= {alter.id: ("metadata", None, None), reader.id: ("metadata", alter.id, None)}
    async with watch(server) as watching:
        now = await settled(watching, expected)
        without_literals = redacted(watching, now)
    wait = now.locks.by_waiter[middle.id]
    assert (wait.object, wait.index, wait.data, wait.probable) == ("shop.customers", "PRIMARY", "1", False)
    assert now.locks.by_waiter[alter.id].probable == (server.version == "5.7")
    assert now.locks.tree[0].holds == ("row lock on shop.customers (PRIMARY)",)
    if server.version == "mariadb":
        assert middle.id in now.locks.by_waiter[alter.id].suspects
    else:
        assert [(node.session, node.depth, node.behind) for node in now.locks.tree] == [
            (root.id, 0, 5),
            *((middle.id, 1, 2), (alter.id, 2, 1), (reader.id, 3, 0)),
            *((behind.id, 1, 1), (named.id, 2, 0)),
        ]
    assert edges(without_literals) == expected
    assert "hunter2" not in repr(without_literals.frame) + repr(without_literals.locks)


@pytest.mark.versions("5.7", "mariadb")
async def test_the_offered_statement_turns_the_proof_on(sandbox, version):
    server = sandbox.start(version)
    early = holding(server, "BEGIN", "SELECT * FROM customers", user="report")
    async with watch(server) as watching:
        server.sql((await watching.until(lambda now: now.locks.unavailable.get("metadata"))).sql or "")
        holding(server, "BEGIN", SELL)
        holder = holding(server, "BEGIN", READ)
        alter, reader = waiting(server, ALTER), waiting(server, READ)
        truncate = waiting(server, "TRUNCATE customers")
        expected = {
            alter.id: ("metadata", holder.id, holder.id),
            reader.id: ("metadata", alter.id, holder.id),
            truncate.id: ("metadata", early.id, early.id),
        }
        now = await watching.snapshot(
            lambda now: edges(now) == expected and "metadata" not in now.locks.unavailable
        )
    assert not now.locks.by_waiter[alter.id].probable
    # 5.7's instrument misses a lock that was taken before it was turned on; MariaDB's plugin does not.
    assert now.locks.by_waiter[truncate.id].probable == (version == "5.7")


async def test_mariadb_with_the_instrument_on_proves_the_global_read_lock(sandbox):
    options = {"performance_schema": "ON", "performance_schema_instrument": "wait/lock/metadata/sql/mdl=ON"}
    server = sandbox.start("mariadb", options)
    holding(server)
    holder = holding(server, "FLUSH TABLES WITH READ LOCK", user="app")
    holding(server, user="backup")
    writer = waiting(server, NOTE)
    async with watch(server) as watching:
        now = await settled(watching, {writer.id: ("global", holder.id, holder.id)})
    assert not now.locks.roots[0].probable


async def test_with_two_equal_suspects_nobody_is_named(mariadb):
    suspects = {holding(mariadb, "BEGIN", statement).id for statement in ("SELECT * FROM customers", READ)}
    waiting(mariadb, ALTER)
    async with watch(mariadb) as watching:
        finding = await watching.finding("metadata-lock-wait")
    assert finding.sessions == ()
    assert all(any(f"session {id} " in line for line in finding.evidence) for id in suspects)
    assert [fix.sql for fix in finding.fix if fix.sql] == ["INSTALL SONAME 'metadata_lock_info'"]


async def test_mariadb_s_global_read_lock_is_traced_to_whoever_acted_when_it_was_taken(mariadb):
    for _ in range(6):
        holding(mariadb, user="batch")
    holder = holding(mariadb, user="batch")
    writer = holding(mariadb, user="app")
    async with watch(mariadb) as watching:
        await watching.until(lambda now: now.sessions.by_id[writer.id].seconds >= 2)
        holder.run("FLUSH TABLES WITH READ LOCK")
        writer.start(NOTE)
        finding = await watching.finding("global-read-lock")
    assert finding.sessions == (holder.id,)
    assert "probably" in finding.title
    assert all(fix.manual or fix.sql is None for fix in finding.fix)


@pytest.mark.versions("8.4")
async def test_a_deadlock_that_nobody_breaks_is_a_cycle(server):
    server.sql("SET GLOBAL innodb_deadlock_detect = OFF")
    second = holding(server, "BEGIN", SELL)
    first = waiting_for_row(server, "BEGIN", PAY, SELL)
    second.start(NOTE)
    async with watch(server) as watching:
        finding = await watching.finding("row-lock-wait")
        [root] = watching.now.locks.roots
    assert (root.cycle, root.session, list(root.victims)) == (True, second.id, [first.id])
    assert "deadlock" in finding.title


@pytest.mark.versions("8.4")
async def test_with_process_alone_a_lone_holder_is_found_by_elimination(server):
    holder = holding(server, "BEGIN", PAY)
    waiter = waiting_for_row(server, NOTE)
    async with watch(server.create_user("plain", "PROCESS ON *.*")) as watching:
        now = await settled(watching, {waiter.id: ("row", holder.id, holder.id)})
    assert now.locks.by_waiter[waiter.id].object == "shop.orders"
    assert "performance_schema" in now.locks.unavailable["row"].sql


@pytest.mark.versions("8.4")
async def test_a_detached_transaction_whose_name_we_may_not_read(server):
    prepare_xa(server, PAY)
    waiting_for_row(server, NOTE)
    url = server.create_user("usual", "PROCESS ON *.*", "SELECT ON performance_schema.*")
    async with watch(url) as watching:
        now = await watching.snapshot(lambda now: now.locks.roots and now.locks.prepared)
    assert (now.locks.roots[0].detached, now.locks.roots[0].xid, now.locks.roots[0].session) == (
        True,
        None,
        None,
    )
    assert "XA_RECOVER_ADMIN" in now.locks.unavailable["prepared"].sql


@pytest.mark.versions("5.7", "8.4", "mariadb")
async def test_any_xid_comes_back_as_a_name_that_the_server_takes(server):
    xid = "'it''s', X'00ff', 7"
    holding(server, f"XA START {xid}", PAY, f"XA END {xid}", f"XA PREPARE {xid}").close()
    async with watch(server) as watching:
        [found] = await watching.until(
            lambda now: [p for p in now.locks.prepared if p.seconds is not None and not p.session]
        )
    server.sql(f"XA COMMIT {found.xid}")
    assert server.value("SELECT state FROM orders WHERE id = 7") == "paid"


@pytest.mark.versions("5.7", "mariadb")
async def test_killing_a_session_that_has_prepared_is_not_offered_as_the_cure(server):
    holder = holding(server, "XA START 'a'", PAY, "XA END 'a'", "XA PREPARE 'a'")
    waiting_for_row(server, NOTE)
    async with watch(server) as watching:
        finding = await watching.finding("row-lock-wait")
    assert finding.sessions == (holder.id,)
    assert not any(fix.sql for fix in finding.fix)


async def test_cancelling_an_alter_that_has_worked_for_long_comes_with_a_warning(sandbox):
    server = sandbox.start("8.4", slow_disk=True)
    server.sql("CREATE TABLE big (id INT PRIMARY KEY, v INT) SELECT n AS id, n AS v FROM numbers")
    async with watch(server) as watching:
        server.disk.block("s", "#sql")
        alter = server.session("batch")
        alter.start("ALTER TABLE big ADD INDEX (v), ALGORITHM = COPY")
        await watching.until(lambda now: (s := now.sessions.by_id.get(alter.id)) and s.seconds >= 6)
        holder = holding(server, "BEGIN", "SELECT * FROM big WHERE id = 1")
        server.disk.release()
        finding = await watching.finding("metadata-lock-wait")
    assert [fix.sql for fix in finding.fix] == [f"KILL {holder.id}", f"KILL QUERY {alter.id}"]
    assert "thrown away" in finding.fix[1].risk
