import os
import signal
import subprocess
import sys

import psutil
import pytest

from mysqltop import __version__
from mysqltop.cli import commands, options
from mysqltop.cli.main import choose_command, main
from mysqltop.errors import UsageError
from tests.connect.helpers import MYSQLTOP, parse, resolve_one
from tests.support.terminal import Terminal

URL = "mysql://u:hunter2@127.0.0.1:1"


@pytest.mark.parametrize(
    ("words", "command", "rest"),
    [
        ("", None, ""),
        ("db1 -u snapshot", None, "db1 -u snapshot"),
        ("-h doctor", None, "-h doctor"),
        ("-- doctor", None, "-- doctor"),
        ("doctor snapshot", "doctor", "snapshot"),
        ("-h snapshot doctor", "doctor", "-h snapshot"),
        ("-p doctor db1", "doctor", "-p db1"),
        ("-uroot doctor", "doctor", "-uroot"),
        ("--user=root doctor", "doctor", "--user=root"),
        ("--no_defaults doctor", "doctor", "--no_defaults"),
        ("--format json snapshot", "snapshot", "--format json"),
    ],
)
def test_which_word_is_the_command(words, command, rest):
    assert choose_command(words.split()) == (command, rest.split())


def test_options_and_targets_mix():
    args = parse("db1", "-p", "db2", "--interval", "500ms", "--password", "db3")
    assert (args.targets, args.interval) == (["db1", "db2", "db3"], 0.5)
    assert parse("-uu", "--", "db1").targets == ["db1"]


@pytest.mark.parametrize("password", ["x", "=x", "-x", "a b", "a=b_c", "snapshot", "a\nb"])
def test_a_password_on_the_command_line_is_taken_as_it_is(password):
    for word in (f"-p{password}", f"--password={password}"):
        assert resolve_one(word, "db1").password == password


@pytest.mark.parametrize("command", ["", *commands.COMMANDS])
def test_help(command, capsys):
    for flag in ("--help", "-?", "-I"):
        assert main([*command.split(), flag]) == 0
        assert capsys.readouterr().out.startswith(f"usage: mysqltop {command}")


def test_version(capsys):
    assert main(["--version"]) == main(["doctor", "-V"]) == 0
    assert capsys.readouterr().out == f"mysqltop {__version__}\n" * 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-h", "-h needs a host"),
        ("snapshot --pasword=hunter2", "unknown option --pasword; did you mean --password?"),
        ("snapshot -xhunter2", "unknown option -x"),
        ("snapshot -P x", "-P/--port: a port must be"),
        ("snapshot --ssl-mode=on", "ssl-mode must be one of"),
        ("snapshot --interval=nan", "--interval: a duration must be"),
        ("snapshot --interval=0.001", "an interval must be from"),
        ("snapshot --plugins /no/such/dir 127.0.0.1:1", "no such directory"),
        (f"snapshot --format {URL}", "invalid choice"),
        ("snapshot --format jsn", "--format: invalid choice jsn; did you mean json?"),
        ("snapshot --fail-on=red", "invalid choice red; choose from warning, critical"),
        (f"snapshot --count={URL}", "--count"),
        (f"snapshot --config {URL}", "No such file"),
        (f"snapshot --from {URL}", "mysql://u:***@"),
        (f"snapshot -h {URL}", "a host must be"),
        (f"completion bash {URL}", "unexpected argument mysql://u:***@127.0.0.1:1"),
        ("completion bash -phunter2", "unknown option --password "),
    ],
)
def test_wrong_usage_is_one_line_without_the_password(words, cause, capsys):
    assert main(words.split()) == (3 if "--from" in words else 2)
    output, message = capsys.readouterr()
    assert (output, message.count("\n")) == ("", 1)
    assert cause in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), ("1.5s", 1.5), ("10M", 600), ("1h 30m", 5400), ("7d", 604800), (".5", 0.5)],
)
def test_durations(text, seconds):
    assert options.parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "0", "-1", "1x", "m", "inf", "1h30", "1..5", "9" * 400])
def test_what_is_no_duration(text):
    with pytest.raises(UsageError):
        options.parse_duration(text)


def test_a_bug_has_its_own_status_and_shows_no_password(monkeypatch, capsys):
    def crash(args):
        raise RuntimeError(f"cannot handle {args.targets[0]}")

    monkeypatch.setattr(commands.load("doctor"), "run", crash)
    assert main(["doctor", URL]) == 70
    assert "RuntimeError: cannot handle mysql://u:***@127.0.0.1:1" in capsys.readouterr().err


@pytest.mark.slow
def test_a_closed_pipe_is_no_error_but_a_full_disk_is():
    reader, writer = os.pipe()
    os.close(reader)
    closed = subprocess.run([*MYSQLTOP, "doctor", "--sql"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (closed.returncode, closed.stderr) == (0, b"")
    with open("/dev/full", "w") as full:  # noqa: PTH123
        failed = subprocess.run([*MYSQLTOP, "--version"], stdout=full, stderr=subprocess.PIPE)
    assert (failed.returncode, failed.stderr) == (3, b"mysqltop: No space left on device\n")


@pytest.mark.slow
def test_an_ascii_locale(tmp_path):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*MYSQLTOP, "doctor", tmp_path / "é.sock"], env=ascii_only, capture_output=True)
    assert done.returncode == 3
    assert b"??.sock" in done.stdout + done.stderr


@pytest.mark.slow
def test_a_command_without_a_screen_imports_no_screen():
    program = (
        "import sys; from mysqltop.cli.commands import *\n"
        "for name in ('snapshot', 'record', 'doctor'): build_parser(name)\n"
        "print(*{'textual', 'aiomysql', 'cryptography'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).split() == []


def test_the_password_is_typed_unseen(mysql84):
    with Terminal([*MYSQLTOP, "-uroot", "-p", "snapshot", "--interval=0.1", mysql84.name]) as terminal:
        terminal.expect("Enter password: ")
        terminal.send(mysql84.password + "\n")
        terminal.expect("8.4")
        assert terminal.exit_status() == 0
    assert mysql84.password not in terminal.text


def test_with_no_terminal_the_password_is_a_line_of_input(mysql84):
    command = [*MYSQLTOP, "snapshot", "--interval=0.1", "-uroot", "-p", mysql84.name]
    for typed, status in ((mysql84.password + "\n", 0), ("", 2)):
        done = subprocess.run(command, input=typed, text=True, capture_output=True, start_new_session=True)
        assert done.returncode == status, done.stderr


@pytest.mark.slow
def test_ps_shows_no_password_and_ctrl_c_no_traceback():
    with Terminal([*MYSQLTOP, "snapshot", URL, "-phunter2", "-p", "127.0.0.1:2"]) as terminal:
        terminal.expect("Enter password: ")
        shown = " ".join(psutil.Process(terminal.process.pid).cmdline())
        assert "mysql://u:***@127.0.0.1:1" in shown
        assert "hunter2" not in shown
        terminal.send("\x03")
        assert terminal.exit_status() == 128 + signal.SIGINT


@pytest.mark.parametrize(
    "words",
    [
        "snapshot --format csv --section nope {socket}",
        "serve --listen nope {socket}",
        "replay --theme nope {socket}",
        "snapshot --fail-on nope {socket}",
    ],
)
def test_a_wrong_value_is_named_and_not_masked(words, tmp_path, capsys):
    assert main(words.format(socket=tmp_path / "none.sock").split()) == 2
    assert "nope" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["snapshot", "doctor", "discover"])
def test_a_server_that_cannot_be_reached_is_named_once(command, tmp_path, capsys):
    socket = str(tmp_path / "none.sock")
    assert main([command, socket]) == 3
    assert capsys.readouterr().err.splitlines()[0].count(socket) == 1
