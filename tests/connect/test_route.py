"""A route's password command."""

import psutil
import pytest

from mysqltop.connect import route as route_module
from mysqltop.connect.route import Route
from mysqltop.connect.target import Target
from mysqltop.errors import ServerError
from tests.connect.helpers import PATIENCE, eventually, target_of


def shell(script):
    return ("/bin/sh", "-c", script)


async def test_the_command_runs_once_and_again_after_a_refusal(mysql84, tmp_path, monkeypatch):
    monkeypatch.setattr(route_module, "REFUSED_PASSWORD_LIFE", 0)
    secret, runs = tmp_path / "secret", tmp_path / "runs"
    secret.write_text(f"{mysql84.password}\r\nnotes on a second line\n")
    mysql84.create_user("rotated")
    command = shell(f'echo "$MYSQLTOP_USER@$MYSQLTOP_HOST:$MYSQLTOP_PORT" >>{runs}; cat {secret}')
    route = Route(target_of(mysql84, user="rotated", password="", password_command=command))
    for _ in range(2):
        await (await route.connect(PATIENCE)).aclose()
    assert runs.read_text() == f"rotated@{mysql84.name}\n"

    mysql84.sql("ALTER USER 'rotated'@'%' IDENTIFIED BY ' new '")
    secret.write_text(" new ")
    with pytest.raises(ServerError, match="Access denied"):
        await route.connect(PATIENCE)
    await (await route.connect(PATIENCE)).aclose()
    assert route.shell is None


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (shell("echo hunter2; echo 'bad token hunter2' >&2; exit 4"), r"status 4: bad token \*\*\*$"),
        (shell("true"), "printed nothing"),
        (shell("yes"), "more than the limit"),
        (("/no/such/program",), "cannot be run: No such file"),
    ],
)
async def test_a_command_that_fails(tmp_path, command, cause):
    with pytest.raises(ServerError, match=cause):
        await Route(Target(socket=str(tmp_path / "s"), password_command=command)).connect(PATIENCE)


async def test_a_command_that_hangs_is_ended_with_its_children(tmp_path):
    pid = tmp_path / "pid"
    route = Route(
        Target(socket=str(tmp_path / "s"), password_command=shell(f"sleep 300 & echo $! >{pid}; wait"))
    )
    with pytest.raises(ServerError, match="has not finished"):
        await route.connect(0.1)
    child = psutil.Process(int(await eventually(lambda: pid.exists() and pid.read_text())))
    await route.close()
    await eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
