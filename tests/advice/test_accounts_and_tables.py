"""The checks that read sources of their own."""

import pytest

from mysqltop.advice.loader import load_advisors
from mysqltop.api.testing import examine, history
from mysqltop.sandbox import MYSQL_8_PLUS
from mysqltop.sources import schema
from mysqltop.sources.schema import ON_REQUEST
from tests.advice.looking import checks, diagnose, lasting, look

ACCOUNTS = ("anonymous-account", "passwordless-account")
TABLES = ("table-without-primary-key", "auto-increment-near-limit", "page-compression")


async def test_open_accounts_are_named_and_their_fixes_close_them(server):
    server.sql("CREATE USER ''@'localhost' IDENTIFIED BY 'a secret'")
    server.sql("CREATE USER 'o''pen'@'10.%'")
    server.sql("CREATE USER 'shut'@'%' ACCOUNT LOCK")
    if server.version != "5.7":
        server.sql("CREATE ROLE readers")
    frame = await look(server)
    found = diagnose(lasting(frame, 0), ACCOUNTS)
    assert found["anonymous-account"].evidence[:-1] == ("''@'localhost'",)
    assert found["anonymous-account"].severity == "info"
    assert found["passwordless-account"].evidence[:-1] == ("'o''pen'@'10.%'",)
    assert found["passwordless-account"].severity == "warning"
    assert {row[2] for row in frame.latest["open_accounts"].rows} == {0, 1}, "no hash is fetched"
    for finding in found.values():
        server.sql(finding.fix[-1].sql)
    assert not diagnose(lasting(await look(server), 0), ACCOUNTS)
    if server.version != "5.7":
        server.sql("DROP ROLE readers")


async def test_without_the_grant_accounts_are_not_even_asked_for(server):
    server.sql("CREATE USER 'open'@'10.%'")
    frame = await look(server.create_user("monitor", "PROCESS ON *.*"))
    assert not {"account_access", "open_accounts"} & set(frame.failures)
    assert not diagnose(lasting(frame, 0), ACCOUNTS)


async def test_blocked_hosts_are_asked_for_and_freed_in_each_server_s_words(server):
    """Servers never block 127.0.0.1, so the blocked host's row is made up."""
    [source] = checks()["hosts-blocked"].sources
    assert not server.sql(source.queries[0].sql)
    rows = {source.name: [{"ip": "10.0.0.7", "errors": 100, "refused": 12}]}
    [finding] = examine(
        checks()["hosts-blocked"], history(version=server.value("SELECT VERSION()"), rows=rows)
    )
    assert "10.0.0.7" in finding.title
    server.sql(finding.fix[0].sql)


@pytest.mark.parametrize(
    ("aborted", "resolving", "asked"), [(100, "OFF", True), (99, "OFF", False), (100, "ON", False)]
)
def test_the_host_cache_is_read_only_when_a_host_could_be_blocked(aborted, resolving, asked):
    variables = {"max_connect_errors": 100, "skip_name_resolve": resolving, "performance_schema": "ON"}
    frame = history(variables=variables, status={"Aborted_connects": aborted}).now.frame
    assert checks()["hosts-blocked"].sources[0].when(frame) == asked


def test_table_definitions_are_never_sampled():
    assert not {source.name for source in ON_REQUEST} & {s.name for s in load_advisors(user=False).sources}


async def test_tables_on_request(server):
    compressed = "PAGE_COMPRESSED=1" if server.version == "mariadb" else "COMPRESSION='zlib'"
    server.sql("CREATE TABLE `heap's` (a INT, KEY (a))")
    server.sql("CREATE TABLE keyed (a INT NOT NULL, UNIQUE (a))")
    server.sql("CREATE VIEW seen AS SELECT a FROM `heap's`")
    server.sql("CREATE TABLE `nearly``full` (id SMALLINT AUTO_INCREMENT PRIMARY KEY)")
    server.sql("CREATE TABLE roomy (id SMALLINT UNSIGNED AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 30000")
    server.sql(f"CREATE TABLE squeezed (id INT PRIMARY KEY) {compressed}")
    if server.version in MYSQL_8_PLUS:
        server.sql("ANALYZE TABLE `nearly``full`")  # This caches the counter, for a day.
    server.sql("INSERT INTO `nearly``full` VALUES (30000)")
    assert not diagnose(lasting(await look(server), 0), TABLES)

    url = server.create_user("monitor", "REFERENCES ON *.*")
    found = diagnose(lasting(await look(url, ON_REQUEST), 0), TABLES)
    assert [found[id].title for id in TABLES] == [
        "There is no primary key on shop.heap's",
        "AUTO_INCREMENT values are 92% used up in shop.nearly`full",
        "Transparent page compression is used by shop.squeezed",
    ]
    server.sql("ALTER TABLE `heap's` ADD PRIMARY KEY (a)")
    for id in TABLES[1:]:
        assert found[id].fix[0].manual
        server.sql(found[id].fix[0].sql)
    assert not diagnose(lasting(await look(url, ON_REQUEST), 0), TABLES)


@pytest.mark.versions("5.7", "8.4")
async def test_with_too_many_tables_the_most_written_are_looked_at(server, monkeypatch):
    monkeypatch.setattr(schema, "MAX_DEFINITIONS", 1)
    server.sql("CREATE TABLE quiet (a INT)")
    server.sql("CREATE TABLE zealous (a INT)")
    server.sql("TRUNCATE performance_schema.table_io_waits_summary_by_table")
    server.sql("INSERT INTO zealous SELECT n FROM numbers")
    frame = await look(server, ON_REQUEST)
    assert len(frame.latest["schema_tables"].rows) == 1
    finding = diagnose(lasting(frame, 0), TABLES)["table-without-primary-key"]
    assert finding.title.endswith("shop.zealous")
    assert any("were looked at" in line for line in finding.evidence)


async def test_only_an_application_with_everything_from_anywhere_is_named(server):
    grants = {"'web'@'%'": "ALL ON *.*", "'near'@'10.%'": "ALL ON *.*", "'own'@'%'": "ALL ON shop.*"}
    for account, grant in {**grants, "'db_admin'@'%'": "ALL ON *.*"}.items():
        server.sql(f"CREATE USER {account} IDENTIFIED BY 'a secret'")
        server.sql(f"GRANT {grant} TO {account}")
    ids = ["all-privileges-from-any-host"]
    [finding] = diagnose(lasting(await look(server), 0), ids).values()
    assert (finding.severity, finding.title) == ("warning", "'web'@'%' has ALL PRIVILEGES, from any host")
    server.sql("ALTER USER 'web'@'%' ACCOUNT LOCK")
    assert not diagnose(lasting(await look(server), 0), ids)


async def test_myisam_tables_are_found_until_they_are_converted(server):
    server.sql("CREATE TABLE legacy (id INT PRIMARY KEY) ENGINE = MyISAM")
    server.sql("INSERT INTO legacy VALUES (1)")
    # The sandbox's MariaDB has no performance_schema.
    for requests in [ON_REQUEST] if server.version == "mariadb" else [ON_REQUEST, ()]:
        [finding] = diagnose(lasting(await look(server, requests), 0), ["myisam-tables"]).values()
        assert finding.title.endswith("used by shop.legacy")
    server.sql(finding.fix[0].sql)
    assert not diagnose(lasting(await look(server, requests), 0), ["myisam-tables"])
