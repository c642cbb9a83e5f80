import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.sources.replication import heartbeat_source
from mysqltop.sources.replication_errors import redact_error

WORKER = (
    "Worker 1 failed executing transaction '3e11fa47-71ca-11e1-9e33-c80aa9429562:7' "
    "at source log binlog.000001, end_log_pos 1042; "
)
ROW = "Could not execute Write_rows event on table shop.people; "
TAIL = "Error_code: 1062; handler error HA_ERR_FOUND_DUPP_KEY; the event's source log b.01, end_log_pos 9"
MESSAGES = [
    WORKER + ROW + "Duplicate entry '{0}' for key 'people.PRIMARY', " + TAIL,
    ROW + "Duplicate entry '{0}",
    ROW + "Incorrect string value: '{0}' for column 'a' at row 1, Error_code: 1366",
    WORKER + "Error 'Duplicate entry '{0}' for key 'a'' on query. Query: 'INSERT {0}'",
    "Error 'Operation CREATE USER failed for '{0}'' on query. Default database: ''. Query: '{0}'",
    "Error executing row event: '{0}'",
    "Query caused different errors on master and slave. Error on master: message (format)='{0}'",
]
pieces = st.sampled_from(
    ["'", '"', "; ", "\n", "' for key 'k', ", "hunter2", "4111111111111111", ROW, WORKER, TAIL]
)


@given(st.sampled_from(MESSAGES), st.lists(pieces, max_size=5))
def test_no_value_survives(message, value):
    redacted = redact_error(message.format("hunter2" + "".join(value) + "hunter2"))
    assert "hunter2" not in redacted and "41111" not in redacted


def test_the_worker_gtid_table_and_key_survive():
    expected = WORKER + ROW + "Duplicate entry ? for key 'people.PRIMARY', " + TAIL
    assert redact_error(MESSAGES[0].format("x")) == expected
    assert redact_error("") == ""


@pytest.mark.parametrize(
    "cause", ["Access denied", "Can't connect", "requires secure connection", "purged", "more GTIDs than"]
)
def test_why_a_receiver_fails_survives(cause):
    message = (
        f"Error connecting to source 'repl@db0:3306'. This was attempt 1/10. Message: {cause} 'repl'@'db1'"
    )
    assert cause in redact_error(message)


@pytest.mark.parametrize(
    ("table", "quoted"),
    [
        ("percona.heartbeat", "`percona`.`heartbeat`"),
        ("`a.b`.`c``d`", "`a.b`.`c``d`"),
        ("a.b` --", "`a`.`b`` --`"),
    ],
)
def test_a_heartbeat_table_is_only_ever_a_name(table, quoted):
    assert f" FROM {quoted} ORDER" in heartbeat_source(table).queries[0].sql
