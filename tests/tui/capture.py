"""Capture the ticks that the console's snapshot tests replay: `python -m tests.tui.capture`.

A primary (db1) and its replica (db2) are healthy; a deadlock and a foreign key error happen; sessions queue
behind a row lock; a variable changes; the lock is let go; and the primary freezes. Apart from them,
a Group Replication cluster (node1 to node3) loses a member.
"""

import asyncio
import contextlib
import re
import socket
from dataclasses import replace
from pathlib import Path

import msgspec
import pymysql
import zstandard

from mysqltop.monitor import Monitor
from mysqltop.sandbox import Sandbox
from mysqltop.sandbox.clusters import start_cluster
from tests.support.deadlocks import deadlock
from tests.support.watching import target_of
from tests.tui.driving import CAPTURED

WAITERS = (
    ("batch", "DELETE FROM orders WHERE id = 9"),
    ("app", "UPDATE orders SET total = total + 12.50 WHERE id = 7"),
    ("report", "SELECT * FROM orders WHERE id = 7 FOR UPDATE"),
)


def stage_errors(server):
    deadlock(server, *(f"UPDATE products SET stock = 1 WHERE id = {id}" for id in (1, 2)))
    with contextlib.suppress(pymysql.MySQLError):
        server.sql("CREATE TABLE parents (id INT PRIMARY KEY)")
        server.sql("CREATE TABLE children (parent INT, FOREIGN KEY (parent) REFERENCES parents (id))")
        server.sql("INSERT INTO children VALUES (42)")


def stage_queue(server):
    holder, middle = server.session(), server.session()
    holder.run("BEGIN")
    holder.run("UPDATE orders SET state = 'paid' WHERE id = 7")
    middle.run("BEGIN")
    middle.run("UPDATE orders SET note = 'gift' WHERE id = 9")
    middle.start("UPDATE orders SET note = 'gift' WHERE id = 7", "ROLLBACK")
    for user, statement in WAITERS:
        server.session(user=user).start(statement)
    return holder


async def capture(primary, replica):
    targets = [replace(target_of(primary), name="db1"), replace(target_of(replica), name="db2")]
    monitor, ticks = Monitor(targets), []
    monitor.subscribe(lambda update: ticks.append(update.tick))

    async def pass_ticks(count):
        wanted = len(ticks) + count * len(targets)
        await monitor.until(lambda _: len(ticks) >= wanted)

    async with monitor:
        await pass_ticks(4)
        holder = await asyncio.to_thread(stage_queue, primary)
        await pass_ticks(5)
        primary.sql("SET GLOBAL max_connections = 500")
        await pass_ticks(7)
        holder.close()
        await pass_ticks(6)
        primary.freeze()
        await monitor.until(lambda moment: moment["db1"].now.state != "up")
        await pass_ticks(2)
        primary.thaw()
    return ticks


async def capture_cluster(members):
    targets = [replace(target_of(member), name=f"node{number}") for number, member in enumerate(members, 1)]
    monitor, ticks = Monitor(targets), []
    monitor.subscribe(lambda update: ticks.append(update.tick))
    async with monitor:
        await monitor.until(lambda _: len(ticks) >= 2 * len(targets))
        members[-1].kill()
        await monitor.until(
            lambda moment: not all(each.healthy for each in moment["node1"].now.cluster.members)
        )
    return ticks


def main():
    with Sandbox() as sandbox:
        cluster = asyncio.run(capture_cluster(start_cluster(sandbox, "8.4")))
        primary, replica = sandbox.start_pair("8.4")
        stage_errors(primary)
        primary.load("UPDATE products SET stock = stock + 1 WHERE id = 3", pause=0.05)
        text = msgspec.json.encode(
            [*cluster, *asyncio.run(capture(primary, replica))], enc_hook=list
        ).decode()
        text = text.replace(str(sandbox.directory), "/srv").replace(str(Path.home()), "/opt")
        text = re.sub(rf'(?<=["/]){re.escape(socket.gethostname())}(?=["-]|\.(pid|log))', "db", text)
    CAPTURED.write_bytes(zstandard.compress(text.encode(), 19))


if __name__ == "__main__":
    main()
