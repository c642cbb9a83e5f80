"""`mysqltop workload` on real servers, whose own counters are the truth."""

import csv
import io
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mysqltop.cli.main import main
from mysqltop.model.breakdown.lifetime import lifetime_workload
from mysqltop.monitor import Monitor
from mysqltop.sandbox import wait_for
from mysqltop.sources import latency
from mysqltop.store.rewind import Rewind
from tests.support.watching import target_of

SECONDS = float(os.environ.get("WORKLOAD_TEST_SECONDS", "2"))
COUNTED = (
    "SELECT SUM(count_star), SUM(sum_timer_wait) / 1e12, SUM(sum_errors), SUM(sum_rows_examined)"
    " FROM performance_schema.events_statements_summary_by_digest WHERE schema_name = 'shop'"
)


@pytest.fixture(scope="module")
def servers(module_sandbox, shared_servers):
    """Give a function that swaps the shared MariaDB for one with performance_schema on."""
    return lambda server: (
        module_sandbox.start("mariadb", {"performance_schema": "ON"})
        if server.version == "mariadb"
        else server
    )


def counters(server):
    return [float(each or 0) for each in server.sql(COUNTED)[0]]


@pytest.mark.versions("5.7", "8.4", "9.6", "mariadb")
def test_its_totals_are_the_servers_own_within_two_percent(server, servers, monkeypatch, capsys):
    server, samples, may_end = servers(server), [], threading.Event()
    session, sample = server.session(), Monitor.sample
    session.run("USE shop")

    def work():
        """From the first sample to just before the last, so that both count the same calls."""
        while not may_end.is_set():
            session.run("SELECT SLEEP(0.01), 'Zq9hush'")
            session.run("SELECT COUNT(*) FROM orders WHERE note LIKE '%x'")
            with pytest.raises(Exception, match="1054"):
                session.run("SELECT absent FROM orders")

    async def sampled(monitor, **how):
        if samples and how.get("everything", True):
            may_end.set()
            samples[0].result()
        moment = await sample(monitor, **how)
        samples.append(samples or pool.submit(work))
        return moment

    monkeypatch.setattr(Monitor, "sample", sampled)
    before = counters(server)
    with ThreadPoolExecutor() as pool:
        try:
            assert main(["workload", server.url, "--duration", f"{SECONDS}s", "--format", "json"]) == 0
        finally:
            may_end.set()
    printed = capsys.readouterr().out
    [found] = json.loads(printed)["servers"]
    rows = [row for row in found["rows"] if row["db"] == "shop"]
    ours = [sum(row[name] for row in rows) for name in ("calls", "seconds", "errors", "rows_examined")]
    theirs = [now - then for now, then in zip(counters(server), before, strict=True)]
    with capsys.disabled():
        print(f"\n{ours} {theirs} {found['seconds']}\n" * (SECONDS > 2), end="")
    assert ours == pytest.approx(theirs, rel=0.02)
    assert min(theirs) > 0
    assert (rows[0]["name"].startswith("SELECT SLEEP"), rows[0]["estimated"]) == (True, False)
    assert sum(row["share"] for row in found["rows"]) == pytest.approx(1, abs=1e-4)
    assert "Zq9hush" not in printed


def test_without_performance_schema_the_time_is_sampled_and_says_so(mariadb, capsys):
    mariadb.session().start("SELECT SLEEP(100) /* action='=cmd()' */")
    wait_for(lambda: any("SLEEP" in (row["info"] or "") for row in mariadb.records("SHOW PROCESSLIST")))
    assert main(["workload", mariadb.url, "--duration", "2s", "--by", "tag", "--format", "csv"]) == 0
    [row] = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert (row["name"], row["estimated"], row["calls"], row["share"]) == ("action==cmd()", "true", "", "1.0")


async def test_percentiles_are_the_periods_own_and_the_lifetime_has_what_ran_before(mysql84, monkeypatch):
    monkeypatch.setattr(latency, "HISTOGRAMS_EVERY", 0)
    mysql84.sql("TRUNCATE performance_schema.events_statements_summary_by_digest")
    session, past, monitor = mysql84.session(), Rewind(), Monitor([target_of(mysql84)])
    monitor.subscribe(past.append)
    session.run("USE shop")
    session.run("SELECT SLEEP(1)")
    session.run("SELECT SLEEP(1), 1")
    try:
        await monitor.sample()
        start = (await monitor.sample())[mysql84.name].now.clock
        for _ in range(10):
            session.run("SELECT SLEEP(0.002)")
            session.run("SELECT SLEEP(0.002), 1")
        now = (await monitor.sample())[mysql84.name].now
    finally:
        await monitor.close()
    workload, lifetime = past.workload(mysql84.name, start), lifetime_workload(now)
    row = workload.rows(where={"schema": "shop"})[0]
    p95, p99, is_lifetime = workload.percentiles(row.key)
    assert (row.calls, is_lifetime, 0.002 <= p95 <= p99 < 1) == (20, False, True)
    assert workload.sample(row.key).startswith("SELECT SLEEP(")
    assert (lifetime.rows()[0].key, lifetime.rows()[0].calls) == (row.key, 22)
    assert lifetime.percentiles(row.key)[1:] == (pytest.approx(1.1, rel=0.3), True)


def test_a_server_that_cannot_be_reached_is_one_line(home, capsys):
    assert main(["workload", str(home / "no.sock")]) == 3
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--against", "10:00:00"],
        ["--since", "10:00:00"],
        ["--duration", "0"],
        ["--by", "colour"],
        ["--from", "file", "--duration", "1s"],
        ["--from", "file", "--by", "tag", "--redact"],
    ],
)
def test_wrong_usage_is_one_line(arguments, capsys):
    assert main(["workload", *arguments]) == 2
    assert capsys.readouterr().err.count("\n") == 1
