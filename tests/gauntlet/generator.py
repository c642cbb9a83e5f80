"""Slowdowns that nobody tuned for: a seed gives a schema, a traffic mix, a cause of some size, and decoys.

Seeds below 1000 are for developing advisors. The others are held out, to measure them.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from mysqltop.sandbox import Expected, slowdown
from mysqltop.sandbox.incidents.slowdowns.new_work import ENOUGH_TO_FILL_CPUS
from mysqltop.sandbox.incidents.slowdowns.resources import starve_of_cpu
from mysqltop.sandbox.incidents.slowdowns.statements import KEEPS_ITS_PLAN
from mysqltop.sandbox.incidents.slowdowns.traffic import deploy, expect, plant_stale_statistics
from tests.gauntlet import application as templates
from tests.gauntlet.application import ROWS_PER_OWNER, Application, Table


@dataclass
class Cause:
    finding: str
    about: str
    begin: Callable[..., Expected]
    """Takes the stage, and the loads of the steady clients."""
    prepare: Callable[..., object] = lambda server: None
    """Runs before the traffic starts."""


def _describe(client):
    return f"{client.account} sends {'prepared ' * client.prepared}{client.sql}"


def _by_statements(app, change, undo, **expected):
    """A cause that is one statement, and is fixed by another."""

    def begin(stage, loads):
        deploy(stage.server, f"USE {app.schema}", change)
        return expect(mend=lambda: deploy(stage.server, f"USE {app.schema}", undo), **expected)

    return begin


def _by_new_client(app, client):
    def begin(stage, loads):
        load = client.start(stage.server, app.schema)
        return expect(sessions=load.ids, statement=[client.fingerprint], mend=load.stop)

    return begin


def _add_lock_victims(app, sessions):
    app.add(app.large, templates.WRITE_BY_ID, app.large.rows, sessions, app.chance.uniform(0.06, 0.12))


def _lose_index(app, template, sessions):
    table = app.large
    client = app.add(table, template, table.rows // ROWS_PER_OWNER, sessions, app.chance.uniform(0.04, 0.08))
    change = app.chance.choice(["ALTER TABLE {name} DROP INDEX {index}", "DROP INDEX {index} ON {name}"])
    undo = f"ALTER TABLE {table.name} ADD INDEX {table.index} ({table.owner})"
    begin = _by_statements(
        app, change.format(**vars(table)), undo, statement=[client.fingerprint], words=[table.index]
    )
    return Cause("statement-slower", f"Index {table.index} is dropped, and {_describe(client)}", begin)


def index_dropped(app):
    return _lose_index(app, app.chance.choice(templates.BY_OWNER), app.chance.randint(3, 5))


def index_dropped_with_lock_victims(app):
    """The UPDATE now locks every row, and those that wait for it may take more time than it does."""
    _add_lock_victims(app, app.chance.randint(2, 5))
    return _lose_index(app, templates.WRITE_BY_OWNER, app.chance.randint(1, 2))


def stale_statistics(app):
    table, other = app.large, app.small[0]
    join = (
        f"SELECT SUM(b.{{amount}}) FROM {other.name} a JOIN {{name}} b ON b.{{owner}} = a.id"
        f" WHERE a.{other.owner} = ?"
    )
    client = app.add(table, join, other.rows // ROWS_PER_OWNER, app.chance.randint(3, 4), 0.08)
    stale = partial(plant_stale_statistics, schema=app.schema, table=table.name)
    begin = _by_statements(
        app, f"FLUSH TABLES {table.name}", f"ANALYZE TABLE {table.name}", statement=[client.fingerprint]
    )
    return Cause("statement-slower", f"Statistics go stale, and {_describe(client)}", begin, stale)


def new_statement(app):
    chance = app.chance
    account = chance.choice([app.newcomer, app.accounts[0]])
    sessions = ENOUGH_TO_FILL_CPUS + chance.randint(0, 3)
    client = app.client(
        app.large, chance.choice(templates.SCANS), 900, sessions, chance.uniform(0, 0.005), account
    )
    return Cause("load-spike", f"For the first time, {_describe(client)}", _by_new_client(app, client))


def flood(app):
    span = 1000 * app.chance.randint(5, 12)
    page = f"SELECT MIN({{amount}}) FROM {{name}} WHERE id BETWEEN ? AND ? + {span}"
    sessions = ENOUGH_TO_FILL_CPUS + app.chance.randint(2, 5)
    client = app.add(app.large, page, app.large.rows - span, sessions, app.chance.uniform(0.5, 1))
    position = len(app.clients) - 1

    def begin(stage, loads):
        load = loads[position]
        load.pause = 0
        return expect(
            sessions=load.ids,
            statement=[client.fingerprint],
            mend=lambda: setattr(load, "pause", client.pause),
        )

    return Cause("load-spike", f"Far more often than before, {_describe(client)}", begin)


def job_with_lock_victims(app):
    _add_lock_victims(app, app.chance.randint(4, 7))
    job = app.chance.choice(
        [
            "DELETE FROM {name} WHERE {amount} = ? AND {state} = 3",
            "UPDATE {name} SET {state} = {state} + {owner} WHERE {amount} = ?",
        ]
    )
    client = app.client(app.large, job, 999, 1, app.chance.uniform(0.002, 0.01), app.newcomer)
    return Cause("load-spike", f"A job begins: {_describe(client)}", _by_new_client(app, client))


def _break(app, change, undo):
    """Give one client a table to itself, so that only its statement fails."""
    table = Table("preferences", 2000, "member_id", "quota", app.chance.choice(["theme", "locale"]), "ix")
    app.small.append(table)
    template = app.chance.choice([templates.BY_OWNER[2], templates.WRITE_BY_ID])
    client = app.add(table, template, 400, app.chance.randint(2, 3), app.chance.uniform(0.04, 0.1))
    change, undo = (sql.format(account=client.account, **vars(table)) for sql in (change, undo))
    begin = _by_statements(app, change, undo, statement=[client.fingerprint], words=[table.name])
    return Cause("statements-failing", f"{change}, and {_describe(client)}", begin)


def column_renamed(app):
    rename = "ALTER TABLE {{name}} CHANGE {} {} INT NOT NULL"
    return _break(app, rename.format("{state}", "{state}_v2"), rename.format("{state}_v2", "{state}"))


def table_renamed(app):
    return _break(app, "RENAME TABLE {name} TO old_{name}", "RENAME TABLE old_{name} TO {name}")


def grant_revoked(app):
    return _break(app, "REVOKE ALL ON {name} FROM {account}", "GRANT ALL ON {name} TO {account}")


def slow_fsync(app):
    milliseconds = app.chance.randint(20, 90)
    app.add(app.small[0], templates.WRITE_BY_ID, app.small[0].rows, app.chance.randint(4, 8), 0.1)

    def begin(stage, loads):
        stage.server.disk.delay("s", "/data/", milliseconds)
        return expect(mend=stage.server.disk.release)

    durable = "SET GLOBAL innodb_flush_log_at_trx_commit = 1"
    return Cause(
        "commit-stall", f"An fsync takes {milliseconds} ms", begin, lambda server: server.sql(durable)
    )


def cpu_taken(app):
    program = app.chance.choice(["ffmpeg", "xz", "clamscan", "cc1plus", "java"])
    app.add(app.large, "SELECT MIN({amount}) FROM {name} WHERE id BETWEEN ? AND ? + 3000", 9000, 4, 0.1)
    return Cause(
        "cpu-starved", f"{program} takes the CPUs", lambda stage, loads: starve_of_cpu(stage, program)
    )


CAUSES = {
    index_dropped: 4,
    index_dropped_with_lock_victims: 2,
    stale_statistics: 2,
    new_statement: 4,
    flood: 2,
    job_with_lock_victims: 2,
    column_renamed: 1,
    table_renamed: 1,
    grant_revoked: 1,
    slow_fsync: 1,
    cpu_taken: 1,
}
"""Each with how often it is drawn."""


def _decoys(app):
    """By name, harmless things that happen just before the cause. Each takes the server."""
    chance, table = app.chance, app.chance.choice(app.small)
    name = f"{app.schema}.{table.name}"
    ddl = chance.choice([f"ADD INDEX extra ({table.state})", "ADD COLUMN remark INT", "COMMENT 'tidied'"])
    lookup = app.client(table, "SELECT COUNT(*) FROM {name} WHERE id < ?", 50, account=app.spare_account)
    variable = chance.choice(["long_query_time = 3", "max_connections = 300", "wait_timeout = 7200"])
    decoys = {
        "a harmless ALTER": lambda server: deploy(server, f"ALTER TABLE {name} {ddl}"),
        "a harmless new statement": lambda server: lookup.start(server, app.schema),
        "a harmless SET GLOBAL": lambda server: deploy(server, f"SET GLOBAL {variable}"),
    }
    return {name: decoy for name, decoy in decoys.items() if chance.random() < 0.5}


def generate(seed):
    """The incident of this seed, which is the same on every machine but for its number of sessions."""
    chance = random.Random(seed)
    app = Application(chance)
    (kind,) = chance.choices(list(CAUSES), CAUSES.values())
    decoys = _decoys(app)
    names = list(decoys)
    if chance.random() < 0.7:
        table = chance.choice([app.large, app.small[0]])
        pause = table.rows / 100_000 * chance.uniform(0.6, 1) + 0.15
        app.add(table, "SELECT COUNT(*), MAX({state}) FROM {name} WHERE {amount} <> ?", 999, 1, pause)
        names.append("a scan that is always the costliest")
    cause = kind(app)

    def staging(stage):
        server = stage.server
        app.install(server)
        cause.prepare(server)
        loads = app.start(server)
        stage.watch_baseline()
        for decoy in decoys.values():
            decoy(server)
        return cause.begin(stage, loads)

    staging.__name__ = kind.__name__
    staging.__doc__ = f"{cause.about}. Decoys: {', '.join(names) or 'none'}."
    light = cause.finding in ("statements-failing", "commit-stall")
    how = {"heavy": not light, "alone": kind is cpu_taken, "slow_disk": kind is slow_fsync}
    cannot = KEEPS_ITS_PLAN if kind is stale_statistics else {}
    return slowdown(f"seed-{seed}", cause.finding, cannot=cannot, **how)(staging)
