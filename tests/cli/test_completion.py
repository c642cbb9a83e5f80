"""The scripts, in the real shells."""

import os
import subprocess
import sys

import pytest

from mysqltop.cli.completion import FILES, SCRIPTS, offers
from mysqltop.cli.main import main
from mysqltop.sandbox.install import find_tool
from tests.connect.helpers import write
from tests.support.terminal import Terminal

# What is typed before Tab, and the last word after it.
CASES = [
    ("sna", "snapshot"),
    ("db1:3306 --read-o", "--read-only"),
    ("--ssl-mode=VERIFY_I", "--ssl-mode=VERIFY_IDENTITY"),
    ("--config=tha", "--config=that.yaml"),
    ("@pro", "@production"),
]


@pytest.fixture
def workplace(home, capsys):
    write(home / ".config/mysqltop/config.yaml", "servers: {production: }")
    write(home / "work/that.yaml", "")
    stand_in = (
        f'[ "$1" = completion ] && exec {sys.executable} -m mysqltop "$@"; echo "ran with $* and no more"'
    )
    write(home / "bin/mysqltop", f"#!/bin/sh\n{stand_in}\n", mode=0o755)
    for shell, name in zip(SCRIPTS, ("bash", "_mysqltop", "fish"), strict=True):
        assert main(["completion", shell]) == 0
        write(home / "scripts" / name, capsys.readouterr().out)
    return {
        "cwd": home / "work",
        "env": os.environ | {"PATH": f"{home}/bin:{os.environ['PATH']}", "TERM": "xterm"},
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shell", "flag", "setup"),
    [
        ("bash", "--norc", "source ~/scripts/bash"),
        ("zsh", "-f", "fpath=(~/scripts $fpath); autoload -U compinit; compinit -u"),
    ],
)
def test_tab_in(shell, flag, setup, workplace):
    with Terminal([find_tool(shell, shell), flag, "-i"], **workplace) as terminal:
        terminal.send(f"{setup}; PS1='ready''> '\n")
        for typed, completed in CASES:
            terminal.expect("ready> ")
            terminal.send(f"mysqltop {typed}\t\n")
            terminal.expect(" and no more")
            assert terminal.text.rpartition("ran with ")[2].split()[typed.count(" ")] == completed, typed


@pytest.mark.slow
def test_tab_in_fish(workplace):
    asks = "; ".join(f"echo (complete -C 'mysqltop {typed}' | cut -f1)" for typed, _ in CASES)
    command = [find_tool("fish", "fish"), "--no-config", "-c", f"source ~/scripts/fish; {asks}"]
    offered = subprocess.check_output(command, text=True, **workplace).splitlines()
    assert offered == [completed for _, completed in CASES]


@pytest.mark.parametrize(
    ("before", "word", "expected"),
    [
        ("", "rep", ["replay", "report"]),
        ("-p", "doc", ["doctor"]),
        ("-h", "doc", []),
        ("doctor", "doc", []),
        ("-u root snapshot", "--fail", ["--fail-on"]),
        ("snapshot --format", "openm", ["openmetrics"]),
        ("snapshot db1", "@", ["@all", "@one"]),
        ("--config ~/other", "@", ["@another"]),
        ("--config=~/broken", "@", []),
        ("replay", "", [FILES]),
        ("", "/run/", [FILES]),
        ("completion", "", list(SCRIPTS)),
    ],
)
def test_what_is_offered(home, before, word, expected):
    write(home / ".config/mysqltop/config.yaml", "servers: {one: }\ngroups: {all: one}")
    write(home / "other", "servers: {another: }")
    write(home / "broken", "servers: [")
    assert list(offers(before.split(), word)) == expected
