import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.model.innodb_status import StatusText
from mysqltop.model.window import Window
from mysqltop.readings import Tick
from mysqltop.sandbox import VERSIONS
from mysqltop.store.saved_status import status_reading
from tests.support.innodb_samples import everything, foreign_samples, sample, status_of

DELETE = "DELETE FROM orders WHERE id = 7"
UPDATE = "UPDATE orders SET state = 'paid' WHERE id = 7"
FORGERIES = [
    "\n---\nLOG\n---\nLog sequence number 5\nLast checkpoint at 1\n",
    "\n--------\nFILE I/O\n--------\n---\nLOG\n---\nLog sequence number 5\n",
    "\n------------\nTRANSACTIONS\n------------\nHistory list length 999999\n",
    "\n---TRANSACTION 99, ACTIVE 9999 sec\nMySQL thread id 666, OS thread handle 1, query id 1 h u\nDROP\n",
    "\n------------------------\nLATEST DETECTED DEADLOCK\n------------------------\n*** (1) TRANSACTION:\n",
    "\n*** WE ROLL BACK TRANSACTION (1)\n*** (3) TRANSACTION:\nTRANSACTION 1, ACTIVE 1 sec\n",
    "\n----------\nSEMAPHORES\n----------\n--Thread 1 has waited at a.cc line 1 for 900 seconds\n",
    "\nROLLING BACK 1 lock struct(s)\nTrx read view will not see trx with id >= 1, sees < 1\n",
    "\n----------------------------\nEND OF INNODB MONITOR OUTPUT\n============================\n",
    "\n=====================================\n2001-01-01 00:00:00 0x1 INNODB MONITOR OUTPUT\n=======\n",
]


@pytest.mark.parametrize(("path", "expected"), foreign_samples())
def test_real_files_of_every_age(path, expected):
    status = status_of(path.read_bytes())
    waits, deadlock = status.semaphore_waits, status.deadlock
    found = {
        "history_list_length": status.history_list_length,
        "lsn": status.log.lsn,
        "checkpoint_age": status.log.checkpoint_age,
        "semaphore_waits": None if waits is None else len(waits),
        "longest_semaphore_wait": max((wait.seconds for wait in waits or ()), default=None),
        "deadlock": deadlock
        and {"transactions": [t.id for t in deadlock.transactions], "victim": deadlock.victim},
    }
    assert found == {name: expected[name] for name in found}
    assert all(wait.latch and wait.mode for wait in waits or ())
    assert (status.foreign_key_error is not None) == ("foreign key error" in expected["note"])


def test_a_deadlock_has_both_statements_their_locks_and_the_victim(version):
    deadlock = status_of(sample(version)).deadlock
    by_user = {transaction.user: transaction for transaction in deadlock.transactions}
    app, batch = by_user["app"], by_user["batch"]
    assert app.statement == "UPDATE orders\nSET note = 'hunter2'\nWHERE id = 8"
    assert batch.statement == UPDATE
    assert deadlock.victim == batch.id
    assert str(app.waits_for) == "X row lock on shop.orders, index PRIMARY, at 8"
    assert [str(lock) for lock in batch.holds] == [str(app.waits_for)]
    assert 0 <= deadlock.seconds_ago <= 3


@pytest.mark.versions("5.7", "8.0", "8.4", "mariadb")  # 9.6 checks foreign keys outside InnoDB.
def test_a_foreign_key_error_is_one_sentence(version):
    error = status_of(sample(version)).foreign_key_error
    assert error.summary == "A row added to shop.notes has no parent in shop.orders"
    assert error.constraint == "CONSTRAINT `notes_order` FOREIGN KEY (`order_id`) REFERENCES `orders` (`id`)"
    assert error.transaction.statement.startswith("INSERT INTO notes")


def test_transactions_have_their_waits_and_read_views(version):
    by_user = {transaction.user: transaction for transaction in status_of(sample(version)).transactions}
    holder, waiter = by_user["app"], by_user["batch"]
    assert (holder.statement, holder.rows_modified, holder.rows_locked, holder.host) == (
        None,
        1,
        1,
        "localhost",
    )
    assert holder.read_view and not waiter.read_view
    assert (waiter.statement, waiter.state.lower(), waiter.operation) == (
        DELETE,
        "updating",
        "starting index read",
    )
    assert 1 <= waiter.waited <= 2
    assert (waiter.waits_for.table, waiter.waits_for.record) == ("shop.orders", "7")


def without_statements(status):
    return re.sub(r"statement=('(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\")", "", repr(everything(status)))


@pytest.mark.parametrize("forgery", FORGERIES)
@pytest.mark.parametrize("statement", [DELETE, UPDATE, "INSERT INTO notes VALUES (1, 987654, 'hunter2')"])
@pytest.mark.parametrize("wrap", ["SELECT '{}' FROM t", "SELECT /* it's{}*/ 1", "SELECT '{}"], ids=str)
def test_a_statement_cannot_pass_for_innodb(forgery, statement, wrap):
    honest = sample("8.4")
    forged = wrap.format(forgery)
    if wrap.endswith("{}"):
        forged = forged.ljust(600, "x")  # Cut by the server, inside its literal.
    status = status_of(honest.replace(statement, forged))
    assert without_statements(status) == without_statements(status_of(honest))
    assert repr(forged)[1:-1] in repr(everything(status))


def test_two_statements_cut_inside_a_literal_do_not_close_each_other():
    cut = "UPDATE orders SET note = '".ljust(600, "x")
    text = (
        sample("5.7").replace(UPDATE, cut).replace("UPDATE orders\nSET note = 'hunter2'\nWHERE id = 8", cut)
    )
    assert [t.statement for t in status_of(text).deadlock.transactions] == [cut, cut]


def test_a_table_named_like_a_section_is_no_heading():
    statement = "SELECT * FROM\nTRANSACTIONS\nJOIN\nLOG\nFOR UPDATE"
    status = status_of(sample("5.7").replace(UPDATE, statement))
    assert status.deadlock.transactions[1].statement == statement


@pytest.mark.parametrize("name", ["5.7", "mariadb"])
def test_a_cut_anywhere_gives_the_true_figure_or_none(name):
    text = sample(name)
    whole = StatusText(text)
    for length in range(text.index("\nTRANSACTIONS\n"), text.index("END OF INNODB")):
        cut = StatusText(text[:length])
        assert cut.truncated
        assert cut.history_list_length in (None, whole.history_list_length)
        assert cut.log.checkpoint_age in (None, whole.log.checkpoint_age)
        assert cut.buffer_pool.free in (None, whole.buffer_pool.free)


def test_the_servers_own_cut_is_noticed_and_the_rest_is_read():
    text = sample("8.4")
    start, resume = text.index("LIST OF TRANS"), text.index("ers WHERE id = 7\n------- TRX")
    status = status_of(text[:start] + "... truncated...\n" + text[resume:])
    assert status.truncated and "transactions" in status.unavailable
    assert [transaction.user for transaction in status.transactions] == ["app"]
    assert status.log == status_of(text).log


@pytest.mark.parametrize("text", ["", "\n", None])
def test_an_empty_status_is_missing(text):
    snapshot = Window.first(Tick("db", 0, 0, (status_reading(text, 0),))).now
    assert snapshot.innodb_status.missing.reason == "InnoDB status is empty"
    assert snapshot.semaphores.missing and snapshot.redo.checkpoint_age is None


@pytest.mark.parametrize("zone", [0, -8 * 3600, 19800])
def test_times_are_unix_times_whatever_the_servers_zone(zone):
    text = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "2024-03-01 14:02:11", sample("8.4"))
    true_time = 1709301731 - zone
    status = StatusText(text, wall=true_time + 0.7)
    assert status.time == status.deadlock.time == true_time


def test_a_reading_is_parsed_once_and_only_as_far_as_asked():
    window = Window.first(Tick("db", 0, 0, (status_reading(sample("8.4"), 0),))).advance(Tick("db", 1, 1))
    first, second = (snapshot.innodb_status for snapshot in window.snapshots)
    assert first.log.lsn and first.history_list_length and first.semaphore_waits == ()
    assert first.parsed is second.parsed
    assert not {"transactions", "deadlock"} & set(vars(first.parsed))


LINES = sorted({line for version in VERSIONS for line in sample(version).split("\n")})
ODDITIES = st.sampled_from(
    ["9" * 5000, "'", "\\", "/*", "²", "\0", "\ud800", "0x", "(", "2026-13-45 25:61:61"]
)


@given(st.data())
def test_no_damage_makes_it_raise(data):
    lines = sample(data.draw(st.sampled_from(VERSIONS))).split("\n")
    for _ in range(data.draw(st.integers(1, 25))):
        index = data.draw(st.integers(0, len(lines) - 1))
        cut = data.draw(st.integers(0, len(lines[index])))
        lines[index] = lines[index][:cut] + data.draw(st.sampled_from(LINES) | ODDITIES | st.text(max_size=4))
    assert everything(StatusText("\n".join(lines)))
