"""Amazon RDS and Aurora, from readings built to their manuals."""

import pytest
from msgspec.structs import replace

from mysqltop.actions.offer import fix_offer
from mysqltop.actions.run import perform
from mysqltop.advice.engine import Advisors
from mysqltop.advice.loader import load_advisors
from mysqltop.advice.providers import SKIPPED_CHECKS, for_provider
from mysqltop.api import Fix
from mysqltop.api.testing import history
from mysqltop.model.aurora import read_aurora
from mysqltop.model.replication.syntax import channel_statement, skip_statements
from mysqltop.model.window import Window
from mysqltop.sources.provider import AURORA_INSTANCES
from tests.advice.looking import checks, diagnose, lasting, look, options_of
from tests.support.watching import watch

RDS = {
    "basedir": "/rdsdbbin/mysql-8.4.3.R1/",
    "sql_mode": "NO_ENGINE_SUBSTITUTION",
    "binlog_expire_logs_seconds": "0",
    "innodb_doublewrite": "OFF",
    "local_infile": "ON",
    "performance_schema": "OFF",
    "bind_address": "*",
}
AURORA = RDS | {"aurora_version": "3.08.0", "aurora_server_id": "w", "sql_mode": "", "log_bin": "OFF"}


def with_variables(frame, variables):
    old = frame.latest["variables"]
    new = replace(old, rows=list({**old.pairs, **variables}.items()))
    return type(frame).first(replace(frame.tick, readings=tuple({**frame.latest, "variables": new}.values())))


@pytest.mark.parametrize("stock", [RDS, AURORA], ids=["rds", "aurora"])
async def test_stock_settings_raise_nothing_and_others_go_to_the_parameter_group(mysql84, stock):
    frame = await look(mysql84)
    assert not diagnose(lasting(with_variables(frame, stock), 0))
    changed = with_variables(frame, stock | {"innodb_flush_log_at_trx_commit": "2"})
    [fix] = diagnose(lasting(changed, 0))["commit-not-durable"].fix
    assert fix.text.endswith("each commit. Set innodb_flush_log_at_trx_commit=1 in the parameter group.")
    assert not (fix.sql or fix.undo or options_of(fix))


def test_only_checks_that_exist_are_skipped():
    assert SKIPPED_CHECKS["aurora"] <= set(checks())


@pytest.mark.parametrize("version", ["5.7.44", "8.4.3", "10.11.9-MariaDB"])
def test_statements_become_procedures(version):
    now = history(version=version, variables=RDS, seconds=0).now

    def fitted(sql):
        return for_provider(Fix("Do it.", sql, undo=sql), now.frame)

    assert fitted("KILL 7").sql == "CALL mysql.rds_kill(7)"
    assert fitted("KILL QUERY 7").sql == "CALL mysql.rds_kill_query(7)"
    assert (
        fitted(channel_statement(now.server, "START", "", "IO_THREAD")).sql
        == "CALL mysql.rds_start_replication"
    )
    stop = fitted(channel_statement(now.server, "STOP", "it's"))
    assert stop.sql == stop.undo == "CALL mysql.rds_stop_replication_for_channel('it''s')"
    skip = Fix("Skip: " + "; ".join(skip_statements(now.server, "", "abc:5")))
    assert for_provider(skip, now.frame).text.startswith("Skip: CALL mysql.rds_skip_")
    assert fitted("RESET MASTER").sql is None
    assert fitted("XA ROLLBACK 'a'").sql == "XA ROLLBACK 'a'"


def test_a_server_of_ones_own_keeps_its_fixes():
    frame = history(seconds=0).now.frame
    for sql in ("KILL 7", "KILL QUERY 7", "SET GLOBAL sync_binlog = 1", "START REPLICA"):
        assert for_provider(Fix("Do it.", sql), frame) == Fix("Do it.", sql)


async def test_a_kill_by_procedure_keeps_its_guards(sandbox):
    server = sandbox.start("5.7")
    server.sql("CREATE PROCEDURE mysql.rds_kill(id BIGINT) KILL id")
    holder = server.session()
    fix = Fix("End it.", f"CALL mysql.rds_kill({holder.id})")
    async with watch(server) as watching:
        for moves_on, result in ((True, "skipped"), (False, "done")):
            holder.run("BEGIN")
            holder.run("UPDATE orders SET total = total + 1 WHERE id = 7")
            await watching.ticks(3)
            offer = fix_offer(await watching.snapshot(lambda s: s.sessions.by_id[holder.id].transaction), fix)
            if moves_on:
                holder.run("COMMIT")
            [outcome] = await perform(watching.monitor, offer)
            assert (outcome.step.sql, outcome.result) == (fix.sql, result)


def instance(name, lag=20, view=None, updated_ago=0):
    row = {"name": name, "is_writer": int(name == "w"), "lag_milliseconds": lag, "updated_ago": updated_ago}
    return row | {"oldest_read_view": view}


def aurora_findings(instances, growth=0, moving=False):
    made = history(
        variables=AURORA,
        metrics={"trx_rseg_history_len": 2_000_000},
        rates={"trx_rseg_history_len": growth},
        rows={"aurora_instances": instances},
    )
    window = None
    for step, snapshot in enumerate(made.snapshots):
        *others, answer = snapshot.frame.tick.readings
        rows = [(*row[:-1], row[-1] and row[-1] + step * moving) for row in answer.rows]
        tick = replace(
            snapshot.frame.tick, readings=(*others, replace(answer, rows=rows, query="read views"))
        )
        window = window.advance(tick) if window else Window.first(tick)
    advisors = Advisors(a for a in load_advisors(user=False).all if a.id.startswith(("aurora", "purge")))
    found = advisors.diagnose(window.now.name, {window.now.name: window})
    assert not advisors.problems
    return [(finding.id, finding.key) for finding in found]


def test_a_lagging_reader_is_named_but_not_a_deleted_one():
    instances = [instance("w"), instance("a"), instance("b", 45_000), instance("gone", 900_000, None, 9000)]
    assert aurora_findings(instances) == [("aurora-reader-lag", "b")]


def test_the_reader_whose_view_stands_still_blocks_purge():
    instances = [instance("w"), instance("a", view=900), instance("b", view=500)]
    assert aurora_findings(instances, growth=300) == [("aurora-reader-blocks-purge", "b")]
    assert aurora_findings(instances, growth=300, moving=True) == []
    assert aurora_findings(instances, growth=0) == []


def test_the_statements_read_a_table_like_auroras(mysql84):
    mysql84.sql(
        "CREATE TABLE replica_host_status (server_id VARCHAR(100), session_id VARCHAR(100),"
        " replica_lag_in_milliseconds DOUBLE, last_update_timestamp DATETIME(6))"
    )
    mysql84.sql("INSERT INTO replica_host_status VALUES ('w', 'MASTER_SESSION_ID', 0, UTC_TIMESTAMP())")
    mysql84.sql("INSERT INTO replica_host_status VALUES ('r', 'a-uuid', 1500, UTC_TIMESTAMP())")
    rows = mysql84.records(AURORA_INSTANCES.queries[-1].sql.replace("information_schema.", ""))
    aurora = read_aurora(history(variables=AURORA, rows={"aurora_instances": rows}, seconds=0).now)
    assert [(reader.name, reader.lag) for reader in aurora.readers] == [("r", 1.5)]
    assert "oldest_read_view" in aurora.unavailable
