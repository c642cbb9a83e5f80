"""The YAML check format and its condition language."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.advice.loader import admit
from mysqltop.advice.rules.expression import Compiler
from mysqltop.advice.rules.reader import read_checks
from mysqltop.advice.rules.scope import Scope
from mysqltop.advice.rules.values import RuleError
from mysqltop.advice.rules.versions import compile_versions
from mysqltop.api import Unavailable
from mysqltop.api.testing import history
from mysqltop.model.replication import Channel, Replication

CHANNELS = tuple(
    Channel(name=n, source="", receiver="running", applier="running", lag=lag)
    for n, lag in (("a", 5), ("b", None))
)
WINDOW = history(
    variables={
        "log_bin": "ON",
        "read_only": "OFF",
        "sort_buffer_size": 16 << 20,
        "tls_version": "TLSv1.2, TLSv1.3",
        "slave_exec_mode": "STRICT",
        "long_query_time": "0.500000",
        "init_connect": "x'; DROP `t` \\",
        "validate_password.length": 8,
    },
    status={"Threads_running": 40, "wsrep_ready": "ON"},
    rates={"Slow_queries": 2, "lock_deadlocks": 0.1},
    metrics={"lock_deadlocks": 0},
    sections={"replication": Replication(channels=CHANNELS)},
)


def value(text, window=WINDOW):
    return Compiler().compile(text)(Scope(window, {}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("log_bin and not read_only", True),
        ("log_bin == 1 and read_only == OFF and read_only == false", True),
        ("replica_exec_mode == 'strict'", True),
        ("sort_buffer_size / 8M + -1", 1),
        ("50% * 1.5K", 768),
        ("0 < long_query_time < 1", True),
        ("'TLSv1' in tls_version", False),
        ("'tlsv1.3' in tls_version and contains(tls_version, 'V1.')", True),
        ("slave_exec_mode not in ['STRICT', OFF]", False),
        ("'8M' if Threads_running > 8 else 2", "8M"),
        ("variable('validate_password.length') + 1", 9),
        ("status(wsrep_ready)", "ON"),
        ("rate(Slow_queries)", 2),
        ("delta(Slow_queries, 60)", 120),
        ("delta(metric(lock_deadlocks))", 30),
        ("held(Threads_running > 8, 60)", True),
        ("held(Slow_queries > 590, 60)", False),
        ("lately(Slow_queries < 500, 60)", True),
        ("lately(Slow_queries < 400, 60)", False),
        ("server.version", "8.4.2"),
        ("version('mariadb, mysql >= 8')", True),
        ("count(replication.channels)", 2),
        ("any(c.lag > 1 for c in replication.channels)", True),
        ("all(c.lag > 9 for c in replication.channels)", False),
        ("round_up(max(1, 130, abs(-2)), 64)", 192),
        # What is unknown stays unknown, unless something else decides.
        ("all(c.lag > 1 for c in replication.channels)", None),
        ("absent != 1", None),
        ("not absent", None),
        ("'a' not in absent", None),
        ("absent and log_bin", None),
        ("absent and read_only", False),
        ("absent or log_bin", True),
        ("1 if absent else 2", None),
        ("1 / 0 > 0", None),
        ("tls_version * 2", None),
        ("1e308 * 10", None),
        ("host.cpus", None),
        ("rate(Absent)", None),
        ("known(absent)", False),
        ("either(absent, 0, 1)", 0),
    ],
)
def test_expressions(text, expected):
    assert value(text) == expected


def test_rates_wait_for_enough_history():
    young = history(rates={"Slow_queries": 2}, seconds=20)
    assert [
        value(text, young) for text in ("rate(Slow_queries)", "rate(Slow_queries, 10)", "held(1, 60)")
    ] == [None, 2, None]


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').system('true')",
        "open('/etc/passwd')",
        "server.__class__",
        "server.version.upper",
        "server.version.upper()",
        "replication.channel",
        "frame.latest",
        "any(c.__dict__ for c in replication.channels)",
        "().__class__",
        "(lambda: 1)()",
        "9 ** 9 ** 9",
        "1 << 99999999999",
        "[1] * 9",
        "f'{log_bin}'",
        "(x := 1)",
        "tls_version[0]",
        "[c for c in replication.channels]",
        "any(any(1 for a in sessions.all) for b in sessions.all)",
        "held(held(1, 9), 9)",
        "any(lately(1, 9) for b in sessions.all)",
        "max(*tls_version)",
        "rate(sort_buffer_size)",
        "binlog_format == ROW",
        "log_bin = 1",
        "",
        "\0",
        "(" * 900 + "1" + ")" * 900,
        "-" * 1900 + "1",
        "1+" * 900 + "1",
        "1 or " * 900 + "1",
    ],
    ids=lambda text: ascii(text[:40]),
)
def test_everything_else_is_refused(text):
    with pytest.raises(RuleError):
        value(text)


_WORDS = (
    "log_bin absent Slow_queries server . version host ( ) [ ] , + - * / == < in not and or if else for"
    " 0 1e308 9G 'a' rate held any either min round_up count"
)


@given(st.lists(st.sampled_from(_WORDS.split()), max_size=9).map(" ".join) | st.text(max_size=20))
@pytest.mark.slow
def test_any_text_is_refused_or_gives_plain_data(text):
    with suppress(RuleError):
        assert isinstance(value(text), str | int | float | None)


@pytest.mark.parametrize(
    ("versions", "applies"),
    [
        ("mysql", ["5.7.20", "8.0.33", "8.4.2"]),
        ("MySQL 8.0", ["8.0.33"]),
        ("mysql <= 8.0", ["5.7.20", "8.0.33"]),
        ("mysql >= 8.0.34 < 9, mariadb > 10.6", ["8.4.2", "10.11.2-MariaDB"]),
    ],
)
def test_versions(versions, applies):
    servers = {
        v: history(version=v, seconds=0).now.server for v in ("5.7.20", "8.0.33", "8.4.2", "10.11.2-MariaDB")
    }
    assert [v for v, server in servers.items() if compile_versions(versions)(server)] == applies


def run(text):
    advisors = admit(read_checks(text, "my.yaml"))
    return advisors.diagnose(WINDOW.now.name, {WINDOW.now.name: WINDOW}), list(map(str, advisors.problems))


def test_a_finding_shows_what_was_looked_at_and_writes_its_own_statement():
    [finding], problems = run("""
        id: a
        thresholds: {limit: 8M}
        let: {excess: sort_buffer_size - limit}
        when: excess > 0 and rate(Slow_queries) > 1 and either(absent, replica_exec_mode) == 'STRICT'
        severity: critical if excess > 1G else info
        title: "{{{excess:size}}} too much, {absent}, {replica_exec_mode:name}"
        why: It matters.
        fix:
          - {text: Now., set: {sort_buffer_size: 2M, replica_exec_mode: IDEMPOTENT, absent: 1, log_bin: ON}}
          - {text: Later., set: {sort_buffer_size: "{excess}"}, restart: yes}
          - {text: Never., set: {absent: 1}}
          - {text: Never., sql: "DO {absent}"}
          - {text: Never., if: absent > 0}
          - In words.
    """)
    assert (problems, finding.severity, finding.title) == ([], "info", "{8M} too much, ?, slave_exec_mode")
    assert finding.evidence == (
        "sort_buffer_size = 16M",
        "Slow_queries grew by 600 in 5m00s (2/s)",
        "slave_exec_mode = STRICT",
        "It matters.",
    )
    now, later, words = finding.fix
    assert now.sql == "SET GLOBAL sort_buffer_size = 2097152, GLOBAL slave_exec_mode = 'IDEMPOTENT'"
    assert now.undo == "SET GLOBAL slave_exec_mode = 'STRICT', GLOBAL sort_buffer_size = 16777216"
    assert (later.text, later.sql) == ("Later. Put sort_buffer_size=8M in the option file and restart.", None)
    assert (now.restart, later.restart, words.text) == (False, True, "In words.")


def test_a_check_as_people_type_it():
    [finding], _ = run("id:\N{NO-BREAK SPACE}a\nwhen: log_bin\ntitle: x\nseverity: Critical")
    assert finding.severity == "critical"


def test_a_list_that_could_not_be_read_is_not_empty():
    unread = Replication(unavailable={"channels": Unavailable("denied")})
    assert value("count(replication.channels)", history(sections={"replication": unread})) is None


def test_values_in_sql_are_quoted():
    fix = "{text: x, sql: 'SELECT {init_connect} AS {init_connect:identifier}, {long_query_time};'}"
    [finding], _ = run(f"{{id: a, when: 1, title: x, fix: {fix}}}")
    assert finding.fix[0].sql == "SELECT 'x''; DROP `t` \\\\' AS `x'; DROP ``t`` \\`, 0.5"


def test_names_built_on_names_stay_cheap():
    names = "\n".join(f"  n{i + 1}: n{i} * n{i} + n{i}" for i in range(15))
    assert run(f"id: a\nwhen: not known(n15)\ntitle: x\nlet:\n  n0: 9G\n{names}")[0]
    names = "\n".join(f"  n{i + 1}: n{i} + 1" for i in range(2000))
    assert "nest" in run(f"id: a\nwhen: n2000\ntitle: x\nlet:\n  n0: 1\n{names}")[1][0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("severty: info", "has no key named severty; did you mean severity?"),
        ("severity: fatal", "severity must be"),
        ("versions: 8.0", "cannot read the versions"),
        ("versions: mysql ~ 8", "cannot read the versions"),
        ("thresholds: {a: many}", "must be a number"),
        ("thresholds: [1]", "must be a mapping"),
        ("let: {Big: 1}", "cannot be a name"),
        ("let: {a: redo.capacity}", "did you mean redo_capacity?"),
        ("let: {a: 'held(1, 9)', b: 'held(a, 9)'}", "cannot be used inside"),
        ("why: {log_bin}", "put quotes around"),
        ("why: [a, [b]]", "must be text"),
        ("why: !!python/object/apply:os.system [true]", "tags are not supported"),
        ("why: *anchor", "aliases"),
        ("title: again", "title is already set on line 3"),
        ("fix: {sql: DO 1}", "needs `text`"),
        ("fix: {text: 'a { b'}", "must be doubled"),
        ("fix: {text: '{1:hex}'}", "no format named hex"),
        ("fix: {text: a, sql: DO 1; DO 2}", "one statement"),
        ("fix: {text: a, sql: \"DO '{init_connect}'\"}", "do not put quotes"),
        ("fix: {text: a, sql: 'DO /* {init_connect} */ 1'}", "without comments"),
        ("fix: {text: a, sql: DO 1, set: {a: 1}}", "one or the other"),
    ],
)
def test_a_mistake_is_reported_at_its_line_and_costs_only_its_check(line, message):
    findings, [problem] = run(
        f"- id: bad\n  when: 1\n  title: x\n  {line}\n- {{id: good, when: 1, title: x}}\n"
    )
    assert [finding.id for finding in findings] == ["good"]
    assert problem.startswith("my.yaml:4: ")
    assert message in problem


@pytest.mark.parametrize(
    "text", ["a: b: c", "[" * 100_000, "\x01", "just words", "- id: a", "kind: [", "? [a]\n: b"]
)
def test_a_file_that_holds_no_checks_gets_one_line(text):
    findings, [problem] = run(text)
    assert not findings
    assert problem.startswith("my.yaml")


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "[]"])
def test_an_empty_file_is_no_mistake(text):
    assert run(text) == ((), [])
