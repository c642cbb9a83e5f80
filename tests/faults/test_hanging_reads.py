"""Our own statements hang inside the server, where KILL cannot end them."""

import asyncio

import pytest

from tests.faults.observers import connections, create_accounts, eventually, observing

SMALL = {"innodb_buffer_pool_size": "16M", "innodb_flush_log_at_trx_commit": 2}


def fill(server, rows):
    server.sql("CREATE TABLE big (id INT PRIMARY KEY AUTO_INCREMENT, n INT, pad CHAR(200))")
    for _ in range(rows // 10_000):
        server.sql("INSERT big (n, pad) SELECT a.n, 'x' FROM numbers a, numbers b WHERE b.n <= 10")


@pytest.mark.parametrize(
    ("version", "options", "rows", "operations"),
    [
        pytest.param("5.7", {"innodb_log_file_size": "4M"}, 30_000, "s", id="a stuck fsync"),
        pytest.param("8.4", {}, 130_000, "w", id="no free page at all"),
    ],
)
async def test_a_stuck_server_gains_no_threads_from_us(sandbox, version, options, rows, operations):
    server = sandbox.start(version, SMALL | options, slow_disk=True)
    create_accounts(server)
    fill(server, rows)
    writers = [server.session() for _ in range(5)]
    async with observing(sandbox, server) as observers:
        server.disk.block(operations, "big.ibd")
        writers[0].start(*["UPDATE big SET n = n + 1, pad = REPEAT(CHAR(65 + n % 26), 200)"] * 8)
        for reader in writers[1:]:
            reader.start(*["SELECT SUM(LENGTH(pad)) FROM big"] * 50)

        def alarmed():
            return [f for f in observers.live.findings if f.kind == "incident" and f.severity != "info"]

        finding = (await eventually(alarmed))[0]
        await eventually(
            lambda: finding.severity.upper() in observers.console.text or alarmed()[0] != finding
        )
        await observers.keys_work()
        began = observers.live.now.clock
        await observers.see(lambda now: now.clock > began + 6)
        # The watchdog's own connection lasts only for its one statement.
        await eventually(lambda: max(connections(server)) <= 2, timeout=30)

        server.disk.release()
        await asyncio.to_thread(server.close_sessions)
        await observers.see_all_well()
        await eventually(lambda: connections(server) == [2, 2])
