import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mysqltop.parsing.sql_text import normalize, remove_passwords

SHAPES = [
    ("SELECT * FROM t1 WHERE id = 7 AND s = 'a''b'", "SELECT * FROM t1 WHERE id = ? AND s = ?"),
    ("select 0xAF, x'af', b'01', 0b01, N'n', _utf8mb4'u', \"d\"", "select ?, ?, ?, ?, ?, ?, ?"),
    ("SELECT 1.5e-3, .5, 12., -4", "SELECT ?, ?, ?, -?"),
    ("SELECT `it's 1`, 2fa, db.1t, t.c2 FROM x", "SELECT `it's 1`, 2fa, db.1t, t.c2 FROM x"),
    ("SELECT /* ann's */ a -- 4111\n, b # 4111\nFROM t", "SELECT a , b FROM t"),
    ("SELECT /*!40001 SQL_NO_CACHE */ * FROM t", "SELECT /*!40001 SQL_NO_CACHE */ * FROM t"),
    ("SELECT /*+ MAX_EXECUTION_TIME(5) */ 1", "SELECT /*+ MAX_EXECUTION_TIME(?) */ ?"),
    ("DELETE FROM t WHERE id IN (1, 2,3) OR id IN (4)", "DELETE FROM t WHERE id IN (...) OR id IN (...)"),
    ("INSERT INTO t VALUES (1,'a'),(2,NULL), (3,'cut sho", "INSERT INTO t VALUES (...)"),
    ("SELECT 'it\\'s' FROM t WHERE a = 'b'", "SELECT ? FROM t WHERE a = ?"),
    ("SELECT 'C:\\', 'private', 'D:\\' FROM t", "SELECT ?"),
    ("SELECT $$private$$, $a$pri$$vate$a$", "SELECT ?, ?"),
    ("SELECT 1 /* cut sho", "SELECT ?"),
    ("SELECT SLEEP(5)", "SELECT SLEEP(?)"),
]

WITH_PASSWORD = [
    "CREATE USER a IDENTIFIED BY {}",
    "create user a identified/**/by{}, b identified by {} account lock",
    "CREATE USER a IDENTIFIED BY '' , b IDENTIFIED BY {}",
    "CREATE USER a IDENTIFIED WITH 'caching_sha2_password' AS {}",
    "ALTER USER a IDENTIFIED WITH x BY {} REPLACE {} RETAIN CURRENT PASSWORD",
    "CREATE USER a IDENTIFIED VIA ed25519 USING PASSWORD({}) OR pam USING {}",
    "GRANT ALL ON *.* TO a IDENTIFIED BY PASSWORD {}",
    "SET PASSWORD = {}",
    "SET PASSWORD FOR 'a'@'%' = OLD_PASSWORD({})",
    "SET PASSWORD TO RANDOM REPLACE {}",
    "CHANGE MASTER TO MASTER_HOST='h', MASTER_PASSWORD={}, MASTER_PORT=1",
    "CHANGE REPLICATION SOURCE TO SOURCE_PASSWORD\n=\n{}",
    "START GROUP_REPLICATION USER='a', PASSWORD={}",
    "CREATE SERVER s FOREIGN DATA WRAPPER mysql OPTIONS (USER 'a', PASSWORD{})",
    "CLONE INSTANCE FROM a@h:1 IDENTIFIED BY {}",
    "SET GLOBAL wsrep_sst_auth = {}",
    "SET GLOBAL authentication_ldap_simple_bind_root_pwd = _utf8mb4{}",
    "UPDATE mysql.user SET authentication_string = {}",
    "SELECT 1 FROM users WHERE `password` = MD5({})",
    "INSERT INTO users (name, password, age) VALUES ('a', {}, 3)",
    "CALL mysql.rds_set_external_master('h', 3306, 'a', {}, 'f', 4, 0)",
]
PASSWORDS = ["'Zq9'", '"Zq9"', "'Z''q9'", "'''Zq9'", "'Z\\'q9'", "'Z\nq9'", "' Zq9'", "'Z' 'q9'", "'q9\\'"]
WRAPPERS = [
    lambda sql: sql,
    lambda sql: "PREPARE s FROM '" + sql.replace("\\", "\\\\").replace("'", "''") + "'",
    lambda sql: "PREPARE s FROM '" + sql.replace("\\", "\\\\").replace("'", "\\'") + "'",
    lambda sql: f"Error 'Operation failed' on query. Default database: ''. Query: '{sql}'",
]


@pytest.mark.parametrize(("sql", "shape"), SHAPES)
def test_normalize_gives_the_shape(sql, shape):
    assert normalize(sql) == shape
    assert normalize(shape) == shape


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text("'\"\\`#-/* \n$a1", max_size=6), min_size=1, max_size=4), st.booleans(), st.data())
def test_no_part_of_a_string_survives_wherever_the_statement_is_cut(noises, backslashes, data):
    values = [f"Zq9{noise}Zq9{noise}" for noise in noises]
    escaped = [
        v.replace("\\", "\\\\").replace("'", "\\'") if backslashes else v.replace("'", "''") for v in values
    ]
    sql = "SELECT " + ", ".join(f"'{value}'" for value in escaped)
    cut = data.draw(st.integers(0, len(sql))) if backslashes else len(sql)
    assert "Z" not in normalize(sql[:cut])


@pytest.mark.parametrize("form", WITH_PASSWORD)
def test_passwords_go_in_every_quoting_and_wherever_the_text_is_cut(form):
    for password in PASSWORDS:
        for wrap in WRAPPERS:
            text = wrap(form.replace("{}", password))
            for cut in range(text.index("q9"), len(text) + 1):
                assert "q9" not in remove_passwords(text[:cut])


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE t (a INT) ENGINE=FEDERATED CONNECTION='mysql://u:Zq9@x@h:3306/d/t'",
        "CREATE TABLE t (a INT) ENGINE=FEDERATED CONNECTION='mysql://u:Zq9",
        'CREATE TABLE t (a INT) ENGINE=SPIDER COMMENT=\'user "u", password "Zq9"\'',
        "CREATE TABLE t ENGINE=CONNECT CONNECTION='DSN=d;UID=u;PWD=Zq9'",
        "CREATE USER a IDENTIFIED WITH x AS 0xZq9",
        'UPDATE t SET doc = \'{"password": "Zq9"}\'',
    ],
)
def test_passwords_inside_other_strings_go(sql):
    assert "Zq9" not in remove_passwords(sql)


@pytest.mark.parametrize(
    "text",
    [
        "SELECT password FROM users WHERE kind = 'password' AND name = 'ann'",
        "Access denied for user 'a'@'h' (using password: YES)",
        "SELECT 'https://example.com:8080/a'",
    ],
)
def test_text_without_a_password_is_kept(text):
    assert remove_passwords(text) == text


def test_the_rest_of_a_statement_is_kept():
    cleaned = remove_passwords("CREATE USER 'a'@'%' IDENTIFIED BY 'Zq9' ACCOUNT LOCK")
    assert cleaned == "CREATE USER 'a'@'%' IDENTIFIED BY <secret> ACCOUNT LOCK" == remove_passwords(cleaned)


def test_a_cut_password_takes_nothing_else_of_innodb_status_with_it():
    rest = "\n---TRANSACTION 8, ACTIVE 1 sec\nMySQL thread id 5, query id 2\nSELECT 'a' AS 'b'\n"
    status = "MySQL thread id 4, query id 1\nALTER USER a IDENTIFIED BY "
    assert remove_passwords(status + "'Zq9" + rest) == status + "<secret>" + rest


@pytest.mark.slow
@pytest.mark.parametrize(
    "unit", ["'", "\\'", "/*", "password /*", "password #\n", "(?,", "$a", "1", "://a:", " "]
)
def test_long_repetitive_text_ends(unit):
    text = "identified " + unit * (200_000 // len(unit))
    assert normalize(text).startswith("identified")
    assert remove_passwords(text).startswith("identified")
