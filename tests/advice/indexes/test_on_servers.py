"""The advice is applied on real servers, and the server says whether it was right."""

import os

import pytest

from mysqltop.sandbox import VERSIONS
from tests.advice.indexes import statements
from tests.advice.indexes.judging import Bench

ALL_VERSIONS = bool(os.environ.get("ALL_VERSIONS"))
"""Judge both sets of statements on every version, which takes minutes."""

_ODDITIES = (
    "CREATE TABLE people (id INT PRIMARY KEY, phone VARCHAR(20), name VARCHAR(40), born DATETIME,"
    " code VARCHAR(20) CHARACTER SET latin1, country INT, city INT, place POINT, KEY by_phone (phone),"
    " KEY by_name (name), KEY by_born (born), KEY by_code (code), KEY by_place (country, city))",
    "INSERT INTO people SELECT id, phone, last_name, created_at, CONCAT('SKU-', id), id % 997, id % 1009,"
    " NULL FROM users WHERE id <= 3000",
    "ANALYZE TABLE people",
    "CREATE VIEW some_people AS SELECT * FROM people",
)


@pytest.fixture(scope="module", params=VERSIONS if ALL_VERSIONS else ("8.4", "mariadb"))
def bench(request, module_sandbox):
    server = module_sandbox.start(
        request.param, {"performance_schema": "ON", "innodb_stats_auto_recalc": "0"}
    )
    yield Bench(server, (*statements.SCHEMA, *_ODDITIES))
    server.stop()


def test_the_proposed_indexes_cut_the_rows_examined_tenfold(bench):
    own = "SECOND" if bench.traits.mariadb else "FIRST"
    for name in ("FIRST", "SECOND") if ALL_VERSIONS else (own,):
        judge(bench, name)


def judge(bench, name):
    verdicts = [bench.judge(each, bench.advice(each)) for each in getattr(statements, name)]
    missed = [verdict for verdict in verdicts if not verdict.tenfold]
    print(
        f"\n{bench.traits.release} {name}: {len(verdicts) - len(missed)} of {len(verdicts)}",
        *missed,
        sep="\n",
    )
    assert len(missed) <= len(verdicts) / 10
    assert not [verdict for verdict in verdicts if verdict.unused]


def test_a_digest_and_a_plan_lead_to_the_same_indexes_as_the_text(bench):
    for statement in (*statements.FIRST, *statements.SECOND):
        expected = bench.advice(statement).proposals
        assert bench.advice(statement, planned=True).proposals == expected, statement
        digest = bench.digest_text(statement)
        if "LIKE" not in digest:
            assert bench.advice(digest).proposals == expected, digest


def test_once_applied_nothing_more_is_proposed(bench):
    for statement in statements.FIRST[::5]:
        fixes = bench.advice(statement).fixes
        with bench.changed([fix.sql for fix in fixes], [fix.undo for fix in fixes]):
            assert not bench.advice(statement).fixes, statement
            assert not bench.advice(statement, planned=True).fixes, statement


@pytest.mark.parametrize(
    ("condition", "kind", "index"),
    [
        ("phone = 5550007", "conversion", "by_phone"),
        ("phone IN (5550007, 5550008)", "conversion", "by_phone"),
        ("name = 'Name7' COLLATE utf8mb4_unicode_ci", "conversion", "by_name"),
        ("phone = 5550000 + 7", "conversion", "by_phone"),
        ("name LIKE BINARY 'Name77%'", "conversion", "by_name"),
        ("name > 'Name98' COLLATE utf8mb4_bin", "conversion", "by_name"),
        ("DATE(born) = '2024-03-01'", "function", "by_born"),
        ("LOWER(name) = 'name7'", "function", "by_name"),
        ("born + INTERVAL 1 DAY < '2024-01-03'", "function", "by_born"),
        ("name LIKE '%me77'", "leading wildcard", "by_name"),
        ("name LIKE CONCAT('%', 'me77', '%')", "leading wildcard", "by_name"),
        ("city = 7", "skipped first column", "by_place"),
        ("name >= 'A'", "passed over", "by_name"),
    ],
)
def test_why_an_index_is_not_used(bench, condition, kind, index):
    statement = f"SELECT * FROM people WHERE {condition}"
    assert bench.plan(statement)[0]["type"] == "ALL"
    advice = bench.advice(statement, planned=True)
    assert (advice.reasons[0].kind, advice.reasons[0].index) == (kind, index)
    assert bool(advice.proposals) == (kind == "skipped first column")
    if kind != "passed over" and "+ 7" not in condition:
        assert bench.advice(statement).reasons == advice.reasons


@pytest.mark.parametrize(
    ("on", "index", "words"),
    [("p.code = x.sku", "by_code", "latin1"), ("p.phone = x.price", "by_phone", "the int price")],
)
def test_a_join_on_unlike_columns(bench, on, index, words):
    statement = f"SELECT p.* FROM products x JOIN people p ON {on} WHERE x.id < 4"
    assert [row["type"] for row in bench.plan(statement) if row["table"] == "p"] == ["ALL"]
    advice = bench.advice(statement)
    assert [(reason.kind, reason.index) for reason in advice.reasons] == [("conversion", index)]
    assert words in advice.evidence[0] and not advice.proposals


def test_an_index_hint(bench):
    for hint in ("IGNORE INDEX (by_name)", "FORCE INDEX (by_born)"):
        advice = bench.advice(f"SELECT * FROM people {hint} WHERE name = 'Name7'", planned=True)
        assert [reason.kind for reason in advice.reasons] == ["hint"]


def test_an_invisible_index_is_shown_rather_than_built_again(bench):
    statement = "SELECT * FROM people WHERE name = 'Name7' AND city > 3"
    if not bench.traits.since((8,), (10, 6)):
        assert all(index.visible for table in bench.tables for index in table.indexes)
        return
    hidden = "IGNORED" if bench.traits.mariadb else "INVISIBLE"
    hide = f"ALTER TABLE `app`.`people` ALTER INDEX `by_name` {hidden}"
    with bench.changed([hide], []):
        advice = bench.advice(statement)
        assert [(reason.kind, reason.index) for reason in advice.reasons] == [("invisible", "by_name")]
        assert [fix.undo for fix in advice.fixes] == [hide]
        assert bench.judge(statement, advice).tenfold
    with bench.changed([advice.fixes[0].sql], []):
        assert not bench.advice(statement).fixes


def test_stale_statistics(bench):
    """They were taken when the table had 20 rows."""
    statement = "SELECT g.* FROM roles r STRAIGHT_JOIN grown g ON g.a = r.id WHERE r.id < 6"
    grow = (
        "CREATE TABLE grown (id INT PRIMARY KEY, a INT, b INT, KEY by_a (a))",
        "INSERT INTO grown SELECT id, 0, 0 FROM users WHERE id <= 20",
        "ANALYZE TABLE grown",
        "INSERT INTO grown SELECT id, id, 0 FROM users WHERE id > 20",
    )
    with bench.changed(grow, ["DROP TABLE grown"]):
        advice = bench.advice(statement, rows_examined=8192)
        assert [reason.kind for reason in advice.reasons] == ["stale statistics"]
        assert [fix.sql for fix in advice.fixes] == ["ANALYZE TABLE `app`.`grown`"]
        with bench.changed([advice.fixes[0].sql], []):
            assert not bench.advice(statement, rows_examined=8192).reasons


def test_statistics_that_make_an_index_look_useless_to_a_join(bench):
    """They were taken while every row had the same `a`."""
    statement = "SELECT g.* FROM roles r STRAIGHT_JOIN spread g ON g.a = r.id WHERE r.id < 6"
    spread = (
        "CREATE TABLE spread (id INT PRIMARY KEY, a INT, b INT, KEY by_a (a))",
        "INSERT INTO spread SELECT id, 0, 0 FROM users WHERE id <= 3000",
        "ANALYZE TABLE spread",
        "UPDATE spread SET a = id",
    )
    with bench.changed(spread, ["DROP TABLE spread"]):
        advice = bench.advice(statement, rows_examined=8192)
        assert [(reason.kind, reason.index) for reason in advice.reasons] == [("stale statistics", "by_a")]
        with bench.changed([fix.sql for fix in advice.fixes], []):
            assert not bench.advice(statement, rows_examined=8192).reasons


@pytest.mark.parametrize(
    ("statement", "why"),
    [
        ("SELECT * FROM some_people WHERE city = 7", "is a view"),
        ("SELECT * FROM nowhere WHERE city = 7", "definition of nowhere"),
        ("SELECT * FROM people WHERE absent = 7", "column absent"),
        ("SELECT * FROM users WHERE email LIKE ?", "pattern"),
        ("SELECT * FROM users WHERE email <> 'a'", "no condition"),
        ("SELECT * FROM users WHERE email = 'a' OR id + tenant_id = 3", "no condition"),
        ("SELECT * FROM users WHERE tenant_id = FLOOR(RAND() * 5)", "no condition"),
        ("SELECT * FROM users WHERE first_name = last_name", "no condition"),
        ("SELECT * FROM users ORDER BY RAND() LIMIT 1", "no condition"),
        ("SELECT * FROM people WHERE place = POINT(1, 2)", "no condition"),
        ("SELECT * FROM (SELECT * FROM users) u WHERE email = 'a'", "derived table"),
        ("SELECT /*+ NO_INDEX(users) */ * FROM users WHERE email = 'a'", "optimizer hint"),
        ("SELECT * FROM users WHERE", "syntax"),
        ("CALL report(7)", "only a SELECT"),
    ],
)
def test_it_says_when_it_cannot_tell(bench, statement, why):
    advice = bench.advice(statement)
    assert why in advice.missing.reason and why in advice.evidence[0]
    assert not advice.fixes


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT * FROM users WHERE id = 7 AND email = 'a'",
        "SELECT * FROM users ORDER BY id DESC LIMIT 10",
        "SELECT * FROM people WHERE country = 7 AND born > '2024-05-01' ORDER BY name",
        "SELECT * FROM users WHERE tenant_id = 3 ORDER BY id LIMIT 10",
        "SELECT * FROM orders WHERE shop_id = 3 AND user_id = 5",
        "SELECT * FROM order_items i JOIN products p ON p.id = i.product_id",
        "SELECT * FROM orders o LEFT JOIN users u ON u.id = o.user_id AND o.number = 'R1'",
        "SELECT * FROM orders o LEFT JOIN users u ON u.id = o.user_id WHERE u.phone IS NULL",
        "SELECT MAX(total) FROM orders WHERE id BETWEEN 100 AND 900",
        "SELECT MIN(total) FROM orders WHERE shop_id IN (1, 2)",
        "SELECT MAX(total) FROM orders WHERE number <> 'R1'",
        "SELECT SUM(total) FROM orders WHERE id BETWEEN 100 AND 900",
        "SELECT DISTINCT number FROM orders WHERE id BETWEEN 100 AND 900 ORDER BY number",
        "SELECT * FROM users WHERE deleted_at IS NULL",
        "SELECT * FROM users WHERE LOWER(email) = 'a'",
        "SELECT * FROM users WHERE phone = 5550007",
        "SELECT * FROM users WHERE email LIKE '%@example.com'",
        "SELECT * FROM users FORCE INDEX (by_tenant) WHERE email = 'a'",
    ],
)
def test_no_index_is_proposed_that_exists_or_cannot_be_used(bench, statement):
    assert not bench.advice(statement).proposals
