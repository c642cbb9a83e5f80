"""The pure parts of the lock model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.model.locks import LockWait
from mysqltop.model.locks.graph import build
from mysqltop.model.locks.prepared import format_xid
from mysqltop.parsing.lock_terms import locked_place, user_lock_name
from mysqltop.parsing.sql_summary import parse_table, tables_of, verb_of
from mysqltop.parsing.sql_text import normalize

ids = st.integers(1, 12)


@given(st.lists(st.tuples(ids, st.none() | ids, st.booleans()), max_size=30))
def test_every_waiter_is_drawn_once_whatever_the_graph(pairs):
    waits = [
        LockWait("row", waiter, blocker, detached=detached and not blocker)
        for waiter, blocker, detached in pairs
    ]
    locks = build(waits, "'x'")
    drawn = [node.session for node in locks.tree if node.wait]
    assert sorted(drawn) == sorted({wait.waiter for wait in waits})
    assert sum(len(root.victims) + root.cycle for root in locks.roots) == len(drawn)
    assert [len(root.victims) for root in locks.roots] == sorted(
        (len(r.victims) for r in locks.roots), reverse=True
    )
    for position, node in enumerate(locks.tree):
        if node.depth:
            parent = next(above for above in reversed(locks.tree[:position]) if above.depth == node.depth - 1)
            assert parent.session == node.wait.blocker
            assert parent.behind > node.behind


def test_a_very_deep_chain():
    locks = build([LockWait("row", id + 1, id) for id in range(1, 10_000)], None)
    assert {wait.root for wait in locks.waits} == {1}
    assert (locks.tree[0].behind, locks.tree[-1].depth) == (9999, 9999)


def test_a_second_holder_is_a_culprit_too():
    locks = build([LockWait("metadata", 3, 1), LockWait("metadata", 3, 2), LockWait("metadata", 4, 3)], None)
    assert [(root.session, root.others) for root in locks.roots] == [(1, (2,))]
    assert [(node.session, node.behind) for node in locks.tree if not node.depth] == [(1, 2), (2, 2)]


@pytest.mark.parametrize(
    ("lock_id", "place"),
    [
        ("1316:23:3:2", "23:3:2"),
        ("1316:41", "41"),
        ("139938612450088:2:4:2:139938490283808", "2:4:2"),
        ("139938612450088:1066:139938490283808", "1066"),
        ("140640181887784:4:2:4:2:140640113457088", "2:4:2"),
        ("140640181887784:4:1066:140640113457088", "1066"),
    ],
)
def test_lock_ids_of_every_version(lock_id, place):
    assert locked_place(lock_id) == place


@pytest.mark.parametrize(
    ("statement", "verb", "tables"),
    [
        (
            "select * from orders o, crm.people AS p join `a b` on 1",
            "read",
            ["shop.orders", "crm.people", "shop.a b"],
        ),
        ("SELECT 'from secrets' /* from x */ FROM t FOR UPDATE", "write", ["shop.t"]),
        ("SELECT /*!40001 SQL_NO_CACHE */ * FROM `orders`", "read", ["shop.orders"]),
        ("SELECT * FROM (SELECT 1 FROM t) d", "read", ["shop.t"]),
        ("UPDATE LOW_PRIORITY t SET a = 1, b = 2", "write", ["shop.t"]),
        ("INSERT IGNORE INTO t (a, b) VALUES (1, 2) ON DUPLICATE KEY UPDATE a = 1", "write", ["shop.t"]),
        ("INSERT t VALUES (1)", "write", ["shop.t"]),
        ("/* deploy */ ALTER TABLE `x`.`t` ADD c INT, ADD d INT", "ddl", ["x.t"]),
        ("CREATE UNIQUE INDEX i ON t (a)", "ddl", ["shop.t"]),
        ("DROP TABLE IF EXISTS a, b", "ddl", ["shop.a", "shop.b"]),
        ("TRUNCATE t", "ddl", ["shop.t"]),
        ("TRUNCATE TABLE t", "ddl", ["shop.t"]),
        ("LOCK TABLES `a` READ /*!32311 LOCAL */,`b` WRITE", "lock tables", ["shop.a", "shop.b"]),
        ("FLUSH TABLES t WITH READ LOCK", "lock tables", ["shop.t"]),
        ("FLUSH /*!40101 LOCAL */ TABLES", "flush", []),
        ("FLUSH NO_WRITE_TO_BINLOG TABLES WITH READ LOCK", "freeze", []),
        ("SET GLOBAL super_read_only = 1", "freeze", []),
        ("ROLLBACK TO SAVEPOINT sp", "other", []),
        ("START TRANSACTION", "begin", []),
    ],
)
def test_what_a_statement_locks(statement, verb, tables):
    for text in (statement, normalize(statement)):
        assert (verb_of(text), list(map(str, tables_of(text, "shop")))) == (verb, tables)


@given(st.lists(st.sampled_from(["FROM", "TABLE", "`", "'", "t", ".", ",", "(", "/*", "*/", " ", "\n", "é"])))
def test_any_text_can_be_read(words):
    text = " ".join(words)
    assert verb_of(text) and all(table.name for table in tables_of(text, None))


def test_a_partition_is_named_by_its_table():
    assert parse_table("`shop`.`or``ders` /* Partition `p1` */") == "shop.or`ders"


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("select get_lock( 'a b', 10)", "a b"),
        ("DO GET_LOCK(@name, 10)", None),
        ("DO GET_LOCK('a''b', 10)", None),
        ("DO GET_LOCK('a', 1), GET_LOCK('b', 1)", None),
    ],
)
def test_only_a_plain_lock_name_is_asked_about(statement, name):
    assert user_lock_name(statement) == name


@pytest.mark.parametrize("data", [None, "'a'; DROP TABLE t", "'a\\',1", "0x6"])
def test_an_xid_that_is_not_plainly_one_never_reaches_a_statement(data):
    assert format_xid(1, 1, data) is None
