"""SHOW output as real servers and the real client print it, and as it arrives in a ticket."""

import gzip
import json
import random
import re
import subprocess
import textwrap
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.advice.engine import Advisors
from mysqltop.cli.main import main
from mysqltop.errors import UnreadableError
from mysqltop.sandbox import wait_for
from mysqltop.sandbox.replication import channel_status
from mysqltop.store import pasted_output, text_file
from mysqltop.store.client_output import results
from mysqltop.store.open import open_past
from tests.store.recorded import block_an_order
from tests.store.test_pt_stalk import SAMPLE as STALK
from tests.support.innodb_samples import everything, sample, status_of

SUMMARY = Path(__file__).parent / "samples" / "pt-mysql-summary-8.4"
FORMS = {"table": "-t", "vertical": "-E", "batch": "-B"}
NOTE = "a | b\nc"


def client(server, *arguments, program="mysql"):
    command = [program, f"--defaults-file={server.client_file()}", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def last(*paths):
    past = open_past(paths, Advisors())
    return past.window_at(past.servers[0], past.span[1]).now


def snapshot(capsys, *paths):
    assert main(["snapshot", "--format", "json", "--from", *map(str, paths)]) == 0
    return json.loads(capsys.readouterr().out)["servers"][0]


def by_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.split("\n"))


def mailed(width):
    options = {"break_long_words": False, "break_on_hyphens": False, "expand_tabs": False}
    return by_line(lambda line: "\n".join(textwrap.wrap(line, width, replace_whitespace=False, **options)))


def folded(width):
    return by_line(lambda line: "\n".join(line[at : at + width] for at in range(0, len(line), width)))


HARMLESS = {
    "quoted": by_line(lambda line: f"> {line}"),
    "indented": by_line(lambda line: f"    {line}"),
    "syslog": by_line(lambda line: f"Dec 25 09:11:02 db1 check[812]: {line}"),
    "trimmed": by_line(str.rstrip),
    "in a ticket": lambda text: f"Hi all,\n\nit hangs:\n```\n{text}```\n\nThanks, see you",
    "from Windows": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gzipped": lambda text: gzip.compress(text.encode()),
}
HARMFUL = {
    "mailed": mailed(72),
    "folded": folded(80),
    "tabs expanded": by_line(str.expandtabs),
    "unindented": by_line(str.strip),
}


def gist(now):
    """What was read, but for where a statement has a line break and where a blank."""
    sessions = [(s.id, s.user, s.state, s.seconds, (s.statement or "").split()) for s in now.sessions.all]
    counters = [now.frame.status(name) for name in ("Aborted_clients", "Questions", "Uptime")]
    settings = [now.frame.variable(name) for name in ("autocommit", "sql_mode", "version", "wait_timeout")]
    channels = [
        (each.source, each.applier, repr(each.errors).replace(" ", "")) for each in now.replication.channels
    ]
    return sessions, counters, settings, channels


def check_changes(text, paste):
    clean = gist(last(paste(text)))
    for name, change in HARMLESS.items():
        assert gist(last(paste(change(text)))) == clean, name
    for name, change in HARMFUL.items():
        try:
            assert gist(last(paste(change(text)))) == clean, name
        except UnreadableError as error:
            assert "wrapped" in str(error), name


@pytest.mark.versions("5.7", "8.4", "mariadb")
def test_every_form_tells_of_a_lock_wait(server, paste, capsys):
    culprit, victims = block_an_order(server, NOTE)
    waited = "SELECT MIN(time) >= 3 FROM information_schema.processlist WHERE user = 'app'"
    wait_for(lambda: server.value(waited), every=0.5)
    statements = "SHOW FULL PROCESSLIST; SHOW GLOBAL STATUS; SHOW GLOBAL VARIABLES; SHOW ENGINE INNODB STATUS"
    variables = dict(server.sql("SHOW GLOBAL VARIABLES"))
    for form in FORMS.values():
        text = client(server, form, "-e", statements)
        now = last(paste(text))
        assert (
            now.sessions.by_id[victims[0].id].statement
            == f"UPDATE orders SET note = '{NOTE} too' WHERE id = 7"
        )
        assert not [each for each in now.sessions.all if "PROCESSLIST" in (each.statement or "")]
        assert {wait.root for wait in now.locks.waits} == {culprit.id}
        assert now.frame.status("Innodb_row_lock_current_waits") == 3
        read = now.frame.latest["variables"].pairs
        assert read.keys() == variables.keys()
        assert all(read[name] == variables[name] for name in ("sql_mode", "ft_boolean_syntax", "version"))
        if server.version == "8.4":
            check_changes(text, paste)

    alone = snapshot(capsys, paste(client(server, "-e", "SHOW PROCESSLIST")))
    assert "SHOW ENGINE INNODB STATUS" in alone["unavailable"]["lock_waits.row"]


@pytest.mark.versions("8.4", "mariadb")
def test_a_broken_replica_in_every_form(sandbox, version, paste, capsys):
    source, replica = sandbox.start_pair(version)
    for server in (replica, source):
        server.sql("INSERT INTO numbers VALUES (4711)")
    wait_for(lambda: channel_status(replica)["last_sql_errno"])
    for form in FORMS.values():
        text = client(replica, form, "-e", "SHOW REPLICA STATUS")
        (finding,) = snapshot(capsys, paste(text))["findings"]
        assert (finding["id"], "1062" in finding["title"]) == ("replication-error", True)
        check_changes(text, paste)


def test_variables_alone_are_enough_for_checks_and_some_alone_raise_nothing_false(mysql84, paste, capsys):
    def findings(*arguments):
        return {each["id"] for each in snapshot(capsys, paste(client(mysql84, *arguments)))["findings"]}

    mysql84.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 0")
    whole = findings("-e", "SHOW VARIABLES")
    assert "commit-not-durable" in whole
    assert findings("-N", "-e", "SHOW VARIABLES") == whole
    some = findings("-t", "-e", "SHOW VARIABLES LIKE 'innodb%'; SHOW VARIABLES LIKE '%read_only'")
    assert {"commit-not-durable"} <= some <= whole


@pytest.mark.parametrize("relative", [[], ["--relative"]])
def test_several_statuses_give_rates_by_their_uptime(mysql84, paste, relative):
    text = client(mysql84, "extended-status", "-i1", "-c2", *relative, program="mysqladmin")
    first, second = (tick.readings[0] for tick in open_past(paste(text)).ticks())
    seconds = int(second.pairs["Uptime"]) - int(first.pairs["Uptime"])
    assert second.clock - first.clock == pytest.approx(seconds)
    assert 0 < last(paste(text)).server.queries_per_second <= 3


def status(**counters):
    return "Variable_name\tValue\n" + "".join(f"{name}\t{value}\n" for name, value in counters.items())


def test_a_remark_after_a_row_costs_nothing():
    text = "+--+--+\n| Id | Info |\n+--+--+\n| 1 | a |  <-- this one\n| 2 | b | !\n+--+--+\n"
    assert list(results(text)) == [(0, [{"id": "1", "info": "a"}, {"id": "2", "info": "b"}])]


def test_files_of_one_server_make_one_moment(paste):
    now = last(
        paste(status(Questions=10, Uptime=100), "before"),
        paste(status(max_connections=9), "variables"),
        paste(status(Questions=610, Uptime=105), "after"),
    )
    assert (now.server.queries_per_second, now.server.max_connections) == (120, 9)


@pytest.mark.parametrize(
    "uptimes", [({}, {}), ({"Uptime": 9}, {"Uptime": 9}), ({"Uptime": 9}, {"Uptime": 2})]
)
def test_no_rate_is_made_up(paste, uptimes):
    text = status(Questions=10, **uptimes[0]) + status(Questions=99, **uptimes[1])
    assert last(paste(text)).server.queries_per_second is None


def test_a_pt_mysql_summary_directory_is_read_whole(capsys):
    server = snapshot(capsys, SUMMARY)
    assert (server["name"].split(":")[0], server["version"]) == ("db1", "8.4.2")
    assert server["server"]["queries_per_second"] > 0
    assert (server["findings"][0]["id"], server["findings"][0]["sessions"]) == ("row-lock-wait", [14])


def test_pt_stalk_s_statuses_keep_their_distance_without_its_other_files(tmp_path, paste):
    files = [paste(path.read_bytes(), path.name) for path in sorted(STALK.glob("*-innodbstatus?"))]
    printed = [status_of(path.read_text()).time for path in files]
    for paths in (files, tmp_path):
        first, second = open_past(paths).span
        assert second - first == printed[1] - printed[0] > 1


@pytest.mark.parametrize("path", [STALK, *STALK.glob("*-processlist")])
def test_the_collector_is_no_workload(path, capsys):
    assert main(["report", str(path), "--format", "json"]) == 0
    report = capsys.readouterr().out
    assert "UPDATE orders" in report
    assert "PROCESSLIST" not in report


def gained_blanks(text):
    chance = random.Random(1)
    return by_line(
        lambda line: " " * chance.randrange(3) + re.sub(" ", lambda _: " " * chance.randint(1, 2), line)
    )(text)


WRAPPINGS = {
    **{f"mailed at {width}": mailed(width) for width in (72, 76, 80, 100, 120)},
    **{f"folded at {width}": folded(width) for width in (80, 100, 132)},
    "mailed and quoted": lambda text: HARMLESS["quoted"](mailed(78)(text)),
    "quoted and mailed": lambda text: mailed(76)(HARMLESS["quoted"](text)),
    "gained blanks": gained_blanks,
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("name", ["5.7", "8.0", "8.4", "9.6", "mariadb", "5.7-stuck-write", "8.4-stuck-read"])
def test_wrapped_innodb_status_reads_like_the_clean_one(name, wrapping):
    def words(text):
        return repr(everything(status_of(text))).replace("\\n", " ").split()

    assert words(WRAPPINGS[wrapping](sample(name))) == words(sample(name))


def test_a_line_that_cannot_be_joined_again_is_named(paste):
    text = mailed(80)(sample("8.4")).replace("lock_mode X", "lock_mode\n[...]")
    with pytest.raises(UnreadableError, match=r"pasted\.txt: .*wrapped at about \d+ columns.*RECORD LOCKS"):
        open_past(paste(text))


@pytest.mark.parametrize("filling", ["x", "x\n"], ids=["one line", "many lines"])
@pytest.mark.parametrize(
    "around",
    ["{}", sample("8.4").replace("{", "").replace("}", "").replace("WHERE id = 7", "{}", 1)],
    ids=["alone", "in a status"],
)
@pytest.mark.slow
def test_far_too_much_is_refused_in_bounded_memory(paste, around, filling):
    path = paste(around.format(filling * (36_000_000 // len(filling))))
    tracemalloc.start()
    try:
        with pytest.raises(UnreadableError, match=r"neither|at most 8 MiB"):
            open_past(path)
        assert tracemalloc.get_traced_memory()[1] < 35_000_000
    finally:
        tracemalloc.stop()


def test_a_long_file_is_read_in_pieces_and_loses_nothing(paste, monkeypatch):
    texts = [re.sub(r"\d\d(?= \w+ INNODB MON)", f"{second:02}", sample("8.4")) for second in range(20)]
    path = paste(
        "".join(text + status(Questions=at, Uptime=at) for at, text in enumerate(texts)).replace("\n", "\r\n")
    )
    whole = list(open_past(path).ticks())
    monkeypatch.setattr(text_file, "BLOCK", 4099)
    monkeypatch.setattr(pasted_output, "MAX_RESULT", 80_000)
    assert len(whole) == 20
    assert list(open_past(path).ticks()) == whole


CELLS = st.text("ab|'\\\n\t é", max_size=12).map(lambda text: f"DO {text};")


@given(st.lists(CELLS, min_size=1, max_size=4))
def test_any_statement_is_read_back_from_every_form(statements):
    names = ["Id", "User", "Host", "db", "Command", "Time", "State", "Info"]
    rows = [[str(id), "app", "h", "NULL", "Query", "7", "", text] for id, text in enumerate(statements, 1)]
    border = "+" + "----+" * len(names) + "\n"
    escapes = str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t"})
    forms = (
        border.join(
            ["", *("".join(f"| {' | '.join(row)} |\n" for row in part) for part in ([names], rows)), ""]
        ),
        "".join(
            f"{'*' * 27} {row[0]}. row {'*' * 27}\n"
            + "".join(f"{n:>7}: {v}\n" for n, v in zip(names, row, strict=True))
            for row in rows
        ),
        "".join("\t".join(cell.translate(escapes) for cell in row) + "\n" for row in (names, *rows)),
    )
    for text in forms:
        ((_, read),) = results(text + "4 rows in set\n")
        assert [row["info"] for row in read] == statements
