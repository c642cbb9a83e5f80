"""Servers that no staged case resembles: busy, uneven, up for a year, or seldom sampled."""

import math
import random

import pytest
from msgspec.structs import replace

from mysqltop.api.database_time import compare_recent, read_baseline, read_changes, read_period
from mysqltop.model.database_time.baseline import Baseline, Usual
from mysqltop.model.database_time.excess import excess_of
from mysqltop.model.database_time.period import Period, Sample, StatementWork, Work
from mysqltop.model.database_time.tracker import without_computed
from mysqltop.model.statements import COUNTERS
from mysqltop.pipeline import Pipeline
from mysqltop.readings import Failure, Reading, Tick
from mysqltop.store.moments import moment_at
from mysqltop.store.rewind import Rewind
from tests.model.test_baseline import LOOKUP, PAY, SCAN, SLOWER, shop, told
from tests.support.traffic import BEGAN, Call, Traffic

YEAR = 365 * 86400
SESSION_COLUMNS = ("id", "user", "host", "db", "command", "state", "time", "info")


class Busy(Traffic):
    """Fifty active sessions in 80 statements, whose rates and costs scatter from one period to the next."""

    def __init__(self, seed):
        self._luck = luck = random.Random(seed)
        self._means = {}
        for rank in range(1, 81):
            latency = 10 ** luck.uniform(-3.3, -0.7)
            call = Call(10 / rank / latency, latency, int(latency * 1e5), indexed=True)
            self._means[f"SELECT `a` FROM `t{rank}` WHERE `b` = ?"] = call
        super().__init__({**self._means, LOOKUP: Call(45, 0.0004, 5)}, seed, known_for=YEAR)

    def _around_one(self, variance):
        spread = math.log(1 + variance)
        return self._luck.lognormvariate(-spread / 2, math.sqrt(spread))

    def run(self, seconds):
        for _ in range(seconds // 5):
            for text, mean in self._means.items():
                cost = self._around_one(16 / max(5 * mean.per_second, 1))
                rate = mean.per_second * self._around_one(0.1)
                self.calls[text] = Call(rate, mean.seconds * cost, round(mean.rows * cost), indexed=True)
            findings = super().run(5)
        return findings


def baseline_of(server):
    return read_baseline(server.updates[-1].diagnosis.now)


@pytest.mark.parametrize("seed", range(4))
def test_the_scatter_of_a_busy_server_raises_nothing_and_is_learnt(seed):
    server = Busy(seed)
    server.run(240)
    assert not server.alarms()
    assert baseline_of(server).kind == "watched" and baseline_of(server).seconds > 180


@pytest.mark.parametrize(
    "call", [SCAN, Call(45, 0.036, 9000, indexed=True)], ids=["index lost", "worse index"]
)
def test_a_small_slowdown_on_a_busy_server_is_named_and_is_the_same_when_jumped_to(call):
    server = Busy(0)
    server.run(60)
    server.calls[LOOKUP] = call
    assert told(server.run(15)) == SLOWER == told(server.run(120))
    past = Rewind(seconds=600)
    for update in server.updates:
        past.append(update)
    for update in server.updates[10:18]:
        past.rest()
        assert moment_at(past, update.tick.clock, server.advisors)["db"].findings == update.diagnosis.findings


def test_new_work_on_a_busy_server_is_not_said_to_fill_cpus_that_nobody_waits_for():
    server = Busy(0)
    server.run(60)
    server.calls["SELECT `b` FROM `news`"] = Call(1000, 0.01)
    assert told(server.run(20)) == [("load-spike", "info", "SELECT b FROM news")]


@pytest.mark.parametrize("indexed", [True, False])
def test_one_unlucky_call_in_a_snapshot_is_no_changed_plan(indexed):
    search = "SELECT `id` FROM `orders` WHERE `note` LIKE ?"
    server = Traffic({PAY: Call(20, 0.001), search: Call(0.2, 0.05, 2000)}, known_for=YEAR)
    # One call in ten has always gone without the index.
    server._counters[search]["no_index"] = server._counters[search]["calls"] // 10
    server.run(5)
    server.calls[search] = Call(0.2, 4, 200_000, indexed=indexed)
    server.run(5)
    assert not server.alarms()


def test_a_lifetime_sum_of_time_that_has_wrapped_is_no_baseline():
    server = Traffic({PAY: Call(1000, 0.0007)}, known_for=YEAR)
    server._counters[PAY]["microseconds"] = 10**12
    assert not server.run(10)


def test_the_period_in_which_a_sum_of_time_wraps_has_its_load():
    server = Traffic({PAY: Call(1000, 0.0007)}, known_for=YEAR)
    server._counters[PAY]["microseconds"] = 2**64 // 10**6 - 5 * 10**6
    server.run(10)
    assert compare_recent(server.updates[-1].diagnosis.window).now.period.load == pytest.approx(0.7, rel=0.4)


@pytest.mark.parametrize("watched", [5, 60], ids=["lifetime", "watched"])
def test_a_few_syntax_errors_before_do_not_hide_a_flood_of_them(watched):
    server, errors = shop(known_for=3600), 50

    def run(seconds, each_period):
        nonlocal errors
        for _ in range(seconds // 5):
            errors += each_period
            row = [errors if name in ("calls", "errors") else 0 for name in COUNTERS]
            server.tables["statement_totals"] = (("name", *COUNTERS), [("statement/sql/error", *row)])
            findings = server.run(5)
        return [(finding.id, finding.severity) for finding in findings]

    assert not run(watched, 2) and not run(5, 8)
    assert run(10, 100) == [("statements-failing", "warning")]


def test_a_standby_that_waits_for_a_user_lock_does_not_keep_the_baseline_from_being_learnt():
    server = shop()
    for age in range(1000, 1060, 5):
        standby = (7, "cron", "app1", "shop", "Query", "User lock", age, "SELECT GET_LOCK('leader', -1)")
        server.tables["sessions"] = (SESSION_COLUMNS, [standby])
        server.run(5)
    assert baseline_of(server).kind == "watched"


def sampled(interval, active):
    """Return the updates of a server without performance_schema, given each tick's active sessions."""
    pipeline, updates = Pipeline(shop().advisors), []
    for position, count in enumerate(active):
        now = BEGAN + position * interval
        sessions = [(9 + n, "app", "web", "shop", "Query", "executing", 0, PAY) for n in range(count)]
        tables = {
            "status": (("name", "value"), [("Questions", 200 * position * interval)]),
            "variables": (("name", "value"), [("performance_schema", "OFF")]),
            "sessions": (SESSION_COLUMNS, sessions),
        }
        readings = tuple(Reading(name, now, now, *table) for name, table in tables.items())
        updates.append(pipeline.add(Tick("db", now, now, readings, own_sessions=(1,), interval=interval)))
    return updates


@pytest.mark.parametrize("interval", [5, 10, 60])
def test_seldom_samples_give_the_true_load_and_chance_sightings_are_no_slowdown(interval):
    window = sampled(interval, [2] * 6)[-1].diagnosis.window
    assert compare_recent(window).now.period.load == pytest.approx(2)
    chance = random.Random(1)
    updates = sampled(interval, [int(chance.random() < 0.2) for _ in range(200)])
    assert not [f for update in updates for f in update.diagnosis.findings if f.severity != "info"]
    slow = sampled(interval, [int(chance.random() < 0.2) for _ in range(30)] + [6] * 4)
    assert "warning" in {finding.severity for finding in slow[-1].diagnosis.findings}


def replayed(server, change):
    """Return the updates after a function has changed each tick's readings."""
    pipeline = Pipeline(server.advisors)
    ticks = (without_computed(update.tick) for update in server.updates)
    return [
        pipeline.add(replace(tick, readings=tuple(change(position, each) for each in tick.readings)))
        for position, tick in enumerate(ticks)
    ]


def test_one_failed_read_of_the_digests_neither_ends_a_finding_nor_makes_a_period_of_samples():
    server = shop()
    server.tables["sessions"] = (SESSION_COLUMNS, [])
    server.run(40)
    server.calls[LOOKUP] = SCAN
    server.run(40)

    def failing(position, reading):
        fails = position == 12 and reading.source == "digests"
        return replace(reading, rows=(), failure=Failure("timed out", 3024)) if fails else reading

    for update in replayed(server, failing)[10:]:
        assert told(update.diagnosis.findings) == SLOWER and not read_period(update.diagnosis.now).estimated


def test_a_digest_that_is_listed_twice_does_not_shift_the_blame():
    server = Traffic({PAY: Call(20, 0.001), LOOKUP: Call(45, 0.0004, 5)})
    server.run(40)
    server.calls[LOOKUP] = SCAN
    server.run(10)

    def doubled(_, reading):
        return (
            replace(reading, rows=[reading.rows[0], *reading.rows])
            if reading.source == "digests"
            else reading
        )

    assert told(replayed(server, doubled)[-1].diagnosis.findings) == SLOWER


def test_a_baseline_with_more_errors_than_calls_raises_no_exception():
    server = shop()
    server.calls[PAY].failing = 0.5
    server.run(40)
    now = compare_recent(server.updates[-1].diagnosis.window).now
    odd = {key: usual._replace(error_share=1.5) for key, usual in now.baseline.entries["statement"].items()}
    baseline = replace(now.baseline, entries={"statement": odd})
    assert not any(excess_of(each, now.period, baseline).errors for each in now.period.statements.values())


def test_changes_that_recur_do_not_push_out_the_dropped_index():
    server = shop()
    server.run(40)
    server.calls[LOOKUP] = SCAN
    dropped = (server.now + 1, "shop", "ALTER TABLE `orders` DROP INDEX `by_customer`", 1)
    for run in range(40):
        job = (server.now + 2, "shop", "DROP TABLE `staging`", run + 1)
        server.tables["schema_changes"] = (("time", "db", "text", "calls"), [dropped, job])
        server.tables["accounts"] = (("user", "host"), [("app", f"pod{run}")])
        findings = server.run(5)
    assert "Index by_customer was dropped" in findings[0].title
    assert len(read_changes(server.updates[-1].diagnosis.now).all) == 30


def one_statement(work, usual, **period):
    statement = StatementWork("key", "shop", PAY, work, "digest")
    baseline = Baseline(kind="watched", entries={"statement": {"key": usual}})
    return excess_of(statement, Period(seconds=5, statements={"key": statement}, **period), baseline)


@pytest.mark.parametrize("calls_before", [0, 1, 2, 5, 10, 20])
def test_a_few_calls_without_an_error_do_not_make_the_usual_errors_new(calls_before):
    usual = Usual(25, 0.01, 0.0004, calls=calls_before)
    assert not one_statement(Work(0.05, 125, 0.05, errors=50), usual).errors
    assert one_statement(Work(0.05, 125, 0.05, errors=125), usual).errors


@pytest.mark.parametrize("seen_waiting", [0, 1, 3])
@pytest.mark.parametrize(("row_lock_load", "reason"), [(1.05, "lock"), (0.0, "slower")])
def test_counted_row_lock_waits_outweigh_unlucky_samples(seen_waiting, row_lock_load, reason):
    """Lock time alone does not: on MySQL 5.7 and MariaDB it includes parsing."""
    waits = {"row lock": seen_waiting, "commit": 8 - seen_waiting}
    samples = [
        Sample(PAY, "shop", "app", "", None, wait, "", None, seen, "key") for wait, seen in waits.items()
    ]
    work, usual = Work(5.9, 740, 5.9, 5.4, rows_affected=740), Usual(150, 0.06, 0.0004, calls=4000)
    assert (
        one_statement(work, usual, samples=samples, levels={"row_lock_load": row_lock_load}).reason == reason
    )


@pytest.mark.parametrize(
    ("well_for", "blamed"), [(0, "statement-slower"), (30, "slowdown"), (120, "slowdown")]
)
@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE `orders` ADD INDEX `by_state` ( `state` )",
        "ALTER TABLE `orders` ADD FOREIGN KEY ( `state` ) REFERENCES `states` ( `id` )",
    ],
)
def test_a_change_after_which_writes_were_well_is_not_blamed_for_them(change, well_for, blamed):
    server = shop()
    server.run(40)
    server.tables["schema_changes"] = (("time", "db", "text", "calls"), [(server.now + 1, "shop", change, 1)])
    if well_for:
        server.run(well_for)
    server.calls[PAY] = Call(20, 0.06)
    assert [finding.id for finding in server.run(15)] == [blamed]


@pytest.mark.parametrize(
    "later", ["DROP INDEX `by_state`", "ALTER INDEX `by_state` INVISIBLE", "COMMENT = ?"]
)
def test_slow_writes_are_not_put_down_to_a_later_change_that_adds_no_work(later):
    server = shop()
    server.run(40)
    changes = [(server.now + 1, "shop", "ALTER TABLE `orders` ADD INDEX `by_state` ( `state` )", 1)]
    server.tables["schema_changes"] = (("time", "db", "text", "calls"), changes)
    server.calls[PAY] = Call(20, 0.06)
    server.run(15)
    changes = [*changes, (server.now + 1, "shop", f"ALTER TABLE `orders` {later}", 1)]
    server.tables["schema_changes"] = (("time", "db", "text", "calls"), changes)
    assert server.run(5)[0].title.endswith("1 index was added 19s ago.")


@pytest.mark.parametrize(
    "trouble", [{LOOKUP: SCAN}, {PAY: Call(20, 0.06)}, {PAY: Call(20, 0.001, failing=1)}]
)
def test_a_burst_of_sessions_does_not_interrupt_lasting_trouble(trouble):
    server = shop()
    server.run(40)
    server.calls |= trouble
    found = told(server.run(20))
    for running in (9, 2, 2, 2, 9, 2):
        uptime = server.now + 5 - BEGAN
        server.tables["status"] = (("name", "value"), [("Uptime", uptime), ("Threads_running", running)])
        assert told(server.run(5)) == found != []
