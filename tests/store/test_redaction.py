"""A secret is planted wherever a server can echo one, and looked for in all that leaves mysqltop."""

import asyncio

import pymysql
import pytest

from mysqltop.cli.main import main
from mysqltop.monitor import Monitor
from mysqltop.readings import Failure, Reading, Tick
from mysqltop.sandbox import wait_for
from mysqltop.sandbox.replication import catch_up, channel_status
from mysqltop.sources.source import Source
from mysqltop.store import observed_minutes
from mysqltop.store.open import open_past
from mysqltop.store.output import FileOutput
from mysqltop.store.recorder import Recorder
from mysqltop.store.redact import redact_tick
from tests.store.recorded import block_an_order, unpacked_bytes
from tests.support.deadlocks import deadlock
from tests.support.watching import target_of

SECRET, NUMBER, PASSWORD = "Zq9hush", 41117788, "Pw7hush"
SPELLINGS = (SECRET, SECRET.encode().hex(), str(NUMBER), f"{NUMBER + 2**31:x}")


def leaks(data, spellings=SPELLINGS):
    """List the literals that are left, each with what surrounds it."""
    data = data.lower()
    found = (data.find(spelling.lower().encode()) for spelling in spellings)
    return [data[max(at - 150, 0) : at + 30] for at in found if at >= 0]


def fails(session, sql):
    with pytest.raises(pymysql.MySQLError):
        session.run(sql)


def plant(source, replica):
    """Gives the culprit of the row lock wait."""
    source.sql("CREATE TABLE people (name VARCHAR(40) PRIMARY KEY, card INT, KEY (card))")
    source.sql("CREATE TABLE pets (owner VARCHAR(40), FOREIGN KEY (owner) REFERENCES people (name))")
    source.sql(f"INSERT INTO people VALUES ('{SECRET}', {NUMBER}), ('{SECRET}2', {NUMBER})")
    source.sql("SET GLOBAL innodb_print_all_deadlocks = ON")
    update = "UPDATE people SET card = card + 1 WHERE name = '{}'"
    deadlock(source, update.format(SECRET), update.format(f"{SECRET}2"))
    fails(source.session(), f"INSERT INTO pets VALUES ('{SECRET}3')")
    fails(source.session(), f"SELECT FROM '{SECRET}'")

    catch_up(replica, source)
    replica.sql("SET GLOBAL read_only = OFF")
    replica.sql(f"INSERT INTO people VALUES ('{SECRET}4', 0)")
    source.sql(f"INSERT INTO people VALUES ('{SECRET}4', {NUMBER})")
    wait_for(lambda: channel_status(replica)["last_sql_error"])

    prepared = source.session()
    for sql in ("XA START {}", "UPDATE orders SET total = 1 WHERE id = 9", "XA END {}", "XA PREPARE {}"):
        prepared.run(sql.format(f"'{SECRET}'"))
    holder = source.session()
    holder.run(f"SELECT GET_LOCK('{SECRET}', 0), @card := {NUMBER}")
    holder.run("BEGIN")
    holder.run(f"SELECT * FROM people WHERE name = '{SECRET}' FOR UPDATE")
    for sql in (
        f"SELECT GET_LOCK('{SECRET}', 300)",
        f'SELECT * FROM people WHERE name = "{SECRET}" FOR UPDATE',
        f"SELECT SLEEP(300), 0x{SECRET.encode().hex()}, {NUMBER}.5 /* {SECRET} */ -- {SECRET}",
        f"SELECT SLEEP(300), '{SECRET * 400}'",
        f"SELECT SLEEP(300) FROM (SELECT 1 AS password) t WHERE password <> 0 OR password = '{PASSWORD}'",
        f"ALTER TABLE people ADD note VARCHAR(40) DEFAULT '{SECRET}' COMMENT '{SECRET}'",
    ):
        source.session().start(sql)
    administrator = source.session(user="backup")
    administrator.run("BEGIN")
    administrator.run(f"PREPARE s FROM 'CREATE USER u IDENTIFIED BY ''{PASSWORD}'''")
    source.sql(f"CREATE USER v IDENTIFIED BY '{PASSWORD}'")
    return block_an_order(source, SECRET)[0]


async def record_both_ways(source, replica, directory):
    targets = [target_of(source), target_of(replica)]
    monitors = {name: Monitor(targets, interval=0.5, redact=name == "live") for name in ("plain", "live")}
    recorders = [
        Recorder(FileOutput(directory / name), print, advisors=each.advisors)
        for name, each in monitors.items()
    ]
    for monitor, recorder in zip(monitors.values(), recorders, strict=True):
        monitor.subscribe(recorder.append)

    def sees_it_all(moment):
        ids = {finding.id for diagnosis in moment.values() for finding in diagnosis.findings}
        return {"row-lock-wait", "user-lock-wait", "replication-error"} <= ids

    async with monitors["plain"], monitors["live"]:
        for monitor in monitors.values():
            await monitor.until(
                lambda moment: all("variables" in d.now.frame.latest for d in moment.values()), 60
            )
        culprit = await asyncio.to_thread(plant, source, replica)
        source.sql(f"SET GLOBAL init_connect = 'SET @note = ''{SECRET}'''")
        for monitor in monitors.values():
            await monitor.until(sees_it_all, 90)
            monitor.hurry(targets[0].name)
            monitor.hurry(targets[1].name)
            await monitor.until(lambda moment: moment[targets[0].name].now.frame.variable("init_connect"), 60)
    for recorder in recorders:
        recorder.close()
    return culprit


@pytest.mark.versions("5.7", "8.4", "mariadb")
async def test_no_planted_secret_leaves_and_the_diagnosis_stands(
    sandbox, version, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(observed_minutes, "MINUTE", 1)
    source, replica = sandbox.start_pair(version, {"performance_schema": "ON"})
    culprit = await record_both_ways(source, replica, tmp_path)
    plain, live, cut = (tmp_path / name for name in ("plain", "live", "cut"))
    assert main(["cut", str(plain), "-o", str(cut), "--redact"]) == 0

    assert len(leaks(unpacked_bytes(plain))) >= 3
    assert leaks(unpacked_bytes(plain), [PASSWORD, source.password]) == []
    for path in (live, cut):
        assert leaks(unpacked_bytes(path)) == []
        began = {(mark.id, mark.key) for mark in open_past(path).marks if mark.kind == "began"}
        assert ("row-lock-wait", str(culprit.id)) in began
        assert {"user-lock-wait", "replication-error"} <= {id for id, _ in began}
    for command in (["report", str(plain)], ["snapshot", "--from", str(plain)]):
        capsys.readouterr()
        assert main([*command, "--redact", "--format", "json"]) == 0
        printed = capsys.readouterr().out
        assert "row-lock-wait" in printed
        assert leaks(printed.encode()) == []


def redacted(reading, *sources, **tick):
    return redact_tick(Tick("db", 0, 0, (reading,), **tick), {source.name: source for source in sources})


def test_what_is_not_declared_safe_goes():
    reading = Reading("s", 0, 0, ("id", "sql", "other", "own"), [(1, f"DO {NUMBER}", NUMBER, SECRET)])
    source = Source(
        "s",
        (),
        safe_columns=frozenset({"id", "sql"}),
        statement_columns=frozenset({"sql"}),
        redactors={"own": lambda text: text[0]},
    )
    assert redacted(reading, source).readings[0].rows == [(1, "DO ?", None, "Z")]
    assert redacted(reading).readings[0].rows == [(None,) * 4]


def test_errors_lose_what_they_quote_but_keep_the_grant():
    message = f"Can't convert string 'SELECT 'x', {NUMBER} ...' from utf8mb4"
    tick = redacted(Reading("s", 0, 0, failure=Failure(message, 3854, "GRANT")), error=message)
    assert tick.error == "Can't convert string ?"
    assert tick.readings[0].failure == Failure(tick.error, 3854, "GRANT")
