import subprocess
import sys
import time
from pathlib import Path

import psutil
import pymysql
import pytest

from mysqltop.errors import UsageError
from mysqltop.sandbox import SandboxError, wait_for
from mysqltop.sandbox.cache import cached
from mysqltop.sandbox.install import find_program, find_tool
from mysqltop.sandbox.ports import reserve_port
from mysqltop.sandbox.replication import catch_up, channel_status, control, replicate


def test_a_server_listens_on_one_loopback_port_and_wants_a_password(server):
    listening = [
        each.laddr for each in psutil.Process(server.pid).net_connections() if each.status == "LISTEN"
    ]
    assert listening == [("127.0.0.1", server.port)]
    assert server.port < 32768
    with pytest.raises(pymysql.OperationalError, match="Access denied"):
        server.session("root", password="")
    assert server.session().value("SELECT COUNT(*) FROM orders") == 1000


def test_a_server_has_its_messages_and_plugins(server):
    with pytest.raises(pymysql.Error, match="Unknown column"):
        server.sql("SELECT nothing")
    assert any(Path(server.value("SELECT @@plugin_dir")).glob("*.so"))


def test_a_server_program_is_recognised_by_its_path(server):
    assert find_program(server.program.mysqld).version == server.version


def test_closing_a_session_ends_its_statement(mysql84):
    session = mysql84.session()
    sleeping = session.start("SELECT SLEEP(600)")
    wait_for(lambda: mysql84.state_of(session) == "User sleep")
    session.close()
    wait_for(lambda: session.id not in [row[0] for row in mysql84.sql("SHOW PROCESSLIST")])
    wait_for(sleeping.done)


def test_load_counts_errors_and_ends_by_itself(mariadb):
    load = mariadb.load(lambda chance: chance.choice(["SELECT 1", "SELECT nothing"]), 2, pause=0.01)
    wait_for(lambda: load.rounds and load.errors[1054])
    bounded = mariadb.load("SELECT 1", seconds=0.1)
    wait_for(lambda: not bounded.sessions[0].open)


def test_a_named_channel_replicates(sandbox, version):
    source = sandbox.start(version, replication=True, wait=False)
    replica = sandbox.start(version, replication=True)
    source.wait_until_ready()
    replicate(replica, source, "eu's")
    source.sql("UPDATE orders SET total = 2")
    catch_up(replica, source)
    assert replica.value("SELECT SUM(total) FROM orders") == 2000
    control(replica, "STOP", "SQL_THREAD", "eu's")
    status = channel_status(replica, "eu's")
    assert (status["replica_io_running"], status["replica_sql_running"]) == ("Yes", "No")


def test_a_server_keeps_its_data_and_port_through_a_freeze_and_a_crash(sandbox):
    server = sandbox.start("5.7")
    server.sql("DELETE FROM orders WHERE id > 3")
    session = server.session()
    server.freeze()
    answer = session.start("SELECT 1")
    time.sleep(0.2)
    assert not answer.done()
    server.thaw()
    assert answer.result(60) == [(1,)]
    server.kill()
    server.restart({"max_connections": 33})
    assert server.session().run("SELECT COUNT(*), @@max_connections FROM orders") == [(3, 33)]


def test_the_slow_disk_holds_a_commit_until_it_is_released(sandbox):
    server = sandbox.start("5.7", slow_disk=True)
    server.disk.block("s", "ib_logfile")
    commit = server.session().start("UPDATE orders SET total = 9 WHERE id = 1")
    time.sleep(0.3)
    assert not commit.done()
    server.disk.release()
    commit.result(60)


def test_a_server_that_cannot_start_says_why(sandbox):
    with pytest.raises(SandboxError, match="unknown variable 'no-such-option=1'"):
        sandbox.start("mariadb", {"no_such_option": 1})


@pytest.mark.parametrize("program", ["/nowhere/mysqld", sys.executable, __file__])
def test_what_is_no_server_is_refused_by_name(program, tmp_path):
    with pytest.raises(UsageError, match=program):
        find_program(tmp_path / program)


def test_a_missing_tool_names_its_package():
    with pytest.raises(SandboxError, match="apt install some-package"):
        find_tool("no-such-tool", "some-package")


def test_ports_are_not_given_out_twice():
    claims = [reserve_port() for _ in range(300)]
    assert len({claim.getsockname()[1] for claim in claims}) == 300
    for claim in claims:
        claim.close()


def test_an_interrupted_build_starts_afresh_and_a_finished_one_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("MYSQLTOP_CACHE", str(tmp_path))

    def interrupted(directory):
        (directory / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("thing", interrupted)
    built = cached("thing", lambda directory: (directory / "whole").touch())
    assert cached("thing", interrupted) == built
    assert [path.name for path in built.glob("[a-z]*")] == ["whole"]


@pytest.mark.slow
def test_processes_that_ask_at_once_build_once(tmp_path, monkeypatch):
    monkeypatch.setenv("MYSQLTOP_CACHE", str(tmp_path))
    script = (
        "import time; from mysqltop.sandbox.cache import cached;"
        "cached('thing', lambda directory: (print('built'), time.sleep(0.5)))"
    )
    racers = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in range(3)]
    assert b"".join(racer.communicate()[0] for racer in racers) == b"built\n"


def test_a_shared_server_is_put_back_as_it_was(shared_servers, version):
    def state(server):
        asked = (
            "SELECT @@global.max_connections, @@global.sql_mode, @@global.long_query_time",
            "SELECT SUM(total) FROM shop.orders",
            "SELECT user FROM mysql.user ORDER BY 1",
            "SELECT * FROM performance_schema.setup_consumers",
            "SHOW DATABASES",
            "XA RECOVER",
        )
        return server.pid, [server.sql(statement) for statement in asked]

    with shared_servers.borrow(version) as server:
        before = state(server)
        server.sql("UPDATE orders SET total = 0")
        server.sql("CREATE DATABASE extra")
        server.create_user("visitor", "PROCESS ON *.*")
        server.sql("UPDATE performance_schema.setup_consumers SET enabled = 'YES'")
        server.session().start("XA START 'x'", "DELETE FROM orders", "XA END 'x'", "XA PREPARE 'x'").result(
            60
        )
        server.sql("SET GLOBAL max_connections = 40, GLOBAL sql_mode = '', GLOBAL long_query_time = 0.5")
    with shared_servers.borrow(version) as server:
        assert state(server) == before
