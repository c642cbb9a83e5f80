"""Neither init_connect nor a global default changes what our sessions read."""

import pytest

from mysqltop.api import Query, Source
from tests.support.watching import reading, watch

PROBE = (
    "SELECT n, 'żółw😀', (SELECT table_name FROM information_schema.tables WHERE table_name = 'żółw'),"
    " '' IS NULL, 1 / 8, 1 || 0, FROM_UNIXTIME(0), YEAR(NOW()) > 2000, @left_behind,"
    " (SELECT GROUP_CONCAT(n ORDER BY n) FROM shop.numbers WHERE n < 6)"
    " FROM shop.numbers WHERE n < 3 ORDER BY n"
)
EXPECTED = [(n, "żółw😀", "żółw", 0, 0.125, 1, "1970-01-01 00:00:00", 1, None, "1,2,3,4,5") for n in (1, 2)]
DEFAULTS = (
    "sql_select_limit = 1, max_join_size = 1, div_precision_increment = 0, group_concat_max_len = 4, "
    "time_zone = '+05:00', sql_mode = 'ANSI', autocommit = 0"
)


async def reads_plainly(server, url):
    async with watch(url, advisors=reading(Source("probe", (Query(PROBE),)))) as watching:
        now = await watching.snapshot(
            lambda now: "probe" in now.frame.latest or "probe" in now.frame.failures
        )
        assert "probe" not in now.frame.failures
        assert list(now.frame.latest["probe"].rows) == EXPECTED
        async with watching.monitor.connection(watching.name) as connection:
            assert list((await connection.query(PROBE)).rows) == EXPECTED
            # It would time out on any lock or open transaction that a session of ours had kept.
            server.sql("SET lock_wait_timeout = 5")
            server.sql("ALTER TABLE shop.orders COMMENT 'free'")


@pytest.fixture
def url(server):
    server.sql("CREATE TABLE shop.`żółw` (id INT PRIMARY KEY)")
    return server.create_user("watcher", "PROCESS ON *.*", "ALL ON shop.*")


@pytest.mark.versions("5.7", "8.4", "mariadb")
@pytest.mark.parametrize(
    "init_connect",
    [
        f"SET NAMES latin1; SET timestamp = 5, @left_behind = 1, {DEFAULTS}; "
        "BEGIN; UPDATE shop.orders SET note = ''",
        "SET character_set_results = utf16, sql_select_limit = 0; LOCK TABLES shop.orders READ",
    ],
    ids=["a transaction", "a table lock"],
)
async def test_init_connect(server, url, init_connect):
    server.sql("SET GLOBAL init_connect = %s", [init_connect])
    await reads_plainly(server, url)


async def test_global_defaults(server, url):
    old = server.sql("SELECT @@global.sql_select_limit, @@global.max_join_size")[0]
    server.sql(f"SET GLOBAL {DEFAULTS}")
    if server.version == "mariadb":
        server.sql("SET GLOBAL sql_mode = 'ORACLE,EMPTY_STRING_IS_NULL'")
    try:
        await reads_plainly(server, url)
    finally:
        server.sql("SET GLOBAL sql_select_limit = %s, max_join_size = %s, autocommit = 1", old)


async def test_wsrep_sync_wait_is_cleared(mariadb):
    mariadb.sql("SET GLOBAL wsrep_sync_wait = 15, init_connect = 'DO 0'")
    url = mariadb.create_user("watcher", "PROCESS ON *.*")
    async with watch(url, advisors=reading(Source("wait", (Query("SELECT @@wsrep_sync_wait"),)))) as watching:
        assert list((await watching.until(lambda now: now.frame.latest.get("wait"))).rows) == [(0,)]
