import asyncio
import contextlib
import json
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from mysqltop.connect.route import Route
from mysqltop.connect.ssh import link, open_links
from mysqltop.connect.ssh.jump_hosts import jump_host
from mysqltop.connect.ssh.master import Login
from mysqltop.connect.target import Target, Tls, TlsMode
from mysqltop.errors import ServerError, UsageError
from mysqltop.sandbox import wait_for
from tests.connect.helpers import MYSQLTOP, PATIENCE, PLAIN, eventually, resolve, target_of
from tests.support.certificates import Authority
from tests.support.sshd import Sshd, config_behind, make_key
from tests.support.terminal import Terminal


@pytest.fixture
def sshd(sandbox):
    return Sshd(sandbox)


@pytest.fixture
async def route_to(sshd):
    routes = []

    def make(server, ssh="box", **changes):
        routes.append(Route(target_of(server, **{"ssh": ssh, "ssh_config": sshd.config} | changes)))
        return routes[-1]

    yield make
    for route in routes:
        await route.close()


async def ask(route, sql="SELECT CURRENT_USER()"):
    connection = await route.connect(PATIENCE)
    try:
        return (await connection.query(sql)).rows[0][-1]
    finally:
        await connection.aclose()


def alive(processes):
    def runs(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if runs(process)]


async def test_ports_sockets_and_the_shell_share_one_login(sshd, route_to, mysql84, mariadb):
    mysql84.create_user("cold")
    routes = [
        route_to(mysql84, user="cold", tls=PLAIN),
        route_to(mysql84, socket=str(mysql84.socket)),
        route_to(mariadb, user="app"),
    ]
    assert await asyncio.gather(*map(ask, routes)) == ["cold@%", "root@localhost", "app@%"]
    assert (await routes[0].shell.run("echo $SSH_CONNECTION")).split()[-1] == str(sshd.port)
    await routes[0].close()
    assert await ask(routes[1]) == "root@localhost"
    assert sshd.logins == 1


async def test_through_a_jump_host(sshd, route_to, mysql84):
    route = route_to(mysql84, ssh="inner", user="app")
    assert await ask(route) == "app@%"
    assert await route.shell.run("echo there") == "there\n"
    assert sshd.logins == 2


async def test_destinations_share_the_login_to_their_jump_host(sandbox, sshd, route_to, mysql84, monkeypatch):
    monkeypatch.setattr(link, "RETRY_AFTER", 0)
    hosts = {name: Sshd(sandbox) for name in ("db1", "db2", "gone")}
    hosts["gone"].stop()
    config = config_behind(sshd, hosts)
    *routes, gone = (route_to(mysql84, ssh=name, ssh_config=config, user="app") for name in hosts)
    open_links([route.target for route in (*routes, gone)], may_ask=False)
    assert await asyncio.gather(*map(ask, routes)) == ["app@%"] * 2
    for route in routes:
        port = (await route.shell.run("echo $SSH_CONNECTION")).split()[-1]
        assert port == str(hosts[route.target.ssh].port)
    with pytest.raises(ServerError, match="ssh gone: the jump host cannot connect to it: Connection refused"):
        await ask(gone)
    assert sshd.logins == 1

    sshd.stop()
    await eventually(lambda: all(r._link.master.ended and r._link.jump.master.ended for r in routes))
    with pytest.raises(ServerError, match=r"ssh bastion: .*Connection refused"):
        await ask(routes[0])
    sshd.start()
    assert await asyncio.gather(*map(ask, routes)) == ["app@%"] * 2
    assert sshd.logins == 2

    jump = gone._link.jump.master
    await routes[0].close()
    assert await ask(routes[1]) == "app@%"
    await asyncio.gather(routes[1].close(), gone.close())
    assert jump.ended


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ProxyJump gate", ("gate",)),
        ("ProxyJump ssh://me@gate:2222", ("gate", "User=me", "Port=2222")),
        ("ProxyJump me@corp@127.0.0.1", ("127.0.0.1", "User=me@corp")),
        ("ProxyJump you@a:1,b,[::1]:2", ("::1", "ProxyJump=you@a:1,b", "Port=2")),
        ("ProxyJump %r@gate", None),
        ("ProxyJump none", None),
        ("ProxyCommand ssh -W %h:%p gate", None),
        ("NoSuchSetting yes", None),
    ],
)
def test_the_jump_host_is_the_one_that_ssh_would_use(tmp_path, line, expected):
    (tmp_path / "config").write_text(f"Host db1\n{line}\n")
    found = jump_host(Login("db1", str(tmp_path / "config")))
    assert (found and (found.destination, *found.options)) == expected


async def test_tls_is_verified_against_the_servers_own_name(sandbox, route_to, tmp_path):
    authority = Authority(tmp_path)
    server = sandbox.start("8.4", authority.server_options("localhost"))
    tls = Tls(TlsMode.VERIFY_IDENTITY, ca=authority.file)
    assert await ask(route_to(server, host="localhost", tls=tls), "SHOW STATUS LIKE 'Ssl_cipher'")
    with pytest.raises(ServerError, match=r"not valid for '127\.0\.0\.1'"):
        await ask(route_to(server, tls=tls))


async def test_one_script_cannot_upset_the_next(sshd, route_to, mysql84):
    (sshd.directory / ".bashrc").write_text("echo welcome\n")
    shell = route_to(mysql84).shell
    assert await shell.run("printf 'it'\\''s \\377'; echo lost >&2; x=1; exit 3") == "it's \ufffd"
    for script in ("if (", "cat", "echo '"):
        assert await shell.run(script) == ""
    sleeping = asyncio.create_task(shell.run(f"touch {sshd.directory}/began; sleep 300; echo late"))
    await eventually((sshd.directory / "began").exists)
    sleeping.cancel()
    assert await asyncio.gather(shell.run("echo a$x"), shell.run("echo b")) == ["a\n", "b\n"]
    sshd.stop()


async def test_an_account_without_a_shell_still_tunnels(sandbox, route_to, mysql84):
    route = route_to(mysql84, user="app", ssh_config=Sshd(sandbox, "ForceCommand /bin/false").config)
    with pytest.raises(ServerError, match="ssh box: this account may not run commands"):
        await route.shell.run("echo")
    assert await ask(route) == "app@%"


async def test_it_reconnects(sshd, route_to, mysql84, monkeypatch):
    monkeypatch.setattr(link, "RETRY_AFTER", 0)
    route = route_to(mysql84, user="app")
    connection = await route.connect(PATIENCE)
    await route.shell.run(":")
    sshd.stop()
    await eventually(lambda: connection.closed and route._link.master.ended)
    with pytest.raises(ServerError, match=r"ssh box: connect to host 127.0.0.1 port \d+: Connection refused"):
        await ask(route)
    sshd.start()
    assert await ask(route) == "app@%"
    assert await route.shell.run("echo back") == "back\n"


async def test_each_failure_is_one_line_with_its_cause(sandbox, sshd, route_to, mysql84):
    with pytest.raises(ServerError, match=r"ssh box: cannot connect to 127.0.0.1:\d+: Connection refused$"):
        await ask(route_to(mysql84, port=sandbox.port()))
    with pytest.raises(ServerError, match="administratively prohibited"):
        await ask(route_to(mysql84, ssh_config=Sshd(sandbox, "AllowTcpForwarding no").config))
    with pytest.raises(ServerError, match="Can't open user config file"):
        await ask(route_to(mysql84, ssh_config=str(sshd.directory / "absent")))
    sshd.authorized_keys.write_text("")
    for destination in ("refused", "inner"):
        with pytest.raises(ServerError, match=rf"ssh {destination}: .*Permission denied \(publickey\)"):
            await ask(route_to(mysql84, ssh=destination))
    (sshd.directory / "known_hosts").write_text("")
    with pytest.raises(ServerError, match="ssh unknown: Host key verification failed"):
        await ask(route_to(mysql84, ssh="unknown"))
    (sshd.directory / "known_hosts").write_text(
        f"[127.0.0.1]:{sshd.port} {make_key(sshd.directory / 'other')}"
    )
    with pytest.raises(ServerError, match="the host key has changed"):
        await ask(route_to(mysql84, ssh="changed"))


async def test_a_destination_is_never_an_option(sshd, tmp_path):
    destination = f"-E{tmp_path}/written"
    with pytest.raises(UsageError, match="an SSH destination must be"):
        resolve(f"--ssh={destination}", "db1")
    route = Route(Target(socket=str(tmp_path / "s"), ssh=destination, ssh_config=sshd.config))
    with pytest.raises(ServerError):
        await route.connect(PATIENCE)
    await route.close()
    assert not (tmp_path / "written").exists()


HOLD = """
import asyncio, sys
from dataclasses import replace
from mysqltop.connect.route import Route
from mysqltop.connect.target import Target
async def main():
    route = Route(replace(Target.from_url(sys.argv[1]), ssh="inner", ssh_config=sys.argv[2]))
    connection = await route.connect(60)
    await route.shell.run(":")
    print(route._link.master.directory, flush=True)
    sys.stdin.readline()
    await route.close()
asyncio.run(main())
"""


@pytest.mark.parametrize("ending", ["close", "kill", "kill while the host is frozen"])
def test_nothing_is_left_behind(sshd, mysql84, ending):
    command = [sys.executable, "-c", HOLD, mysql84.url, sshd.config]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        directory = Path(holder.stdout.readline().strip())
        assert directory.stat().st_mode & 0o777 == 0o700
        started = psutil.Process(holder.pid).children(recursive=True)
        assert [process.name() for process in started].count("ssh") == 3
        if "frozen" in ending:
            for process in sshd.processes():
                process.send_signal(signal.SIGSTOP)
        if "kill" in ending:
            holder.kill()
    try:
        wait_for(lambda: not alive(started) and not directory.exists(), 10, "ssh to end")
    finally:
        sshd.stop()


@pytest.mark.parametrize("several", [False, True])
def test_ssh_may_ask_on_the_terminal_before_anything_starts(sshd, mysql84, home, several):
    sshd.authorized_keys.write_text(make_key(sshd.directory / "locked", "sesame"))
    sshd.configure(f"IdentityFile {sshd.directory}/locked")
    (sshd.directory / "known_hosts").write_text("")
    servers = {"far": {"url": mysql84.url, "ssh": "box", "ssh_config": sshd.config}, "near": mysql84.url}
    (home / "config").write_text(json.dumps({"servers": servers}))
    words = ["snapshot", "--interval=0.1", f"--config={home}/config", "@far", *["@near"] * several]
    with Terminal([*MYSQLTOP, *words]) as terminal:
        terminal.expect("continue connecting")
        terminal.send("yes\n")
        terminal.expect("Enter passphrase")
        terminal.send("sesame\n")
        terminal.expect("8.4")
        assert terminal.exit_status() == 0


def test_a_shared_jump_host_asks_once(sandbox, sshd, mysql84, home):
    config = config_behind(sshd, dict.fromkeys(("db1", "db2"), Sshd(sandbox)))
    (sshd.directory / "key").unlink()
    (sshd.directory / "key.pub").unlink()
    sshd.authorized_keys.write_text(make_key(sshd.directory / "key", "sesame"))
    servers = {name: {"url": mysql84.url, "ssh": name, "ssh_config": config} for name in ("db1", "db2")}
    (home / "config").write_text(json.dumps({"servers": servers}))
    with Terminal(
        [*MYSQLTOP, "snapshot", "--interval=0.1", f"--config={home}/config", "@db1", "@db2"]
    ) as terminal:
        terminal.expect("Enter passphrase")
        terminal.send("sesame\n")
        assert terminal.exit_status() == 0
    assert sshd.logins == 1


def test_ctrl_c_at_a_prompt_leaves_nothing(sshd, mysql84):
    (sshd.directory / "known_hosts").write_text("")
    with Terminal(
        [*MYSQLTOP, "snapshot", mysql84.url, "--ssh=inner", "--ssh-config", sshd.config]
    ) as terminal:
        terminal.expect("continue connecting")
        started = psutil.Process(terminal.process.pid).children(recursive=True)
        terminal.send("\x03")
        assert terminal.exit_status() == 130
        wait_for(lambda: not alive(started), 10, "ssh to end")


AGAIN = """
import asyncio, sys
from mysqltop.connect.route import Route
from mysqltop.connect.ssh import open_links
from mysqltop.connect.target import Target
target = Target(ssh="box", ssh_config=sys.argv[1])
async def visit():
    route = Route(target)
    print(await route.shell.run("printf visited"))
    await route.close()
open_links([target])
asyncio.run(visit())
asyncio.run(visit())
"""


def test_a_login_made_at_the_start_serves_until_the_end(sshd):
    assert subprocess.check_output([sys.executable, "-c", AGAIN, sshd.config]).split() == [b"visited"] * 2
    assert sshd.logins == 1
