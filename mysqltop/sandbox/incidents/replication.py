"""Replication that has failed, stopped, gone silent or diverged."""

import os
import signal

from mysqltop.sandbox import Expected, Server, Stage, healthy, incident, wait_for
from mysqltop.sandbox.install import find_tool
from mysqltop.sandbox.replication import catch_up, change_source, channel_status, control, replicate
from mysqltop.sandbox.server import Options

NEW_ORDER = "INSERT INTO orders (total) VALUES (1)"


def parallel_workers(version: str) -> Options:
    if version == "mariadb":
        return {"slave_parallel_threads": 4}
    if version == "5.7":
        in_order = {"slave_parallel_type": "LOGICAL_CLOCK", "slave_preserve_commit_order": "ON"}
        return {"slave_parallel_workers": 4, **in_order}
    return {"replica_parallel_workers": 4}


def last_gtid(server: Server) -> str:
    """That of the root session's last write."""
    if server.version == "mariadb":
        return str(server.value("SELECT @@last_gtid"))
    uuid, executed = server.sql("SELECT @@server_uuid, @@global.gtid_executed")[0]
    own = next(part for part in executed.replace("\n", "").split(",") if part.startswith(uuid))
    return f"{uuid}:{own.replace(':', '-').rpartition('-')[2]}"


def unlogged(server: Server, statement: str) -> None:
    with server.session("root") as session:
        session.run("SET sql_log_bin = 0")
        session.run(statement)


def reconfigure(replica: Server, **settings: str | int | float) -> None:
    control(replica, "STOP")
    change_source(replica, "", **settings)
    control(replica, "START")


def _connected(replica: Server) -> bool:
    return bool(channel_status(replica)["replica_io_running"] == "Yes")


@incident("replication-error", needs="replica", replica_options=parallel_workers)
def duplicate_key(stage: Stage) -> Expected:
    """One of two channels stops on a duplicate key, under parallel workers."""
    replica = stage.replica
    europe = stage.start({"gtid_domain_id": 2} if stage.version == "mariadb" else {}, replication=True)
    replicate(replica, europe, "europe")
    stage.watch(replica)
    unlogged(replica, "INSERT INTO orders (id) VALUES (5000)")
    europe.sql("INSERT INTO orders (id) VALUES (5000)")
    gtid = last_gtid(europe)

    def repair() -> None:
        unlogged(replica, "DELETE FROM orders WHERE id = 5000")
        control(replica, "START", channel="europe")

    return Expected(
        words=["'europe'", "Duplicate entry '5000'", "shop.orders", gtid, "silently differs"],
        holds=lambda: channel_status(replica, "europe")["replica_sql_running"] == "No",
        mend=repair,
    )


@incident("replication-stopped", needs="replica", prefer="mariadb")
def source_gone(stage: Stage) -> Expected:
    """The source dies, and the receiver cannot connect."""
    if stage.version != "mariadb":
        # From 8.1 on, it gives up after ten attempts.
        reconfigure(stage.replica, retry_count=86400)
        wait_for(lambda: _connected(stage.replica))
    stage.watch(stage.replica)
    stage.server.kill()
    return Expected(
        words=["cannot connect", stage.server.name],
        holds=lambda: channel_status(stage.replica)["last_io_errno"],
        mend=stage.server.restart,
        clears_within=60,
    )


@incident("applier-stopped", finding="replication-stopped", needs="replica", prefer="5.7")
def applier_stopped(stage: Stage) -> Expected:
    """Somebody stopped the applier and forgot about it."""
    control(stage.replica, "STOP", "SQL_THREAD")
    stage.server.sql(NEW_ORDER)
    return Expected(words=["applier", "without an error"])


@incident("replica-login-refused", finding="replication-stopped", needs="replica", prefer="5.7")
def login_refused(stage: Stage) -> Expected:
    """The replication account's password no longer matches."""
    reconfigure(stage.replica, password="out of date")
    return Expected(
        words=["refuses its login"],
        holds=lambda: channel_status(stage.replica)["last_io_errno"],
        mend=lambda: reconfigure(stage.replica, password=stage.server.password),
    )


@incident("replication-silent", needs="replica", prefer="mariadb")
def source_frozen(stage: Stage) -> Expected:
    """The source freezes, and the replica goes on saying "Yes" and 0."""
    reconfigure(stage.replica, heartbeat_period=2)
    wait_for(lambda: _connected(stage.replica))
    stage.watch(stage.replica)
    stage.server.sql(NEW_ORDER)
    catch_up(stage.replica, stage.server)
    stage.server.freeze()
    return Expected(words=["No event or heartbeat", "timeout"], holds=3, mend=stage.server.thaw)


@incident("replication-black-hole", finding="replication-silent", needs="replica", prefer="5.7")
def black_hole(stage: Stage) -> Expected:
    """The link swallows everything while the source writes, long before a heartbeat is due."""
    port = stage.sandbox.port()
    listen = f"TCP-LISTEN:{port},bind={Server.host},reuseaddr"
    link = stage.sandbox.spawn([find_tool("socat", "socat"), listen, f"TCP:{stage.server.name}"])
    reconfigure(stage.replica, host=Server.host, port=port, user="repl", password=stage.server.password)
    wait_for(lambda: _connected(stage.replica))
    stage.watch(stage.replica, stage.server)
    os.kill(link.pid, signal.SIGSTOP)
    stage.server.load(NEW_ORDER, pause=0.2)
    return Expected(words=["did not arrive", "link"], holds=6, mend=lambda: os.kill(link.pid, signal.SIGCONT))


@incident("errant-gtid", needs="replica")
def errant_write(stage: Stage) -> Expected:
    """Somebody writes on a replica, while transactions from its source are in flight."""
    source, replica = stage.server, stage.replica
    stage.watch(replica, source)
    load = source.load(NEW_ORDER, sessions=2, pause=0.01)
    replica.sql("UPDATE products SET name = 'Renamed here' WHERE id = 1")
    gtid = last_gtid(replica)

    def hide() -> None:
        load.stop()
        if stage.version == "mariadb":
            catch_up(replica, source)
            replica.sql("RESET MASTER")
            return
        for statement in (f"SET gtid_next = '{gtid}'", "BEGIN", "COMMIT", "SET gtid_next = 'AUTOMATIC'"):
            source.sql(statement)

    return Expected(words=[f"Errant: {gtid}\n", "Inspect", "hides"], mend=hide)


@healthy("delayed-replica", needs="replica", replica_options=parallel_workers, observe=16)
def delayed_replica(stage: Stage) -> None:
    """A replica is kept 12 seconds behind on purpose, while its source writes."""
    reconfigure(stage.replica, delay=12)
    wait_for(lambda: _connected(stage.replica))
    stage.server.load(NEW_ORDER, pause=0.1)


@healthy("idle-replica", needs="replica", prefer="5.7", observe=7)
def idle_replica(stage: Stage) -> None:
    """Nothing but heartbeats reaches a replica."""
    reconfigure(stage.replica, heartbeat_period=2)
    wait_for(lambda: _connected(stage.replica))
