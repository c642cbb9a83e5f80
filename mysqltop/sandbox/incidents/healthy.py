"""Healthy servers, on which nothing may be raised."""

import subprocess

from mysqltop.sandbox import SandboxError, Stage, healthy, wait_for
from mysqltop.sandbox.install import find_dump_tool, find_tool
from mysqltop.sandbox.replication import change_source, control
from mysqltop.sandbox.shop import start_light_load


@healthy("idle", needs="private", observe=6)
def idle(stage: Stage) -> None:
    """A server with a pool of idle connections and nothing to do."""
    for _ in range(20):
        stage.server.session().run("SELECT COUNT(*) FROM orders")


@healthy("freshly-started", needs="replica", observe=6)
def freshly_started(stage: Stage) -> None:
    """A source and its replica in their first seconds, as clients arrive."""
    stage.watch()
    start_light_load(stage.server)


@healthy("steady-load", needs="private", heavy=True, observe=12)
def steady_load(stage: Stage) -> None:
    """sysbench's mixed reads and writes, as fast as four clients can."""
    server = stage.server
    # sysbench's client library may lack MySQL 8's default login method, but can log in with no password.
    server.sql("CREATE USER 'sbtest'@'localhost'")
    server.sql("CREATE DATABASE sbtest")
    server.sql("GRANT ALL ON sbtest.* TO 'sbtest'@'localhost'")
    command = [str(find_tool("sysbench", "sysbench")), "oltp_read_write", f"--mysql-socket={server.socket}"]
    command += ["--tables=2", "--table-size=10000"]
    prepare = stage.sandbox.spawn([*command, "prepare"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    said = prepare.communicate()[0].decode(errors="replace")
    if prepare.returncode:
        raise SandboxError(f"sysbench failed: {' '.join(said.split())[-200:]}")
    stage.watch()
    commits = server.status("Com_commit")
    stage.sandbox.spawn([*command, "--threads=4", "--time=600", "run"])
    wait_for(lambda: server.status("Com_commit") > commits + 20, what="sysbench to commit")


@healthy("consistent-dump", needs="private", observe=15)
def consistent_dump(stage: Stage) -> None:
    """mysqldump --single-transaction writes to a slow reader, while the application goes on writing."""
    server = stage.server
    server.sql("CREATE TABLE archive (id INT PRIMARY KEY AUTO_INCREMENT, body VARCHAR(200))")
    server.sql("INSERT INTO archive (body) SELECT REPEAT('x', 200) FROM numbers, customers")
    server.sql("SET GLOBAL net_write_timeout = 3600")
    start_light_load(server)
    server.load("UPDATE orders SET total = total + 1 WHERE id = 5")
    stage.watch()
    login = f"--defaults-file={server.client_file('backup')}"
    stage.sandbox.spawn(
        [find_dump_tool(), login, "--single-transaction", "shop", "archive"], stdout=subprocess.PIPE
    )
    wait_for(
        lambda: any(
            "FROM `archive`" in (row["info"] or "") for row in server.records("SHOW FULL PROCESSLIST")
        ),
        what="the dump to reach its table",
    )


@healthy("online-alter", needs="private", slow_disk=True, observe=15)
def online_alter(stage: Stage) -> None:
    """An ALTER TABLE rebuilds a table online, and those who read and write it do not wait."""
    server = stage.server
    server.sql("CREATE TABLE archive (id INT PRIMARY KEY AUTO_INCREMENT, n INT, body VARCHAR(200))")
    server.sql("INSERT INTO archive (n, body) SELECT n, REPEAT('x', 200) FROM numbers, customers")
    server.load(lambda chance: f"UPDATE archive SET n = n + 1 WHERE id = {chance.randint(1, 100_000)}", 2)
    stage.watch()
    # Its sort files are slowed down, so that a small table takes as long as a large one would.
    sorting = server.directory / "sorting"
    sorting.mkdir()
    server.disk.delay("rw", "/sorting/", 1000)
    altering = server.session("batch")
    altering.run("SET innodb_tmpdir = %s", [str(sorting)])
    altering.start("ALTER TABLE archive ADD INDEX by_body (body), ALGORITHM=INPLACE, LOCK=NONE")
    wait_for(lambda: server.state_of(altering) == "altering table", what="the ALTER to begin")


@healthy("hour-delayed-replica", needs="replica", observe=15)
def hour_delayed_replica(stage: Stage) -> None:
    """A replica that is kept an hour behind on purpose."""
    control(stage.replica, "STOP")
    change_source(stage.replica, delay=3600)
    control(stage.replica, "START")
    start_light_load(stage.server)
