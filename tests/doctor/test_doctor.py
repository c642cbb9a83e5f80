import re
from pathlib import Path

import pymysql
import pytest

from mysqltop.advice.loader import load_advisors
from mysqltop.cli.main import main
from mysqltop.doctor.examine import XA_RECOVER_DENIED
from mysqltop.doctor.grants import PRIVILEGES
from mysqltop.error_numbers import DENIED
from mysqltop.model.topics import builtin_sources
from mysqltop.sources.schema import ON_REQUEST
from tests.connect.helpers import write

MANUAL = Path(__file__).parents[2] / "docs/grants.md"


@pytest.fixture
def doctor(capsys):
    def run(*words, status=0):
        assert main(["doctor", "--no-defaults", "--interval=0.1", *map(str, words)]) == status
        return capsys.readouterr().out

    return run


def statements(text):
    lines = (line.strip() for line in text.splitlines())
    return [line[:-1] for line in lines if re.fullmatch(r"[A-Z]{2,} .*;", line)]


def grants(text):
    return [statement for statement in statements(text) if statement.startswith("GRANT")]


def all_sources():
    return (*builtin_sources(), *load_advisors(user=False).sources, *ON_REQUEST)


def denied(server, user, queries):
    """Those that the account may not send. Others fail too, being meant for another version."""
    session, found = server.session(user, db=None), []
    for query in queries:
        try:
            session.run(re.sub(r"\{\w+\}", "1", query.sql))
        except pymysql.Error as error:
            if error.args[0] in (*DENIED, XA_RECOVER_DENIED):
                found.append(query)
    return found


def test_every_grant_that_a_source_declares_is_explained():
    declared = {grant for source in all_sources() for query in source.queries for grant in query.grants}
    assert declared <= {privilege.grant for privilege in PRIVILEGES}
    assert [privilege.grant for privilege in PRIVILEGES if privilege.grant not in MANUAL.read_text()] == []


@pytest.mark.parametrize("tailored", [False, True])
def test_the_printed_grants_are_enough(server, doctor, tailored):
    url = server.create_user("mysqltop")
    for grant in grants(doctor("--sql", *[url] * tailored)):
        server.sql(grant)
    optional = {privilege.grant for privilege in PRIVILEGES if privilege.optional}
    queries = [
        query for source in all_sources() if source.name != "open_accounts" for query in source.queries
    ]
    assert [
        query.sql for query in denied(server, "mysqltop", queries) if not optional & {*query.grants}
    ] == []
    if tailored:
        assert grants(doctor(url)) == []
        with pytest.raises(pymysql.Error, match="denied"):
            server.session("mysqltop", db=None).run("SELECT * FROM shop.orders")


def test_the_manual_gives_the_printed_grants(doctor):
    assert [grant for grant in grants(doctor("--sql")) if grant not in MANUAL.read_text()] == []


def test_following_the_advice_mends_all_that_a_statement_can(server, doctor):
    server.sql("CREATE USER %s@'%%' IDENTIFIED BY %s", ["o'dd", server.password])
    url = server.url_for("o'dd")
    advice = doctor(url)
    assert "GRANT PROCESS ON *.* TO 'o''dd'@'%'" in grants(advice)
    assert len(grants(advice)) == (3 if server.version == "5.7" else 4)
    # Some settings can be seen to be off only once the grants are there.
    for _ in range(2):
        for statement in statements(advice):
            server.sql(statement)
        advice = doctor(url)
    assert statements(advice) == []
    if server.version == "mariadb":
        assert "set performance_schema=ON and restart" in advice
    elif server.version != "5.7":
        assert "Everything can be seen." in advice


def test_following_the_advice_that_needs_a_restart(sandbox, doctor):
    server = sandbox.start(
        "mariadb", {"performance_schema": "ON", "performance_schema_instrument": "memory/%=ON"}
    )
    for statement in statements(doctor(server.url)):
        server.sql(statement)
    problems = re.findall("  - (.*)", doctor(server.url))
    assert problems == ["this version of MariaDB does not report semaphore waits"]


@pytest.mark.versions("5.7", "8.4", "mariadb")
def test_nothing_is_sent_that_is_not_listed(server, doctor):
    # A server blanks the ! of a comment that is meant for a later version.
    listed = [re.escape(statement).replace("!", ".") for statement in statements(doctor("--sql"))]
    patterns = [re.sub(r"\\\{\w+\\\}", ".*", statement) for statement in listed]
    holder = server.session()
    holder.run("BEGIN")
    holder.run("UPDATE orders SET note = 'a' WHERE id = 1")
    server.session().start("UPDATE orders SET note = 'b' WHERE id = 1")
    url = server.create_user("watched", "ALL ON *.*")
    server.sql("SET GLOBAL log_output = 'TABLE', general_log = 1")
    doctor(url)
    server.sql("SET GLOBAL general_log = 0")
    logged = (
        "SELECT CAST(argument AS CHAR) FROM mysql.general_log "
        "WHERE command_type = 'Query' AND user_host LIKE 'watched%'"
    )
    sent = {statement for (statement,) in server.sql(logged)}
    server.sql("TRUNCATE mysql.general_log")
    assert len(sent) > 10
    assert [each for each in sent if not any(re.fullmatch(pattern, each) for pattern in patterns)] == []


def test_a_heartbeat_table_needs_its_own_grant(doctor):
    listing = doctor("--sql", "--heartbeat-table=percona.beat")
    assert "GRANT SELECT ON `percona`.`beat` TO 'mysqltop'@'%'" in grants(listing)


def test_a_plugins_source_is_listed_with_its_grant(doctor, tmp_path):
    plugin = '''
from mysqltop.api import Query, Source, advisor

QUEUE = Source("queue", (Query("SELECT COUNT(*) FROM app.queue", grants=("SELECT ON app.queue",)),))

@advisor("long-queue", sources=(QUEUE,))
def long_queue(case):
    """The queue is long."""
    yield from ()
'''
    write(tmp_path / "queue.py", plugin)
    listing = statements(doctor("--sql", "--plugins", tmp_path))
    assert {"SELECT COUNT(*) FROM app.queue", "GRANT SELECT ON app.queue TO 'mysqltop'@'%'"} <= {*listing}


def test_a_server_that_is_down_costs_only_its_own_report(mysql84, sandbox, capsys):
    down = f"127.0.0.1:{sandbox.port()}"
    assert main(["doctor", "--no-defaults", "--interval=0.1", down, mysql84.url]) == 3
    output, message = capsys.readouterr()
    assert output.startswith(f"{mysql84.name}: MySQL 8.4")
    assert f"mysqltop: cannot connect to {down}: Connection refused\n" in message


def test_an_account_with_one_connection_is_examined_too(mysql84, doctor):
    url = mysql84.create_user("narrow")
    mysql84.sql("ALTER USER 'narrow'@'%' WITH MAX_USER_CONNECTIONS 1")
    assert "GRANT XA_RECOVER_ADMIN ON *.* TO 'narrow'@'%'" in grants(doctor(url))
