"""Slow logs: what is read from them, and how it is added up."""

import gzip
import json
import random
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.cli.main import main
from mysqltop.errors import UnreadableError
from mysqltop.model.breakdown.slices import SLICES
from mysqltop.parsing import slow_log
from mysqltop.parsing.digest_text import statement_key
from mysqltop.parsing.slow_log import SlowLogParser
from mysqltop.store import call_buckets
from mysqltop.store.call_buckets import CallBuckets
from mysqltop.store.open import open_past
from tests.store.busy_server import BusyServer, record, updates_of
from tests.support.slow_logs import BANNER, DIALECTS, START, Entry, busy_day, write_log, written

FOREIGN = sorted((Path(__file__).parents[3] / "shared" / "slow-logs").glob("*.log"))
MIXED = [
    Entry(1, "SELECT * FROM orders WHERE id = 1 /* controller:cart */", 0.25, examined=7),
    Entry(62, "SELECT * FROM orders WHERE id = 22 /* controller:admin */", 0.5, "staff", "web2"),
    Entry(130, "UPDATE products SET name = 'it''s; x'\nWHERE id IN (1, 2)", 40, errno=1205),
    Entry(200, "SELECT * FROM orders WHERE id = 3 /* controller:cart */", 1, db="archive"),
]


def calls_in(*blocks):
    return list(SlowLogParser(lambda stamp: stamp.timestamp(), START).calls(blocks))


def workload_of(*paths):
    past = open_past(paths)
    return past.workload(past.servers[0], exact=True)


def figures(workload, by, where=None):
    return {row.name: (row.calls, round(row.seconds, 4)) for row in workload.rows(by, where)}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_slice_is_exact(tmp_path, dialect):
    workload = workload_of(write_log(tmp_path / "slow.log", MIXED, dialect))
    assert figures(workload, "user") == {"app": (3, 41.25), "staff": (1, 0.5)}
    assert figures(workload, "host") == {"web1": (3, 41.25), "web2": (1, 0.5)}
    assert figures(workload, "schema") == {"shop": (3, 40.75), "archive": (1, 1)}
    assert figures(workload, "tag") == {
        "(none)": (1, 40),
        "controller=cart": (2, 1.25),
        "controller=admin": (1, 0.5),
    }
    assert figures(workload, "table", {"user": "app"}) == {
        "shop.products": (1, 40),
        "archive.orders": (1, 1),
        "shop.orders": (1, 0.25),
    }
    assert not any(row.estimated for by in SLICES for row in workload.rows(by))
    errors = [1, 0, 0] if dialect in ("extra", "percona") else [None] * 3
    assert [row.errors for row in workload.rows()] == errors
    # The long call is charted while it ran, and not all at its end.
    assert max(workload.chart("user", 40).loads["app"]) == pytest.approx(1, abs=0.05)


def test_rotated_and_gzipped_files_are_one_log_in_any_order(tmp_path):
    whole = workload_of(write_log(tmp_path / "whole.log", MIXED))
    older = tmp_path / "slow.log.1.gz"
    older.write_bytes(gzip.compress("".join(written(MIXED[:2])).encode()))
    (fresh := tmp_path / "slow.log").write_text(BANNER)
    parts = workload_of(fresh, write_log(tmp_path / "slow.log.0", MIXED[2:]), older)
    assert (parts.start, parts.end, parts.rows()) == (whole.start, whole.end, whole.rows())
    with pytest.raises(UnreadableError, match="is a slow log, but holds no whole entry"):
        open_past(fresh)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_log_may_begin_and_end_anywhere(dialect):
    entries = list(written([each._replace(db="shop") for each in MIXED], dialect))
    text, middle = "".join(entries), len(entries[0]) + len(entries[1])
    whole = [call[2] for call in calls_in(text)]
    for cut in range(len(entries[0])):
        assert [call[2] for call in calls_in(text[cut:])] in (whole, whole[1:])
    for cut in range(middle, middle + len(entries[2])):
        calls = calls_in(text[:cut])
        assert [call[2] for call in calls] in (whole[:2], whole[:3])
        assert not any("timest" in call[0].text for call in calls)


_LITERALS = st.sampled_from(
    ["1", "-2.5e3", "0xFF", "NULL", "''", "'a''b'", r"'it\'s 1'", '"x"', "'/* t:1 */'", "'a;\n# Time: x\nb'"]
)
_STATEMENTS = st.builds(
    lambda form, table, values: form.format(table, ", ".join(values)),
    st.sampled_from(
        [
            "SELECT a FROM {} WHERE b IN ({})",
            "/* don't */ SELECT a FROM {} WHERE b IN ({})",
            "# it's\nSELECT c -- \"\nFROM {} WHERE b IN ({}) AND d",
            "INSERT /*!50000 IGNORE */ INTO {0} VALUES ({1}),({1})",
        ]
    ),
    st.sampled_from(["t1", "t2", "`t'1`", "`t'2`", "db.1t", "db.2t", "t$1", "`1`", "`2`"]),
    st.lists(_LITERALS, min_size=1, max_size=3),
)
_ENTRIES = st.builds(
    lambda at, sql, seconds, user, db: Entry(at, sql, seconds, user, db=db),
    st.integers(0, 10**6),
    _STATEMENTS,
    st.integers(0, 10**4).map(lambda eighths: eighths / 8),
    st.sampled_from(["app", "a b"]),
    db=st.sampled_from(["shop", "a b"]),
)


@given(st.lists(_ENTRIES, max_size=12), st.sampled_from(DIALECTS), st.randoms(use_true_random=False))
def test_what_is_written_is_read_and_added_up_however_it_is_divided(entries, dialect, chance):
    text = "".join(entry + BANNER * (chance.random() < 0.2) for entry in written(entries, dialect))
    calls = calls_in(*(text.splitlines(keepends=True) if chance.random() < 0.5 else [text]))
    assert [(origin.key, origin.user, seconds) for origin, _, seconds, *_ in calls] == [
        (statement_key(each.db, each.sql), each.user, each.seconds) for each in entries
    ]
    assert all(abs(call[1] - START - each.at) <= 1 for call, each in zip(calls, entries, strict=True))
    assert not any(origin.tags for origin, *_ in calls)
    buckets = CallBuckets()
    buckets.add(calls)
    numbers = buckets.covered()
    works = [work for number in numbers for _, work, _, _ in buckets.take(number)]
    assert len(numbers) <= call_buckets.MAX_BUCKETS
    assert sum(work.calls for work in works) == len(entries)
    assert sum(work.seconds for work in works) == pytest.approx(sum(each.seconds for each in entries))


def mutated(text, chance):
    pieces = [
        "\n",
        "'",
        "`",
        "/*",
        "\0",
        "9" * 30,
        "# Query_time: ",
        "# Time: ",
        "SET timestamp=",
        "٣",
        "\ufffd",
    ]
    for _ in range(chance.randint(1, 8)):
        at = chance.randrange(len(text))
        text = text[:at] + chance.choice([*pieces, "", "7", "0"]) + text[at + chance.choice((0, 1, 1, 9)) :]
    return text


def test_a_damaged_log_is_read_or_refused_in_one_line(tmp_path, seeds=range(8)):
    for seed in seeds:
        text = "".join(
            written([each._replace(at=each.at / 40, seconds=1) for each in MIXED], DIALECTS[seed % 4])
        )
        (path := tmp_path / "slow.log").write_text(mutated(text, random.Random(seed)))
        try:
            past = open_past(path)
        except UnreadableError as error:
            assert "\n" not in str(error)
        else:
            assert 1 <= past.workload(past.servers[0]).total.calls <= 8
            assert not any(mark.id == "internal-error" for mark in past.marks)


def test_impossible_entries_are_counted_and_a_stray_time_stretches_nothing(tmp_path):
    entries = [*MIXED, Entry(-START + 5, "SELECT 1"), Entry(9, "SELECT 2", 18446744073709.55)]
    past = open_past(write_log(tmp_path / "slow.log", entries))
    assert past.damage == [f"{tmp_path}/slow.log has 1 entry with no statement or no possible Query_time"]
    workload = past.workload("slow.log")
    assert (workload.total.calls, workload.seconds < 210) == (5, True)


def test_beyond_the_limits_the_totals_stay_exact(tmp_path, monkeypatch):
    for name, limit in {"MAX_STATEMENTS": 20, "MAX_ORIGINS": 40, "MAX_CELLS": 300}.items():
        monkeypatch.setattr(call_buckets, name, limit)
    monkeypatch.setattr("mysqltop.model.breakdown.summary.MAX_STATEMENTS", 10)
    entries = list(busy_day(1000))
    past = open_past(write_log(tmp_path / "slow.log", entries))
    assert sum("counted together" in note or "not named" in note for note in past.notes) == 2
    for by in ("statement", "user", "tag"):
        rows = past.workload("slow.log").rows(by)
        assert sum(row.calls for row in rows) == 1000
        assert sum(row.seconds for row in rows) == pytest.approx(sum(each.seconds for each in entries), 1e-5)


def test_a_huge_statement_is_cut_and_costs_its_neighbours_nothing(monkeypatch):
    monkeypatch.setattr(slow_log, "MAX_ENTRY", 5000)
    columns = ", ".join(f"c{number}" for number in range(600))
    sqls = [f"SELECT {columns} FROM a", f"SELECT {columns} FROM b", "SELECT '" + "x\n" * 9000 + "'", "DO 1"]
    calls = calls_in(*"".join(written(Entry(at, sql) for at, sql in enumerate(sqls))).splitlines(True))
    assert [call[1] - START for call in calls] == [0, 1, 2, 3]
    assert len({origin.key for origin, *_ in calls}) == 4
    assert max(len(origin.text) for origin, *_ in calls) == slow_log.MAX_TEXT


def test_no_literal_and_no_password_is_kept(tmp_path, capsys):
    sqls = [
        "CREATE USER u IDENTIFIED BY 'hunter2'",
        "SELECT 1 /*password='hunter2',route='private'*/",
        "SELECT '/* note:hunter2 */' FROM t -- hunter2",
        "SELECT 'hunter2",
    ]
    path = write_log(tmp_path / "slow.log", [Entry(at, sql) for at, sql in enumerate(sqls)])
    kept = repr(list(open_past(path).ticks()))
    assert "hunter2" not in kept
    assert "private" in kept
    assert main(["cut", str(path), "--redact", "-o", str(tmp_path / "cut")]) == 0
    assert "private" not in repr(list(open_past(tmp_path / "cut").ticks()))
    assert workload_of(tmp_path / "cut").total.calls == 4


@pytest.mark.parametrize("command", [["workload", "--from"], ["snapshot", "--from"], ["report"]])
def test_each_command_says_what_a_slow_log_lacks(tmp_path, capsys, command):
    assert main([*command, str(write_log(tmp_path / "slow.log", MIXED[:1]))]) == 0
    for text in capsys.readouterr():
        assert "holds only statements above long_query_time" in text.replace("\\", "")


def test_a_snapshot_gives_no_rates_and_a_comparison_no_verdict_on_calls(tmp_path, capsys):
    entries = [Entry(at, "SELECT a FROM t") for at in (0.9, 5, 12, 13, 14, 15, 16, 17, 19)]
    path = str(write_log(tmp_path / "slow.log", entries))
    main(["snapshot", "--from", path, "--format", "json"])
    [server] = json.loads(capsys.readouterr().out)["servers"]
    assert server["database_time"]["latency"] is server["database_time"]["calls_per_second"] is None
    assert "long_query_time" in server["unavailable"]["database_time.latency"]
    times = ["--utc", "--since", "14:00:10", "--until", "14:00:20", "--against", "14:00:00"]
    main(["workload", "--from", path, "--format", "json", *times])
    [server] = json.loads(capsys.readouterr().out)["servers"]
    [row] = server["rows"]
    assert (server["slow_log"], row["calls"], row["before"]["calls"], row["change"]) == (True, 7, 2, "more")


def test_beside_a_recording_the_log_tells_only_of_the_time_that_it_lacks(tmp_path):
    recording = record(tmp_path / "db1.mysqltop", updates_of(BusyServer().ticks(60)))
    entries = [Entry(at, "SELECT a FROM t", 0.5) for at in range(-60, 120, 2)]
    past = open_past([recording, write_log(tmp_path / "slow.log", entries)])
    before, during, after, whole = (
        past.workload("db1:3306", START + start, START + end, exact=True)
        for start, end in ((-60, 0), (20, 55), (70, 120), (-60, 120))
    )
    assert (before.total.calls, after.total.calls) == (30, 25)
    assert [each.logged for each in (before, during, after, whole)] == [True, False, True, True]
    assert "SELECT a FROM t" not in [row.name for row in during.rows()]
    assert whole.seconds <= 180
    assert sum(row.seconds for row in whole.rows("user")) == pytest.approx(whole.total.seconds)


def assert_agrees_with_pt_query_digest(path):
    """Compare each statement's totals with pt-query-digest's.

    It takes no account of the schema or of numbers in names, so our rows are joined by its examples.
    """
    command = ["pt-query-digest", "--no-version-check", "--output=json", "--limit=100%"]
    # After a banner, it loses an entry that has no Time line, as most of MariaDB's have none.
    plain = path.with_suffix(".plain")
    plain.write_text(re.sub(r".*started with:\n.*\n.*Argument\n", "", path.read_text()))
    output = subprocess.run([*command, plain], capture_output=True, check=True, text=True).stdout

    def name(text):
        return statement_key(None, re.sub(r"(?i)^use .*", "use", text))

    theirs, ours = defaultdict(Counter), defaultdict(Counter)
    for each in json.loads(output, strict=False)["classes"]:
        seconds = float(each["metrics"]["Query_time"]["sum"])
        theirs[name(each["example"]["query"])].update(calls=each["query_count"], seconds=seconds)
    for row in workload_of(path).rows():
        ours[name(row.statement.text)].update(calls=row.calls, seconds=row.seconds)
    assert ours.keys() == theirs.keys()
    for key, expected in theirs.items():
        assert dict(ours[key]) == pytest.approx(dict(expected), abs=2e-5)
    return sum(each["calls"] for each in ours.values())


def test_calls_and_time_agree_with_pt_query_digest_on_a_real_log(server, version, tmp_path):
    log = Path(server.value("SELECT @@datadir")) / "digested.log"
    details = {"5.7": [], "mariadb": ["log_slow_verbosity = 'query_plan,explain'"]}
    settings = [f"slow_query_log_file = '{log}'", *details.get(version, ["log_slow_extra = ON"])]
    for setting in (*settings, "slow_query_log = ON"):
        server.sql(f"SET GLOBAL {setting}")
    session, chance = server.session(), random.Random(1)
    session.run("SET long_query_time = 0")
    for number in range(60):
        ids = ", ".join(map(str, chance.sample(range(1000), chance.randint(1, 9))))
        session.run(f"SELECT *\n  FROM orders WHERE id IN ({ids}) /* controller:cart */")
        session.run("SELECT COUNT(*) FROM customers WHERE name > %s", [f"O'Hara;\n{number}"])
        if number % 20 == 0:
            session.run("SELECT SLEEP(0.01)")
            server.sql("FLUSH LOCAL SLOW LOGS")
    # A call is logged after it is answered, and before the next is read.
    session.run("SET long_query_time = 10")
    session.run("DO 0")
    server.sql("SET GLOBAL slow_query_log = OFF")
    (copy := tmp_path / "slow.log").write_bytes(log.read_bytes())
    log.unlink()
    assert assert_agrees_with_pt_query_digest(copy) >= 123
    assert figures(workload_of(copy), "tag")["controller=cart"][0] == 60


@pytest.mark.parametrize("path", FOREIGN, ids=lambda path: path.name)
def test_other_projects_odd_logs_are_read_whole(path):
    text = path.read_text()
    calls = calls_in(text)
    assert [call[2] for call in calls] == list(map(float, re.findall(r"# Query_time: (\S+)", text)))
    assert not any(re.search("timestamp=\\d|started with|User@Host", origin.text) for origin, *_ in calls)
