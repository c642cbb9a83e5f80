import asyncio
import fcntl
import os
import select
import signal
import struct
import subprocess
import sys
import termios

import psutil
import pyte
import pytest

from mysqltop.cli.main import main
from mysqltop.sandbox import wait_for
from mysqltop.sandbox.demo import remind
from mysqltop.sandbox.incident import all_incidents
from mysqltop.sandbox.install import find_program
from tests.support.watching import watch


def test_the_list_has_every_incident_that_can_be_staged(capsys):
    assert main(["demo", "--list"]) == 0
    listed = {line.split()[0] for line in capsys.readouterr().out.splitlines() if line[2:3].strip()}
    assert {name for name, incident in all_incidents().items() if incident.versions} <= listed
    assert "swapping" not in listed


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["row-lock-wiat"], "did you mean row-lock-wait?"),
        (["swapping"], "would change the whole machine"),
        (["--mysqld", "/nowhere/mysqld"], "cannot run /nowhere/mysqld"),
        (["--server", "4.1"], "--server"),
        ([], "needs a terminal"),
    ],
)
def test_what_cannot_be_shown_gets_one_line(capfd, words, cause):
    assert main(["demo", *words]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.server
@pytest.mark.parametrize("ending", ["quit", "killed"])
def test_the_demo_shows_its_incident_and_leaves_nothing_behind(ending, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("t")
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    screen = pyte.Screen(80, 24)
    stream = pyte.ByteStream(screen)
    named = ["--mysqld", str(find_program("5.7").mysqld)] if ending == "killed" else []
    demo = subprocess.Popen(
        [sys.executable, "-m", "mysqltop", "demo", *named],
        env=os.environ | {"TMPDIR": str(temporary), "TERM": "xterm-256color"},
        start_new_session=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
    )

    def text():
        while select.select([ours], [], [], 0)[0]:
            stream.feed(os.read(ours, 65536))
        return "\n".join(screen.display)

    try:
        wait_for(lambda: "KILL " in text() or demo.poll() is not None, timeout=200)
        assert "idle in a transaction" in " ".join(text().split()), text()
        servers = [child for child in psutil.Process(demo.pid).children() if child.name() == "mysqld"]
        assert len(servers) == 2
        if ending == "killed":
            demo.send_signal(signal.SIGKILL)
        else:
            os.write(ours, b"q")
            wait_for(lambda: text() and demo.poll() is not None)
            assert demo.returncode == 0
        wait_for(lambda: not any(temporary.iterdir()), what="the directory to go")
        wait_for(lambda: not any(each.is_running() and each.status() != "zombie" for each in servers))
    finally:
        demo.kill()
        demo.wait()
        os.close(ours)
        os.close(theirs)


async def test_the_wait_for_a_slow_finding_is_explained_until_it_is_raised(mysql84):
    holder, told = mysql84.session(), []
    async with watch(mysql84) as watching:
        reminding = asyncio.create_task(
            remind(watching.monitor, "row-lock-wait", lambda text, _: told.append(text), every=0.1)
        )
        await watching.snapshot(lambda _: len(told) > 1)
        holder.run("BEGIN")
        holder.run("UPDATE orders SET state = 'paid' WHERE id = 7")
        mysql84.session().start("DELETE FROM orders WHERE id = 7")
        await asyncio.wait_for(reminding, 60)
    assert set(told) == {"Wait for it: row-lock-wait is raised once it has lasted a while."}
