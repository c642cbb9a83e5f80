"""The adviser on definitions that are written out, where no server is needed to tell what is right."""

import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from mysqltop.advice.indexes.advice import PlanRow, ServerTraits
from mysqltop.advice.indexes.adviser import Case, advise
from mysqltop.model.definitions import Column, Index, KeyPart, TableDefinition, build_definitions
from mysqltop.text import sql_name

_TEXT = ("varchar", "utf8mb4_general_ci", 255, 1020)
ORDERS = TableDefinition(
    "shop",
    "orders",
    (
        *(Column(name, "int") for name in ("id", "customer", "total", "Shop")),
        *(Column(name, *_TEXT) for name in ("code", "a", "b", "c")),
        Column("created", "datetime"),
    ),
    (
        Index("PRIMARY", (KeyPart("id", cardinality=50_000),), unique=True),
        Index("by_shop", (KeyPart("shop", cardinality=5),)),
        Index("idx_total", (KeyPart("code", cardinality=40_000),)),
    ),
    "InnoDB",
    "Dynamic",
    50_000,
    8 << 20,
    2 << 20,
)
SCANNED = (PlanRow("orders", "ALL", None, 50_000),)
PAGE = "SELECT id, a FROM orders WHERE created > '2024-01-01' AND customer IN (1, 2) AND a = 'x' ORDER BY id"


def advice(statement, table=ORDERS, **known):
    return advise(Case(statement, "shop", (table,), **known))


def added(statement, table=ORDERS, **known):
    sqls = [fix.sql for fix in advice(statement, table, **known).fixes if "ADD INDEX" in (fix.sql or "")]
    return [sql.partition("` (")[2].removesuffix(", ALGORITHM=INPLACE, LOCK=NONE")[:-1] for sql in sqls]


def test_equalities_come_first_and_then_one_range_or_the_sort():
    assert added(PAGE) == ["`a`, `customer`, `created`"]
    assert added("SELECT * FROM orders WHERE shop = 1 ORDER BY created DESC, id DESC LIMIT 5") == [
        "`Shop`, `created`"
    ]


def test_the_fix_is_exact_and_has_its_cost_and_its_undo():
    (fix,) = advice("SELECT * FROM orders WHERE total = 3").fixes
    alter = "ALTER TABLE `shop`.`orders`"
    assert fix.sql == f"{alter} ADD INDEX `idx_total_2` (`total`), ALGORITHM=INPLACE, LOCK=NONE"
    assert fix.undo == f"{alter} DROP INDEX `idx_total_2`"
    assert "50k rows (8M)" in fix.risk
    wider = advice("SELECT * FROM orders WHERE shop = 1 ORDER BY created LIMIT 5")
    assert "by_shop redundant" in wider.fixes[0].risk


@pytest.mark.parametrize(
    ("table", "known", "by_key"),
    [
        (ORDERS, {"plan": SCANNED}, True),
        (ORDERS, {}, False),
        (replace(ORDERS, data_bytes=5 << 30), {"plan": SCANNED}, False),
        (replace(ORDERS, data_bytes=16384), {"plan": SCANNED}, False),
        (replace(ORDERS, engine="MyISAM"), {"plan": SCANNED}, False),
        (ORDERS, {"plan": SCANNED, "server": ServerTraits(replica=True)}, False),
        (ORDERS, {"plan": SCANNED, "server": ServerTraits(galera=True)}, False),
    ],
)
def test_a_key_builds_only_a_small_index_that_a_plan_calls_for(table, known, by_key):
    assert advice("SELECT * FROM orders WHERE total = 3", table, **known).fixes[0].manual != by_key


def test_a_key_is_no_longer_than_the_table_allows():
    statement = "SELECT * FROM orders WHERE a = 'x' AND b = 'y'"
    assert added(statement) == ["`a`, `b`"]
    assert added(statement, replace(ORDERS, row_format="Compact")) == ["`a`(64), `b`(64)"]


def test_the_primary_key_is_named_where_the_index_would_look_like_one_that_exists():
    wide = Index("wide", (KeyPart("shop", cardinality=5), KeyPart("code")))
    table = replace(ORDERS, indexes=(ORDERS.indexes[0], wide))
    assert added("SELECT * FROM orders WHERE shop = 1 ORDER BY id LIMIT 10", table) == ["`Shop`, `id`"]


def test_a_mixed_order_needs_descending_indexes():
    statement = "SELECT * FROM orders ORDER BY total DESC, created LIMIT 5"
    assert added(statement) == ["`total` DESC, `created`"]
    assert not added(statement, server=ServerTraits(release=(5, 7)))


def test_a_table_that_has_outgrown_its_statistics_still_gets_its_index():
    tiny = replace(ORDERS, rows=3, indexes=(Index("PRIMARY", (KeyPart("id", cardinality=3),), True),))
    assert not added("SELECT * FROM orders WHERE total = 3", tiny)
    assert added("SELECT * FROM orders WHERE total = 3", tiny, rows_examined=65_536) == ["`total`"]


def test_a_plan_is_cheap_only_if_the_product_of_its_rows_is():
    statement = "SELECT * FROM orders a JOIN orders b ON b.code = a.a WHERE a.total = 3 AND a.shop = 2"
    for rows, expected in ((60, ["`total`"]), (1, [])):
        plan = (PlanRow("a", "ref", "by_shop", 49), PlanRow("b", "ref", "idx_total", rows))
        assert [columns[:7] for columns in added(statement, plan=plan)] == expected


def test_many_more_rows_than_expected_are_not_called_well():
    assert (
        "far more rows" in advice("SELECT * FROM orders WHERE code = 'a'", rows_examined=4096).missing.reason
    )


def test_a_newer_mariadb_can_index_a_column_inside_date():
    statement = "SELECT * FROM orders WHERE DATE(created) = '2024-01-01'"
    assert added(statement, server=ServerTraits(True, (11, 4))) == ["`created`"]
    assert not added(statement, server=ServerTraits(True, (10, 11)))


def test_a_fitting_index_beside_a_scan_is_not_called_well():
    found = advice("SELECT * FROM `orders` WHERE `code` = ?", rows_examined=32_768)
    assert "a number may be sent for the string code" in found.evidence[0]


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT DISTINCTROW ?, ... , COUNT ( * ) FROM `shop` . `orders` WHERE `total` IN (...) LIMIT ?, ...",
        "SELECT `a` ->> ? FROM `orders` WHERE `total` > NOW ( ) - INTERVAL ? SQL_TSI_DAY FOR UPDATE",
        "SELECT `DATE_FORMAT` (...) , CAST ( `a` AS CHARACTER ) FROM `orders` WHERE `total` = @?",
        "UPDATE LOW_PRIORITY IGNORE orders SET a = ', ... (...)' WHERE total = ?;",
        "/* it's */ REPLACE INTO copy SELECT REPLACE(a, 'x', 'y') FROM ORDERS WHERE total = 1 -- it's",
        "WITH few AS (SELECT * FROM orders WHERE total = 1) SELECT COUNT(*) FROM few",
        "DELETE QUICK FROM o USING orders o WHERE o.total = 1",
    ],
)
def test_ways_of_writing(statement):
    assert added(statement) == ["`total`"]


def test_text_that_is_cut_gets_an_index_only_once_its_conditions_are_whole():
    for length in range(len(PAGE) + 1):
        found = advice(PAGE[:length], cut=True)
        whole = length >= PAGE.index("ORDER") + len("ORDER")
        assert bool(found.fixes) == whole and bool(found.missing) != whole, PAGE[:length]
    assert "orders (customer, created)" in advice(PAGE[: PAGE.index("'x'")], cut=True).missing.remedy


_NESTED = (
    "SELECT MAX( o.id ) FROM orders o LEFT JOIN orders p ON p.total = o.id WHERE LOWER( o.a ) = 'secret'"
    " AND o.id IN ( SELECT total FROM orders WHERE a LIKE '%secret' ) ORDER BY 1 LIMIT 1"
)
_WORDS = (
    "SELECT FROM WHERE orders o id total a AND OR NOT IN EXISTS ( ) , = < ? 1 '' 'secret' * . LIKE JOIN LEFT"
    " ON USING ORDER BY LIMIT MAX DATE UNION (...) BETWEEN IS NULL COLLATE BINARY ->> AS"
)


@given(
    st.lists(st.tuples(st.integers(0, 60), st.sampled_from(["", *_WORDS.split()])), max_size=3), st.booleans()
)
def test_any_text_gets_an_answer_that_quotes_no_literal(caplog, changes, cut):
    words = _NESTED.split()
    for position, word in changes:
        words[position % len(words)] = word
    with caplog.at_level(logging.DEBUG):
        found = advice(" ".join(words), cut=cut)
    assert found.evidence and "secret" not in repr(found) + caplog.text


@pytest.mark.parametrize(
    "statement", ["SELECT * FROM orders WHERE " + "(" * 5000 + "1" + ")" * 5000, "SELECT " + "1" * 200_000]
)
def test_too_deep_or_too_long(statement):
    assert advice(statement).missing


def test_names_stay_names():
    name = "a`; DROP TABLE t; -- '"
    table = replace(ORDERS, name=name, columns=(*ORDERS.columns, Column(name, "int")))
    (fix,) = advice(f"SELECT * FROM {sql_name(name)} WHERE {sql_name(name)} = 1", table).fixes
    assert fix.sql.startswith(f"ALTER TABLE {sql_name('shop', name)} ADD INDEX `idx_a``; drop")
    assert f"({sql_name(name)})" in fix.sql


def test_a_definition_that_lacks_an_index_of_its_columns_is_not_trusted():
    place = {"db": "shop", "name": "orders"}
    column = {"column_name": "total", "data_type": "int", "column_key": "MUL", "is_generated": 0}
    column |= dict.fromkeys(("collation", "characters", "bytes"))
    (table,) = build_definitions([place | column], [], [place | {"engine": "InnoDB", "row_count": 9000}])
    assert "not known" in advice("SELECT * FROM orders WHERE total = 1", table).missing.reason


@pytest.mark.parametrize("name", ["order", "a b", "x`; DO 1; #"])
def test_a_suggested_index_can_be_pasted_whatever_the_table_is_called(mysql84, name):
    mysql84.sql(f"CREATE TABLE {sql_name(name)} (`key` INT)")
    table = replace(ORDERS, name=name, columns=(*ORDERS.columns, Column("key", "int")))
    (fix,) = advice(f"SELECT * FROM {sql_name(name)} WHERE `key` = 7", table).fixes
    mysql84.sql(fix.sql)
    assert len(mysql84.sql(f"SHOW INDEX FROM {sql_name(name)}")) == 1
