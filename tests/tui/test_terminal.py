"""The installed command, through a real terminal."""

import os
import re
import signal
import sys
import termios

import psutil
import pytest

from mysqltop.sandbox import wait_for
from mysqltop.store.open import open_past
from mysqltop.tui.terminal import ASCII, MAX_UNSENT_BYTES, TerminalWriter
from tests.tui.driving import captured_ticks, few_advisors, past_of
from tests.tui.terminal import Terminal

pytestmark = pytest.mark.server


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "night.mysqltop"
    past_of([tick for tick in captured_ticks() if tick.server == "db1"], few_advisors()).save(path)
    return path


def test_a_lock_wait_is_seen_filtered_rewound_saved_and_left(mysql84, tmp_path):
    holder, waiter = mysql84.session(), mysql84.session(user="batch")
    holder.run("BEGIN")
    holder.run("UPDATE orders SET state = 'paid' WHERE id = 7")
    waiter.start("DELETE FROM orders WHERE id = 7")
    with Terminal(mysql84.url, "--interval", 0.3) as terminal:
        terminal.until(f"KILL {holder.id};")
        assert f"└ {waiter.id}" in terminal.text
        # In one piece, as a fast typist or a slow link delivers it. The q must not quit.
        terminal.send("1/batch !qq\r")
        terminal.until(
            lambda: "/batch !qq" in terminal.text and "idle in transaction  UP" not in terminal.text
        )
        assert "DELETE FROM orders" in terminal.text
        terminal.send("[")
        terminal.until("PAST")
        terminal.send(f"w{tmp_path}/saved\r")
        terminal.until("Saved")
        terminal.send("l")
        terminal.until(lambda: terminal.screen.display[0].endswith("live "))
        for size in ((0, 0), (3, 2), (120, 40)):
            terminal.resize(*size)
            terminal.read(0.3)
        terminal.until("CHANGED")
        terminal.send("q")
        assert terminal.exit_status() == 0
        assert terminal.restored
    assert open_past(tmp_path / "saved").span
    assert mysql84.password.encode() not in terminal.received


@pytest.mark.parametrize(("change", "cause"), [("password", "Access denied"), ("port", "refused")])
def test_the_only_server_turning_us_away_is_one_line_and_no_screen(mysql84, sandbox, change, cause):
    password, port = ("wrong", mysql84.port) if change == "password" else (mysql84.password, sandbox.port())
    with Terminal(f"mysql://root:{password}@127.0.0.1:{port}") as terminal:
        assert terminal.exit_status() == 3
    (line,) = terminal.received.decode().splitlines()
    assert cause in line
    assert "\x1b" not in line


@pytest.mark.parametrize("controlling", [True, False], ids=["with SIGHUP", "without"])
def test_a_hang_up_ends_it_and_its_connections(mysql84, controlling):
    url = mysql84.create_user("hangs_up", "PROCESS ON *.*")
    ours = "SELECT COUNT(*) FROM information_schema.processlist WHERE user = 'hangs_up'"
    with Terminal(url, controlling=controlling) as terminal:
        terminal.until(" qps")
        terminal.hang_up()
        assert terminal.process.wait(30) == 0
    wait_for(lambda: mysql84.value(ours) == 0)


def test_ctrl_z_and_sigterm_both_give_the_terminal_back(recording):
    with Terminal("replay", recording) as terminal:
        terminal.until("REPLAY")
        terminal.send("\x1a")
        terminal.until(lambda: psutil.Process(terminal.process.pid).status() == psutil.STATUS_STOPPED)
        terminal.read()
        assert terminal.restored
        terminal.screen.reset()
        terminal.process.send_signal(signal.SIGCONT)
        terminal.until(lambda: "REPLAY" in terminal.text and "Semaphore waits" in terminal.text)
        terminal.send("5")
        terminal.until("REDO LOG")
        terminal.process.terminate()
        assert terminal.exit_status() == 0
        assert terminal.restored


def test_keys_and_clicks_that_arrive_together_neither_crash_nor_hang_it(recording):
    outside, beyond = "\x1b[<0;1;24M\x1b[<0;1;24m", "\x1b[<0;200;90M\x1b[<0;200;90m"
    with Terminal("replay", recording) as terminal:
        terminal.until("REPLAY")
        for burst in (
            ":\r\r",
            f":{outside}{outside}",
            ":\x1b[6~\x1b[5~\r",
            ":\r\r0/a\r",
            f"s{beyond}\x1b[B\r",
        ):
            terminal.send(f"{burst}5")
            terminal.until("REDO LOG")
            terminal.send("0")
            terminal.until("Semaphore waits")
        terminal.send("\x1b[99999999u")  # No such character.
        terminal.read(0.5)
        terminal.until(lambda: terminal.send("5") or "REDO LOG" in terminal.text)
        terminal.send("\x03")
        assert terminal.exit_status() == 0
        assert terminal.restored


STUCK = """
import time
from mysqltop.cli.main import main
from mysqltop.tui import shutdown
from mysqltop.tui.commands import general

def stubborn():
    while True:
        try:
            {body}
        except BaseException:
            pass

shutdown.GRACE_SECONDS = 0.5
general.repaint = lambda console: (console._driver.write("stuck now"), stubborn())
main()
"""


@pytest.mark.parametrize(
    ("body", "ending"),
    [
        ("sum(range(9))", "ctrl-c"),
        ("time.sleep(1000)", signal.SIGTERM),
        ("sum(range(9))", signal.SIGHUP),
        ("sum(range(9))", "hang-up"),
    ],
)
def test_a_signal_ends_a_stuck_console_restores_the_terminal_and_says_where(
    recording, tmp_path, body, ending
):
    script = tmp_path / "stuck.py"
    script.write_text(STUCK.format(body=body))
    with Terminal("replay", recording, command=[sys.executable, script], controlling=False) as terminal:
        terminal.until("REPLAY")
        terminal.send("\x0c")
        terminal.until(lambda: b"stuck now" in terminal.received)
        if ending == "hang-up":
            terminal.hang_up()
        elif ending == "ctrl-c":
            terminal.send("\x03")
        else:
            terminal.process.send_signal(ending)
        assert terminal.exit_status() == 70
        if ending != "hang-up":
            assert terminal.restored
            assert f"stuck in stubborn ({script}, line".encode() in terminal.received
            modes = dict(re.findall(rb"\x1b\[\?(\d+)([hl])", terminal.received))
            assert {mode for mode, setting in modes.items() if setting == b"h"} == {b"7", b"25"}


def test_a_terminal_that_stops_reading_stops_neither_sampling_nor_leaving(mysql84):
    def samples():
        return mysql84.value(
            "SELECT SUM(count_star) FROM performance_schema.events_statements_summary_global_by_event_name"
            " WHERE event_name = 'statement/sql/show_status'"
        )

    with Terminal(mysql84.url, "--interval", 0.1, size=(200, 60)) as terminal:
        terminal.until(" qps")
        termios.tcflow(terminal.slave, termios.TCOOFF)
        wanted = samples() + 45  # More frames than Textual's own queue holds.
        wait_for(lambda: samples() > wanted, every=0.2)
        terminal.send("5")
        termios.tcflow(terminal.slave, termios.TCOON)
        terminal.until("REDO LOG")
        termios.tcflow(terminal.slave, termios.TCOOFF)
        terminal.process.terminate()
        assert terminal.process.wait(30) == 0


def _colour_codes(received):
    """The first number of each attribute, with the arguments of 38 and 48 left out."""
    sequences = re.findall(rb"\x1b\[([\d;]*)m", received)
    bare = (re.sub(rb"([34]8);(2;\d+;\d+|5);\d+", rb"\1", sequence) for sequence in sequences)
    return {int(code) for sequence in bare for code in sequence.split(b";") if code}


@pytest.mark.parametrize(
    ("environment", "forbidden"),
    [
        ({"NO_COLOR": "1"}, {*range(30, 39), *range(40, 49), *range(90, 108)}),
        ({"TERM": "xterm", "COLORTERM": "", "LC_ALL": "C"}, {38, 48}),
    ],
    ids=["NO_COLOR", "16 colours and ASCII"],
)
def test_a_plain_terminal_gets_only_what_it_can_show(recording, environment, forbidden):
    with Terminal("replay", recording, **environment) as terminal:
        terminal.until("REPLAY")
        os.write(terminal.line, "été".encode("latin-1"))
        # A key that is read together with undecodable bytes is dropped with them.
        terminal.until(terminal.has_read_all)
        for keys, text in (
            ("n", "KILL"),
            ("5", "stall"),
            ("1s", "Sort by"),
            ("\r:", "Overview"),
            ("\x03", ""),
        ):
            terminal.send(keys)
            terminal.until(text)
        assert terminal.exit_status() == 0
    assert not _colour_codes(terminal.received) & forbidden
    assert terminal.received.isascii() == ("LC_ALL" in environment)


def test_saved_text_can_come_on_standard_input_while_keys_come_from_the_terminal(mysql84, tmp_path):
    saved = tmp_path / "status.txt"
    saved.write_text(mysql84.records("SHOW ENGINE INNODB STATUS")[0].popitem()[1])
    with saved.open() as text, Terminal("replay", "-", stdin=text) as terminal:
        terminal.until("REPLAY")
        terminal.send("4")
        terminal.until("History list")
        terminal.send("q")
        assert terminal.exit_status() == 0


def test_unsent_output_is_bounded():
    reading, writing = os.pipe()
    writer = TerminalWriter(writing)
    for _ in range(100):
        writer.write(b"x" * 100_000)
    assert writer.lost
    assert writer.backlog <= MAX_UNSENT_BYTES + 100_000
    os.close(reading)
    wait_for(lambda: not writer.backlog)
    os.close(writing)


def test_ascii_stand_ins_keep_every_cell_in_its_place():
    assert "├ 注文 é…█".translate(ASCII) == "+ ???? ?~#"


def test_lines_that_are_painted_over_leave_nothing_behind(recording):
    def screen_after(keys):
        with Terminal("replay", recording, size=(120, 40)) as terminal:
            terminal.until("REPLAY")
            for key, words in keys:
                terminal.send(key)
                terminal.until(words)
            terminal.send("5")
            terminal.until(lambda: "REDO LOG" in terminal.text and "next tab" not in terminal.text)
            terminal.send("q")
            terminal.exit_status()
            cells = terminal.screen.buffer
            return [[(cells[y][x].data, cells[y][x].bg) for x in range(120)] for y in range(40)]

    detour = [("1", "SESSIONS"), ("?", "HELP"), ("f", "FINDINGS"), ("/", "ilter"), ("\r9", "HOST")]
    straight = screen_after([])
    assert "REDO LOG" in "".join(text for text, _ in straight[1])
    assert screen_after(detour) == straight
