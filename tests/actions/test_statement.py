import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mysqltop.actions.statement import as_select, outline


def tables(sql):
    return {alias: [str(name) for name in names] for alias, names in outline(sql, "shop").tables.items()}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "select * from a x, web.b as Y join `c``d` on 1",
            {"x": ["shop.a"], "y": ["web.b"], "c`d": ["shop.c`d"]},
        ),
        ("SELECT 'FROM x' /* FROM y */ FROM `web` . `a` WHERE b IN (1, c)", {"a": ["web.a"]}),
        ("SELECT * FROM (SELECT p, q FROM a) d, b FOR UPDATE NOWAIT", {"a": ["shop.a"], "b": ["shop.b"]}),
        ("SELECT EXTRACT(YEAR FROM born) FROM a FORCE INDEX (i, j)", {"a": ["shop.a"]}),
        ("INSERT INTO a (p, q) VALUES (1, 2) ON DUPLICATE KEY UPDATE p = 1, q = 2", {"a": ["shop.a"]}),
        ("UPDATE LOW_PRIORITY a, b SET p = 1, q = 2", {"a": ["shop.a"], "b": ["shop.b"]}),
        ("SELECT 1 FROM a t UNION SELECT 1 FROM b t", {"t": ["shop.a", "shop.b"]}),
        ("SELECT 1 FROM a JOIN b ON a.p = b.p, c", {"a": ["shop.a"], "b": ["shop.b"], "c": ["shop.c"]}),
        ("SELECT 1 FROM a WHERE p = 'cut sho", {"a": ["shop.a"]}),
    ],
)
def test_tables_and_their_aliases(sql, expected):
    assert tables(sql) == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("/* app */ SELECT * FROM a WHERE p = 1 FOR UPDATE SKIP LOCKED", "SELECT * FROM a WHERE p = 1"),
        ("select * from a lock in share mode;", "select * from a"),
        ("UPDATE a SET p = (SELECT 1 FROM b WHERE q) WHERE r = 'WHERE'", "SELECT * FROM a WHERE r = 'WHERE'"),
        ("UPDATE IGNORE a JOIN b ON p = q SET r = 1", "SELECT * FROM a JOIN b ON p = q"),
        ("DELETE a FROM a JOIN b ON p = q LIMIT 5", "SELECT * FROM a JOIN b ON p = q LIMIT 5"),
        ("INSERT INTO a SELECT * FROM b ON DUPLICATE KEY UPDATE p = 1", "SELECT * FROM b"),
        ("SELECT 1; DROP TABLE a", "SELECT 1"),
        ("WITH w AS (SELECT 1) DELETE FROM a", None),
        ("INSERT INTO a VALUES (1)", None),
        ("ANALYZE SELECT 1", None),
        ("CALL p()", None),
        ("", None),
    ],
)
def test_a_statement_becomes_a_select_that_locks_nothing(sql, expected):
    assert as_select(sql) == expected


PIECES = [
    *"(),.;'`\"#",
    "/*",
    "*/",
    "a",
    "f(",
    *["SELECT", "FROM", "WHERE", "UPDATE", "SET", "AS", "IGNORE", "DELETE", "JOIN", "ON"],
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map(" ".join))
def test_any_text_gives_a_select_or_nothing(sql):
    assert all(outline(sql, "shop").tables.values())
    assert (as_select(sql) or "SELECT").startswith(("SELECT", "("))
