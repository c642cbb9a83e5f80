import random

import pytest

from mysqltop.readings import Failure, Reading
from mysqltop.sandbox import wait_for
from mysqltop.sandbox.replication import replicate
from mysqltop.sources.schema import ON_REQUEST
from mysqltop.sources.source import Source
from mysqltop.store.scrub import remove_passwords
from tests.advice.looking import look
from tests.support.watching import watch

SESSIONS = Source("sessions", (), safe_columns=frozenset({"id"}), statement_columns=frozenset({"info"}))


def test_only_the_row_with_a_password_is_rebuilt():
    rows = [(1, "SELECT 1"), (2, "SET PASSWORD = 'Zq9'"), (3, None)]
    cleaned = remove_passwords(Reading("sessions", 0, 0, ("id", "info"), rows), SESSIONS)
    assert cleaned.rows[1] == (2, "SET PASSWORD = <secret>")
    assert cleaned.rows[0] is rows[0]


def test_a_clean_reading_is_the_same_object():
    reading = Reading("sessions", 0, 0, ("id", "info"), [(1, "SELECT password FROM users")])
    assert remove_passwords(reading, SESSIONS) is reading


def test_a_column_that_nobody_declared_is_cleaned():
    reading = Reading("sessions", 0, 0, ("other",), [("SET PASSWORD = 'Zq9'",)])
    assert "Zq9" not in repr(remove_passwords(reading, SESSIONS))


def test_secret_variables_go_and_settings_about_passwords_stay():
    kept = [("disconnect_on_expired_password", "ON"), ("password_history", "3"), ("port", "3306")]
    secret = [("report_password", "Zq9"), ("wsrep_sst_auth", "sst:Zq9"), ("init_connect", "SET @pwd='Zq9'")]
    source = Source("variables", (), safe_columns=frozenset({"variable_name", "value"}))
    cleaned = remove_passwords(Reading("variables", 0, 0, ("variable_name", "value"), kept + secret), source)
    assert cleaned.rows[:3] == kept
    assert "Zq9" not in repr(cleaned)


def test_a_failure_is_cleaned():
    reading = Reading("sessions", 0, 0, failure=Failure("near 'IDENTIFIED BY 'Zq9'' at line 1"))
    assert "Zq9" not in repr(remove_passwords(reading, SESSIONS))


@pytest.mark.parametrize("column", ["password", "source_password", "api_token"])
def test_a_column_of_bare_passwords_is_blanked(column):
    reading = Reading("sessions", 0, 0, ("id", column), [(1, "Zq9"), (2, ""), (3, None)])
    assert remove_passwords(reading, SESSIONS).rows == [(1, "<secret>"), (2, ""), (3, None)]


async def test_the_password_that_a_replica_reports_to_its_source_is_removed(sandbox):
    source = sandbox.start("5.7", {"show_slave_auth_info": "ON"}, replication=True)
    reports = {"report_host": "127.0.0.1", "report_user": "repl", "report_password": "Zq9"}
    replicate(sandbox.start("5.7", reports, replication=True), source)
    wait_for(lambda: "Zq9" in repr(source.sql("SHOW SLAVE HOSTS")))
    async with watch(source) as watching:
        [replica] = await watching.until(lambda now: now.frame.records("replica_hosts"))
    assert replica["password"] == "<secret>"


async def test_only_innodbs_table_options_are_read_since_other_engines_keep_logins_there(mariadb):
    session = mariadb.session()
    session.run("SET sql_mode = 'IGNORE_BAD_TABLE_OPTIONS'")
    session.run("CREATE TABLE remote (a INT) ENGINE = Aria REMOTE_PASSWORD = 'Zq9'")
    assert "Zq9" in repr(mariadb.sql("SELECT create_options FROM information_schema.tables"))
    tables = (await look(mariadb, ON_REQUEST)).records("schema_tables")
    assert "remote" in [table["name"] for table in tables]
    assert "Zq9" not in repr(tables)


@pytest.mark.parametrize("name", ["sessions", "variables"])
def test_trusting_the_last_clean_reading_changes_no_result(name):
    names = ["port", "report_password", "init_connect"]
    texts = [None, "ON", "Zq9", "SELECT 1", "SET PASSWORD = 'Zq9'", "CREATE USER a IDENTIFIED BY 'Zq9' LOCK"]
    source = Source(name, (), safe_columns=frozenset({"name", "value"} if name == "variables" else {"name"}))
    chance, last = random.Random(0), None
    for _ in range(300):
        rows = [(chance.choice(names), chance.choice(texts)) for _ in range(chance.randrange(5))]
        reading = Reading(name, 0, 0, ("name", "value"), rows)
        last = remove_passwords(reading, source, last)
        assert last == remove_passwords(reading, source)
