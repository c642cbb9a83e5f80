import re
import stat

import pytest

from mysqltop import debug_log
from mysqltop.cli import commands
from mysqltop.cli.main import main
from tests.connect.helpers import connected, target_of

BROKEN_PLUGIN = '''
from mysqltop.api import Query, Source, advisor

def signal(frame):
    raise ValueError("cannot log in with " + {password!r} + "\\x1b[2J")

@advisor("broken", sources=(Source("mine", (Query("SELECT 1"),), when=signal),))
def broken(window, context):
    """It fails."""
    yield 1 / 0
'''


@pytest.mark.parametrize("command", commands.COMMANDS)
def test_every_command_takes_it(command):
    assert "--debug-log FILE" in commands.build_parser(command).format_help()


def test_it_has_statements_states_and_tracebacks_but_no_password(mariadb, tmp_path, capsys):
    log, plugins = tmp_path / "debug.log", tmp_path / "plugins"
    plugins.mkdir()
    (plugins / "broken.py").write_text(BROKEN_PLUGIN.format(password=mariadb.password))
    refused = f"mysql://root:hunter2@localhost:{mariadb.port}"
    words = ["--no-defaults", "--interval=0.1", f"--plugins={plugins}", mariadb.url, refused]
    assert main(["--debug-log", str(log), "snapshot", *words]) == 3
    text = log.read_text()
    name = re.escape(mariadb.name)
    assert re.search(rf"{name} (#\d+) sent: SHOW GLOBAL STATUS\n(.*\n)*?.*\1 \d+ rows in [\d.]+ ms\n", text)
    for expected in (" error 1054 in ", " connected to ", " closed\n", " is up\n", "connect: error 1045"):
        assert expected in text
    assert "Traceback" in text and "ValueError: cannot log in with ***" in text
    assert "ZeroDivisionError" in text
    assert mariadb.password not in text and "hunter2" not in text and "\x1b" not in text
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    assert "sent:" not in capsys.readouterr().err


async def test_a_password_in_a_statement_stays_out(mariadb, tmp_path):
    log = tmp_path / "debug.log"
    with debug_log.writing_to(str(log)):
        async with connected(target_of(mariadb)) as connection:
            await connection.query("CREATE USER u\nIDENTIFIED BY 'hunter2'")
            await connection.query("SET PASSWORD FOR u = PASSWORD('hunter2')")
    assert "CREATE USER u IDENTIFIED BY" in log.read_text() and "hunter2" not in log.read_text()


def test_a_crash_is_logged_without_the_command_lines_password(tmp_path, monkeypatch):
    def crash(args):
        raise RuntimeError(f"bad target {args.targets[0]!s}")

    monkeypatch.setattr(commands.load("snapshot"), "run", crash)
    log = tmp_path / "debug.log"
    assert main(["snapshot", f"--debug-log={log}", "mysql://u:hunter2@127.0.0.1:1"]) == 70
    assert "RuntimeError: bad target" in log.read_text() and "hunter2" not in log.read_text()


@pytest.mark.parametrize(("path", "cause"), [("", "Is a directory"), ("no/log", "No such file or directory")])
def test_a_file_that_cannot_be_opened_is_one_line(tmp_path, capsys, path, cause):
    assert main(["advisors", f"--debug-log={tmp_path / path}"]) == 2
    assert capsys.readouterr().err == f"mysqltop: --debug-log {tmp_path / path}: {cause}\n"


def test_a_full_disk_costs_only_the_log(capsys):
    assert main(["advisors", "--debug-log=/dev/full"]) == 0
    assert capsys.readouterr().err == ""
