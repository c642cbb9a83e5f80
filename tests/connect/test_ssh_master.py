"""The process around ssh, with programs in ssh's place that end or talk at the worst moment."""

import os

import pytest

from mysqltop.connect.ssh import master
from mysqltop.connect.ssh.master import Login, Master
from mysqltop.sandbox import wait_for
from tests.connect.helpers import write


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    started = []

    def start(script, count=1):
        write(tmp_path / "ssh", f"#!/bin/sh\n{script}\n", mode=0o700)
        started.extend(Master(Login("box", None)) for _ in range(count))
        return started

    yield start
    for each in started:
        each.stop()
    wait_for(lambda: all(each.ended for each in started), what="ssh to end")


def test_an_ssh_that_fails_at_once_is_seen_to_end(start):
    masters = start("exit 255", count=200)
    wait_for(lambda: all(each.ended for each in masters), what="ssh to end")
    assert not any(each.directory.exists() for each in masters)


def test_what_ssh_says_is_read_whole_while_it_goes_on_talking(start):
    (talker,) = start('i=0; while [ $i -lt 20000 ]; do echo "line $i" >&2; i=$((i + 1)); done')
    heard = ""
    while not talker.ended:
        heard += talker.read_stderr()
    heard += talker.read_stderr()
    assert heard.splitlines() == [f"line {number}" for number in range(20000)]


def test_a_long_log_is_emptied_and_goes_on_cleanly(start, tmp_path, monkeypatch):
    monkeypatch.setattr(master, "MAX_LOG_BYTES", 3)
    os.mkfifo(tmp_path / "go")
    (talker,) = start(f"echo first >&2; read _ <{tmp_path}/go; echo last >&2")
    wait_for(talker.read_stderr, what="the first line")
    assert os.fstat(talker._log.fileno()).st_size == 0
    (tmp_path / "go").write_text("\n")
    wait_for(lambda: talker.ended, what="ssh to end")
    assert talker.failure() == "last"
