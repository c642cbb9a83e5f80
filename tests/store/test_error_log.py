"""Error logs that real servers wrote. capture_error_logs.py says what happened to them."""

import gzip
import json
import re
import socket
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.advice.engine import Advisors
from mysqltop.advice.loader import load_advisors
from mysqltop.cli.main import main
from mysqltop.errors import UnreadableError
from mysqltop.model.log_episodes import read_log_episodes
from mysqltop.readings import ServerIdentity, Tick
from mysqltop.report.build import build_report
from mysqltop.sandbox import wait_for
from mysqltop.store import log_episodes, text_file
from mysqltop.store.merge import Stream, merge
from mysqltop.store.open import open_past
from tests.store.made_up import live_windows, made_up_ticks, save
from tests.store.test_pasted_output import HARMLESS, folded, mailed

LOGS = Path(__file__).parent / "samples" / "error-logs"
ADVISORS = cache(lambda: load_advisors(user=False))


def log(name):
    return (LOGS / f"{name}.log").read_text()


def story(*paths, **options):
    past = open_past(paths, Advisors())
    return build_report(past, ADVISORS(), *past.span, **options)


def counted(*paths):
    past = open_past(paths, Advisors())
    episodes = read_log_episodes(past.window_at(past.servers[0], past.span[1]).now).all
    return [(each.id, each.key, each.count, each.time, each.seconds) for each in episodes]


def entries(*lines):
    """A log from (second, level, message)."""
    start = datetime(2026, 3, 1)
    return "".join(
        f"{start + timedelta(seconds=at):%FT%T.%f}Z 0 [{level}] [MY-010000] [Server] {message}\n"
        for at, level, message in lines
    )


START, READY = "/usr/sbin/mysqld (mysqld 8.4.2) starting as process 7", "mysqld: ready for connections."
ABORTED = "Aborted connection 7 to db: 'shop' user: 'app' host: 'web1' (Got an error reading packets)"


def test_a_bad_night(version):
    told = story(LOGS / f"{version}.log")
    episodes = {(each.id, each.key): each for each in told.episodes}
    assert len(episodes) == len(told.episodes)
    assert {name: re.sub(r"failed \d", "failed N", each.title) for name, each in episodes.items()} == {
        ("server-restart", "start"): "mysqld started",
        ("deadlock", ""): "2 deadlocks, the last on shop.orders",
        ("aborted-connections", "aborted"): "12 connections were aborted",
        ("aborted-connections", "refused"): "3 logins were refused",
        ("replication-error", ""): "Replication stopped on error 1062",
        ("replication-stopped", ""): "Replication failed N times to read from its source, with error 2003",
        ("server-restart", ""): "mysqld was shut down",
        ("server-crash", "signal 11"): "mysqld crashed with signal 11 (SIGSEGV)",
        ("server-crash", "no shutdown"): "mysqld ended without a shutdown",
        ("crash-recovery", ""): "Crash recovery ran 2 times",
    }
    assert all(each.end for each in told.episodes)
    assert episodes["replication-error", ""].seconds == pytest.approx(3, abs=0.5)
    assert 2 < episodes["server-crash", "signal 11"].seconds < 5
    assert "UPDATE orders" in episodes["deadlock", ""].statement
    assert not told.events
    assert bool(told.notes) == (version == "mariadb")


@pytest.mark.parametrize("name", ["8.0", "8.4", "9.6"])
def test_without_notes_as_mysql_logs_by_default(name, paste):
    told = story(paste("".join(line for line in log(name).splitlines(True) if "[Note]" not in line)))
    episodes = {each.id: each for each in told.episodes}
    assert episodes.keys() >= {"deadlock", "server-crash", "crash-recovery", "replication-stopped"}
    assert episodes["deadlock"].title.startswith("2 deadlocks")
    assert "does not say when it resumed" in " ".join(episodes["replication-error"].evidence)


@pytest.mark.parametrize("name", ["5.7", "8.4", "mariadb"])
def test_a_full_disk(name):
    (episode,) = (each for each in story(LOGS / f"{name}-disk-full.log").episodes if each.severity != "info")
    assert (episode.id, episode.end) == ("disk-full", None)
    assert "binlog.000001" in " ".join(episode.evidence)


@pytest.mark.parametrize("name", ["5.7", "8.4"])
@pytest.mark.parametrize("hours", [0, 3])
def test_a_long_semaphore_wait_whatever_the_zone_of_innodb_s_own_lines(name, hours, paste):
    text = re.sub(
        r"\d\d(?=:\d\d:\d\d \w+ INNODB)", lambda h: f"{int(h[0]) + hours:02}", log(f"{name}-semaphore")
    )
    told = story(paste(text))
    (episode,) = (each for each in told.episodes if each.severity != "info")
    assert (episode.id, told.notes) == ("semaphore-wait", [])
    assert 270 < episode.seconds < 290


def test_a_crash_is_told_with_the_error_before_it():
    crash = next(each for each in story(LOGS / "mariadb-semaphore.log").episodes if each.id == "server-crash")
    assert (crash.key, crash.end) == ("signal 6", None)
    assert "innodb_fatal_semaphore_wait_threshold" in " ".join(crash.evidence)


@pytest.mark.versions("8.4", "mariadb")
def test_the_log_of_a_running_server(server):
    if server.version != "mariadb":
        server.sql("SET GLOBAL log_error_verbosity = 3")
    before = server.error_log.read_text().count("Aborted connection")
    server.session()._connection._sock.shutdown(socket.SHUT_RDWR)
    wait_for(lambda: server.error_log.read_text().count("Aborted connection") > before)
    assert sum(each[2] for each in counted(server.error_log) if each[1] == "aborted") > before


@pytest.mark.parametrize("name", ["5.7", "9.6", "mariadb"])
def test_a_log_that_was_changed_on_its_way(name, paste):
    clean = counted(LOGS / f"{name}.log")
    for change, apply in {**HARMLESS, "mailed": mailed(78), "folded": folded(120)}.items():
        assert counted(paste(apply(log(name)))) == clean, change


def test_rotated_files_in_any_order_gzipped_or_overlapping(paste, monkeypatch):
    monkeypatch.setattr(text_file, "BLOCK", 4099)
    text = log("8.4")
    cut = text.rindex("\n", 0, text.index("Received SHUTDOWN")) + 1
    overlap = text.rindex("\n", 0, text.index("This was attempt 3")) + 1
    older = paste(gzip.compress(text[:cut].encode()), "error.log.1.gz")
    for start in (cut, overlap):
        assert counted(paste(text[start:], "error.log"), older) == counted(LOGS / "8.4.log")


def test_a_gzipped_log_that_is_cut_short_gives_what_it_has(paste):
    past = open_past(paste(gzip.compress(log("8.4").encode())[:-900]), ADVISORS())
    assert "cut short" in past.damage[0]
    assert "deadlock" in [mark.id for mark in past.marks]


def test_repeats_are_counted_and_not_listed(paste):
    path = paste(entries(*((at / 10, "Note", ABORTED) for at in range(5000)), (9000, "Note", ABORTED)))
    told = story(path)
    assert [(each.severity, each.title) for each in told.episodes] == [
        ("warning", "5,000 connections were aborted"),
        ("info", "A connection was aborted"),
    ]
    assert told.samples <= 4


def test_only_the_latest_episodes_are_kept_and_that_is_said(paste, monkeypatch):
    monkeypatch.setattr(log_episodes, "MAX_EPISODES", 3)
    told = story(paste(entries(*((day * 86400, "ERROR", "Table is marked as crashed") for day in range(5)))))
    assert [each.id for each in told.episodes] == ["logged-error"] * 3
    assert "2 are not" in told.notes[0]


@pytest.mark.parametrize(
    ("lines", "keys"),
    [
        (["System " + START, "ERROR Unable to lock ./ibdata1 error: 11", "ERROR Aborting"], []),
        (
            ["System " + START, "ERROR unknown variable 'x=1'", "ERROR Aborting"],
            ["no shutdown", "failed start"],
        ),
        (["Note Access denied for user 'mysqld got signal 11 ;'@'h'"], []),
    ],
    ids=["a second mysqld", "a failed start", "a name that poses as an event"],
)
def test_what_is_a_crash_and_what_is_not(paste, lines, keys):
    later = ((100 + at, *line.split(" ", 1)) for at, line in enumerate(lines))
    text = entries((0, "System", START), (1, "System", READY), *later)
    assert [key for id, key, *_ in counted(paste(text)) if id == "server-crash"] == keys


def test_a_crash_without_a_date_after_midnight(paste):
    text = (
        entries((86390, "Note", "anything")) + "00:00:05 UTC - mysqld got signal 11 ;\nQuery (7f): DO 'x'\n"
    )
    (crash,) = story(paste(text)).episodes
    assert (crash.start % 86400, crash.statement) == (5, "DO 'x'")
    assert crash.start - story(paste(text)).start == 15


def test_the_time_zone_is_said_and_can_be_given(capsys):
    def start(*options):
        assert main(["report", str(LOGS / "mariadb.log"), "--format", "json", *options]) == 0
        out, err = capsys.readouterr()
        assert json.loads(out)["notes"][0] in err
        return datetime.fromisoformat(json.loads(out)["start"]), err

    (utc, _), (east, said) = start("--timezone", "UTC"), start("--timezone", "+05:30")
    assert (utc - east, "UTC+05:30" in said) == (timedelta(hours=5.5), True)
    assert main(["report", str(LOGS / "mariadb.log"), "--timezone", "Mars/Olympus"]) == 2


def test_snapshot_tells_of_the_whole_log_and_redaction_holds(capsys):
    assert main(["snapshot", "--from", str(LOGS / "8.4.log")]) == 0
    out = capsys.readouterr().out
    assert "mysqld crashed with signal 11" in out and "No incident found." not in out
    for command in (["report"], ["snapshot", "--format", "json", "--from"]):
        assert main([*command, str(LOGS / "8.4.log")]) == 0
        assert "4711" in capsys.readouterr().out
        assert main([*command, str(LOGS / "8.4.log"), "--redact"]) == 0
        out = capsys.readouterr().out
        assert "error 1062" in out and not re.search("hunter2|4711", out)


def test_a_password_in_a_replication_error_is_removed(paste):
    error = "Replica SQL for channel '': Error on query. Query: 'CREATE USER a IDENTIFIED BY 'Pw7''"
    stored = repr(list(open_past(paste(entries((0, "ERROR", error))), Advisors()).ticks()))
    assert "<secret>" in stored and "Pw7" not in stored


def test_a_log_and_a_recording_make_one_timeline(tmp_path, paste):
    windows = list(live_windows(made_up_ticks(30)))
    recording = save(tmp_path / "r", windows)
    begins = windows[0].now.wall - datetime.fromisoformat("2026-03-01T00:00Z").timestamp()
    text = entries(*((begins + at, "ERROR", f"Disk is full writing '{at}'") for at in (-5000, 10.5, 5000)))
    past = open_past([paste(text), recording], ADVISORS())
    (server,) = past.servers
    assert server == windows[0].now.name
    began = [mark.clock for mark in past.marks if (mark.kind, mark.id) == ("began", "disk-full")]
    before, during, after = (past.window_at(server, clock).now.frame for clock in began)
    assert ["counters" in frame.latest for frame in (before, during, after)] == [False, True, False]
    assert during.latest["counters"].rows == windows[10].now.frame.latest["counters"].rows


def test_a_log_that_goes_on_after_a_recorded_restart_is_no_failover():
    def tick(clock, **fields):
        return Tick("db", clock, clock, **fields)

    identity = ServerIdentity(*["a"] * len(ServerIdentity.__annotations__))
    recorded = [tick(clock, started=clock, identity=identity) for clock in (100.0, 101.0)]
    first, _, logged = merge([Stream(recorded), Stream([tick(110.0)], is_log=True)], "db")
    assert not logged.is_failover_from(first)


@pytest.mark.parametrize("order", [1, -1])
def test_a_ticket_with_a_log_and_other_output_says_what_is_left_out(paste, order):
    parts = [entries((0, "ERROR", "anything")), "Variable_name\tValue\nUptime\t9\n"]
    (note,) = open_past(paste("\n".join(parts[::order])), Advisors()).notes
    assert "as a file of" in note


def test_a_logged_deadlock_does_not_pass_for_a_server_without_sessions():
    past = open_past(LOGS / "mariadb.log", Advisors())
    now = past.window_at(past.servers[0], past.span[1]).now
    assert now.innodb_status.deadlock
    assert now.sessions.missing
    assert "row" in now.locks.unavailable


LINES = [line for name in ("mariadb", "9.6", "5.7-semaphore") for line in log(name).splitlines(True)]
TELLING = [
    line for line in LINES if re.search("ERROR|start|ready|Shut|signal|recover|dead|Thread|MONITOR", line)
]


@given(st.lists(st.sampled_from(TELLING), min_size=1, max_size=25), st.integers(0, 200))
def test_any_lines_in_any_order_give_a_timeline_or_one_line(paste, lines, cut):
    try:
        past = open_past(paste("".join(lines)[cut:]), ADVISORS())
    except UnreadableError as error:
        assert "\n" not in str(error)
        return
    clocks = [tick.clock for tick in past.ticks()]
    assert clocks == sorted(set(clocks))
    assert not ADVISORS().problems
    assert all(seconds is None or seconds > 0 for *_, seconds in counted(paste("".join(lines)[cut:])))
