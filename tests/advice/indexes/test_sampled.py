"""Advice from what is sampled, as findings get it."""

import subprocess
import sys
import threading

import pytest

from mysqltop.api.indexes import advise_index
from mysqltop.model.definitions import read_definitions
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topics import builtin_sources
from mysqltop.sandbox import wait_for
from mysqltop.store.redact import redact_frames
from tests.support.watching import reading, watch

SCAN = "SELECT * FROM order_lines WHERE product_id = 7 AND quantity > 1"
ADDED = "ADD INDEX `idx_product_id_quantity` (`product_id`, `quantity`)"
LEAST = ("PROCESS ON *.*", "SELECT ON performance_schema.*")


@pytest.fixture
def scanning(server):
    """A client that keeps scanning order_lines, slowly enough to be seen without performance_schema."""
    stop, session = threading.Event(), server.session()
    # The server is shared, and the first reading lists what earlier tests scanned too.
    server.sql("TRUNCATE performance_schema.events_statements_summary_by_digest")

    def scan():
        while not stop.wait(0.01):
            session.run(SCAN + " AND SLEEP(0.002) = 0")

    thread = threading.Thread(target=scan)
    thread.start()
    yield
    stop.set()
    thread.join()


def fixes(snapshot, statement=SCAN, schema="shop"):
    return [fix.sql for fix in advise_index(snapshot, statement, schema).fixes]


async def test_only_the_scanned_table_is_read_and_a_new_index_is_noticed(server, scanning):
    async with watch(server.create_user("watcher", *LEAST, "REFERENCES ON *.*"), advisors=reading()) as seen:
        now = await seen.snapshot(fixes)
        (fix,) = advise_index(now, SCAN, "shop").fixes
        assert ADDED in fix.sql and fix.manual
        assert [table.name for table in read_definitions(now).tables] == ["order_lines"]
        assert advise_index(now, SCAN, "shop") is advise_index(Snapshot(now.frame), SCAN, "shop")
        prepared = "SELECT * FROM order_lines WHERE product_id=? AND quantity>?"
        assert fixes(now, prepared, None) == [fix.sql]
        (redacted,) = redact_frames([now.frame], {source.name: source for source in builtin_sources()})
        assert fixes(Snapshot(redacted), prepared) == [fix.sql]
        assert "has not been read" in advise_index(now, "SELECT 1 FROM orders", "shop").missing.reason

        server.sql(fix.sql)
        await seen.until(lambda now: "idx_product_id" in advise_index(now, SCAN, "shop").evidence[0])
        assert not fixes(seen.now)


@pytest.mark.versions("5.7", "8.4", "mariadb")
async def test_without_a_grant_it_gives_the_grant(server, scanning):
    async with watch(server.create_user("watcher", *LEAST), advisors=reading()) as seen:
        now = await seen.snapshot(lambda now: read_definitions(now).hidden)
    advice = advise_index(now, SCAN, "shop")
    assert not advice.fixes
    assert advice.missing.sql == "GRANT REFERENCES ON *.* TO 'watcher'@'%'"
    assert "definition_indexes" not in now.frame.latest


@pytest.mark.versions("5.7", "8.4", "mariadb")
async def test_definitions_are_read_while_ddl_waits_for_the_table(server):
    reader = server.session()
    reader.run("BEGIN")
    reader.run(SCAN)
    ddl = server.session("root")
    ddl.start("ALTER TABLE order_lines ADD extra INT")
    wait_for(lambda: "metadata lock" in server.state_of(ddl))
    reader.start("SELECT COUNT(*) FROM order_lines a, order_lines b, order_lines c WHERE a.id + b.id < c.id")
    async with watch(server, advisors=reading()) as seen:
        now = await seen.snapshot(fixes)
    assert not now.frame.unanswered


@pytest.mark.versions("8.4")
async def test_an_idle_server_is_asked_for_no_definition(server):
    server.sql("TRUNCATE performance_schema.events_statements_summary_by_digest")
    async with watch(server, advisors=reading()) as seen:
        now = await seen.ticks(3)
    assert "digests" in now.frame.latest
    assert not [name for name in now.frame.latest if name.startswith("definition")]


def test_the_parser_is_not_imported_until_it_is_needed():
    code = "import sys, mysqltop.api.indexes, mysqltop.actions.plan; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
