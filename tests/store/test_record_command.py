import contextlib
import resource
import signal
import subprocess

import pytest

from mysqltop.cli.main import main
from mysqltop.sandbox import wait_for
from mysqltop.store.open import open_past
from tests.store.recorded import COMMAND, mysqltop, ticks_in, unpacked_bytes


@contextlib.contextmanager
def recording(*arguments):
    process = subprocess.Popen(
        [*COMMAND, "record", "--interval", "0.2", *map(str, arguments)], stderr=subprocess.PIPE
    )
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


def test_it_stops_after_its_duration_and_stores_no_password(mysql84, tmp_path):
    done = mysqltop("record", mysql84.url, "-o", tmp_path / "r", "--duration", "3s", "--interval", "0.2")
    assert (done.returncode, done.stdout) == (0, b"")
    assert f"recorded {len(ticks_in(tmp_path / 'r'))} sample".encode() in done.stderr
    assert mysql84.password.encode() not in unpacked_bytes(tmp_path / "r") + done.stderr


def test_redact_stores_the_shape_of_a_statement_alone(mysql84, tmp_path):
    mysql84.session().start("SELECT SLEEP(200), 'Zq9hush'")
    with recording(mysql84.url, "-o", tmp_path / "r", "--redact"):
        wait_for(lambda: "SELECT SLEEP(?), ?" in repr(ticks_in(tmp_path / "r")), every=0.2)
    assert b"Zq9hush" not in unpacked_bytes(tmp_path / "r")


def test_a_restart_is_ridden_out_and_recorded_and_sigterm_ends_it_whole(sandbox, tmp_path):
    server, path = sandbox.start("mariadb"), tmp_path / "r"

    def last_state():
        return next((tick.state for tick in ticks_in(path)[-1:]), None)

    with recording(server.url, "-o", path) as process:
        wait_for(lambda: last_state() == "up", every=0.2)
        wait_for(lambda: int(server.status("Uptime")) >= 4, every=0.2)
        server.kill()
        wait_for(lambda: last_state() == "down", every=0.2)
        server.restart()
        wait_for(lambda: last_state() == "up", every=0.2)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
        assert b"answers again" in process.stderr.read()
    past = open_past(path)
    assert [mark.kind for mark in past.marks].count("restart") == 1
    assert not past.damage


def test_kill_9_loses_nothing_that_a_copy_made_meanwhile_held(mysql84, mariadb, tmp_path):
    with recording(mysql84.url, mariadb.url, "-o", tmp_path / "r") as process:
        wait_for(lambda: len(ticks_in(tmp_path / "r")) >= 8, every=0.2)
        (tmp_path / "copy").write_bytes((tmp_path / "r").read_bytes())
        process.kill()
        process.wait()
    copied = ticks_in(tmp_path / "copy")
    assert len({tick.server for tick in copied}) == 2
    assert ticks_in(tmp_path / "r")[: len(copied)] == copied


def test_a_file_that_can_grow_no_more_ends_it_with_every_earlier_tick_intact(mysql84, tmp_path):
    path = tmp_path / "r"
    with recording(mysql84.url, "-o", path) as process:
        wait_for(lambda: len(ticks_in(path)) >= 3, every=0.2)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (path.stat().st_size + 999,) * 2)
        assert process.wait(60) == 3
        complaint = process.stderr.read().decode().splitlines()[-1]
    assert f"File too large; the {len(ticks_in(path))} samples before that are intact" in complaint


def test_a_directory_rotates_and_deletes_only_its_own_files(mysql84, tmp_path):
    others = [tmp_path / "notes.txt", tmp_path / "recording-20200101T000000Z.mysqltop"]
    for other in others:
        other.write_text("mine")

    def own():
        return sorted(set(tmp_path.glob("recording-*")) - set(others))

    with recording(mysql84.url, "-o", tmp_path, "--keep", "2s") as process:
        first = wait_for(own)[0]
        second = mysqltop("record", mysql84.url, "-o", tmp_path)
        wait_for(lambda: not first.exists())
        process.terminate()
        assert process.wait(60) == 0
    assert (second.returncode, b"another mysqltop is recording" in second.stderr) == (2, True)
    assert [other.read_text() for other in others] == ["mine", "mine"]
    assert len(ticks_in(tmp_path)) == sum(len(ticks_in(path)) for path in own()) > 0


@pytest.mark.slow
def test_a_server_that_never_answers_is_recorded_and_fails_the_run(tmp_path):
    done = mysqltop("record", tmp_path / "no.sock", "-o", tmp_path / "r", "--duration", "1s")
    assert (done.returncode, b"never answered" in done.stderr) == (3, True)
    assert {tick.state for tick in ticks_in(tmp_path / "r")} == {"down"}


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["-o", "taken"], "already exists"),
        (["-o", "taken", "--keep", "1d"], "only a directory rotates"),
        (["-o", "absent/r"], "cannot create"),
        (["-o", "-"], "a file or a directory"),
        (["-o", "r", "--duration", "0"], "--duration"),
        (["-o", "r", "--max-size", "12K"], "at least 1M"),
        (["-o", "r", "--max-size", "lots"], "500M or 10G"),
    ],
)
def test_wrong_usage_is_one_line_and_touches_nothing(tmp_path, monkeypatch, capsys, arguments, complaint):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").write_text("mine")
    assert main(["record", str(tmp_path / "no.sock"), *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert complaint in line
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"taken": "mine"}
