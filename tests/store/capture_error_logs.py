"""Has real servers write the logs in samples/error-logs/: `python -m tests.store.capture_error_logs NAME...`

A NAME is a version, with `-semaphore` after it for a long semaphore wait, which takes five minutes.
"""

import contextlib
import os
import signal
import socket
import sys
import time
from pathlib import Path

import pymysql

from mysqltop.sandbox import Sandbox, wait_for
from mysqltop.sandbox.incidents.innodb.tables import create_table
from mysqltop.sandbox.replication import channel_status, control
from tests.support.deadlocks import deadlock

SAMPLES = Path(__file__).parent / "samples" / "error-logs"


def abort_connections(server, count):
    for _ in range(count):
        server.session()._connection._sock.shutdown(socket.SHUT_RDWR)


def crash(server):
    os.kill(server.pid, signal.SIGSEGV)
    wait_for(lambda: not server.running)


def fill_the_disk(server):
    server.sql("CREATE TABLE uploads (body LONGBLOB) ENGINE = MyISAM")
    server.load("INSERT INTO uploads VALUES (REPEAT('x', 500000))", user="root")
    wait_for(lambda: "space" in server.error_log.read_text().lower().rpartition("ready for connections")[2])


def a_bad_night(sandbox, version):
    """A replica's log."""
    notes = {} if version == "mariadb" else {"log_error_verbosity": 3}
    options = {"innodb_print_all_deadlocks": "ON", "read_only": "OFF", **notes}
    source, replica = sandbox.start_pair(version, replica_options=options)
    for _ in range(2):
        deadlock(replica, *(f"UPDATE orders SET note = 'hunter2' WHERE id = {id}" for id in (1, 2)))
    abort_connections(replica, 12)
    for _ in range(3):
        with contextlib.suppress(pymysql.Error):
            replica.session(password="wrong")
    source.sql("CREATE TABLE twice (id INT PRIMARY KEY, note TEXT)")
    wait_for(lambda: replica.sql("SHOW TABLES LIKE 'twice'"))
    for server in (replica, source):
        server.sql("INSERT INTO twice VALUES (4711, 'hunter2')")
    wait_for(lambda: channel_status(replica)["last_sql_errno"])
    time.sleep(3)
    replica.sql("DELETE FROM twice")
    control(replica, "START")
    source.kill()
    time.sleep(4)
    source.launch()
    wait_for(lambda: channel_status(replica)["replica_io_running"] == "Yes")
    for end in (replica.shut_down, lambda: crash(replica), replica.kill):
        time.sleep(2)
        replica.sql("UPDATE orders SET note = UUID() WHERE id < 50")
        end()
        time.sleep(2)
        replica.restart()
    return replica


def a_full_disk(sandbox, version):
    server = sandbox.start(version, {"binlog_format": "ROW"}, small_disk=8)
    fill_the_disk(server)
    time.sleep(3)
    return server


def a_semaphore_wait(sandbox, version):
    fatal = {"innodb_fatal_semaphore_wait_threshold": 20} if version == "mariadb" else {}
    server = sandbox.start(version, {"innodb_max_dirty_pages_pct": 0, **fatal}, slow_disk=True)
    create_table(server, "pages", 1)
    if version == "mariadb":
        server.disk.block("w", "ib_logfile0")
        for name in "abc":
            server.session("root").start(f"CREATE TABLE {name} (id INT PRIMARY KEY)")
        server.session("root").start("DROP TABLE pages")
        wait_for(lambda: not server.running, 120, every=1)
        return server
    wait_for(lambda: server.status("Innodb_buffer_pool_pages_dirty") == 0, 120)
    server.disk.block("w", "pages.ibd")
    server.sql("UPDATE pages SET hits = 1 WHERE id = 1")
    wait_for(lambda: server.status("Innodb_data_pending_writes") > 0)
    server.session().start("UPDATE pages SET hits = hits + 1 WHERE id = 2")
    wait_for(lambda: "long semaphore wait" in server.error_log.read_text(), 400, every=2)
    time.sleep(35)
    return server


CASES = {"": a_bad_night, "disk-full": a_full_disk, "semaphore": a_semaphore_wait}

if __name__ == "__main__":
    for name in sys.argv[1:]:
        version, _, case = name.partition("-")
        with Sandbox() as sandbox:
            server = CASES[case](sandbox, version)
            text = server.error_log.read_text(errors="replace")
        for private, public in (
            (server.directory, "/var/lib/mysql"),
            (server.program.mysqld, "/usr/sbin/mysqld"),
            (os.environ.get("MYSQLTOP_CACHE") or Path.home() / ".cache/mysqltop", "/opt"),
            (socket.gethostname(), "db1"),
        ):
            text = text.replace(str(private), public)
        SAMPLES.mkdir(exist_ok=True)
        (SAMPLES / f"{name}.log").write_text(text)
