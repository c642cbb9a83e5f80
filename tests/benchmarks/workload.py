"""Many connections, some of them always running a statement that is never the same twice.

It runs in a process of its own. The statements mostly sleep, so that two cores are left for what is measured.
"""

import asyncio
import contextlib
import random
import resource
import subprocess
import sys
from pathlib import Path

from mysqltop.connect.address import parse_address
from mysqltop.connect.connection import connect
from mysqltop.connect.target import Target
from mysqltop.sandbox import wait_for

USER = "shopper"
LONGEST_RUN = 1800
SERVER_OPTIONS = {"max_connections": 2600, "innodb_flush_log_at_trx_commit": 2}

_SHAPES = (
    "SELECT SLEEP({pause}), state, total FROM orders WHERE id = {row} AND total < {big}",
    "SELECT SLEEP({pause}), note FROM orders WHERE id = {row} AND state <> 'hold-{token}'",
    "SELECT SLEEP({pause}), stock FROM products WHERE id = 1 AND stock NOT IN (-{row}, -{big})",
    "SELECT SLEEP({pause}), c.id FROM customers c WHERE c.id = 1 /* request {token} */",
)


def _statement(chance, lasting):
    return chance.choice(_SHAPES).format(
        pause=round(chance.uniform(0.5, 1.5) * lasting, 2),
        row=chance.randint(1, 1000),
        big=chance.randint(10**5, 10**6),
        token=f"{chance.getrandbits(32):08x}",
    )


async def _read(connection, seed, lasting):
    chance = random.Random(seed)
    while True:
        await connection.query(_statement(chance, lasting))


async def _write(connection):
    chance = random.Random(0)
    while True:
        await connection.query(
            f"UPDATE orders SET total = {chance.randint(1, 999)} WHERE id = {chance.randint(1, 1000)}"
        )
        await asyncio.sleep(0.05)


async def _run(url, connections, running, lasting):
    target = Target.from_options({**parse_address(url), "ssl-mode": "DISABLED"})
    links = [await connect(target) for _ in range(connections)]
    for link in links:
        await link.query("USE shop")
    work = asyncio.gather(
        _write(links[-1]), *(_read(link, n, lasting) for n, link in enumerate(links[:running]))
    )
    print("ready", flush=True)
    await asyncio.wait([work], timeout=LONGEST_RUN)


def allow_many_files():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))


@contextlib.contextmanager
def workload(sandbox, server, connections, running, lasting=1):
    """`lasting` is the mean length of a statement, in seconds."""
    if not server.value("SELECT COUNT(*) FROM mysql.user WHERE user = %s", [USER]):
        server.create_user(USER, "ALL ON shop.*")
    command = [
        sys.executable,
        "-m",
        __name__,
        server.url_for(USER),
        *map(str, (connections, running, lasting)),
    ]
    process = sandbox.spawn(command, stdout=subprocess.PIPE, stderr=None, cwd=Path(__file__).parents[2])
    try:
        assert process.stdout.readline() == b"ready\n"
        yield
        assert process.poll() is None, "the workload ended early"
    finally:
        process.kill()
        process.wait()
        # A sleeping statement notices only after some seconds that its client has gone.
        wait_for(
            lambda: (
                not server.running or all(row["user"] != USER for row in server.records("SHOW PROCESSLIST"))
            ),
            every=0.5,
        )


if __name__ == "__main__":
    asyncio.run(_run(sys.argv[1], *map(int, sys.argv[2:])))
