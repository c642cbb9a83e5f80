"""What the baseline learns, keeps and forgets, and whom the comparison blames."""

import random

import pytest

from mysqltop.api.database_time import read_baseline
from mysqltop.model.database_time.tracker import ACCEPTED_AFTER
from mysqltop.store.moments import moment_at
from mysqltop.store.rewind import Rewind
from tests.support.traffic import Call, Traffic

LOOKUP = "SELECT `total` FROM `orders` WHERE `customer_id` = ?"
REPORT = "SELECT COUNT ( * ) FROM `coupons`"
PAY = "UPDATE `orders` SET `state` = ? WHERE `id` = ?"
SCAN = Call(45, 0.036, 250_000)


def shop(**how):
    return Traffic({LOOKUP: Call(45, 0.0004, 5), REPORT: Call(4, 0.16, 40_000), PAY: Call(20, 0.001)}, **how)


def told(findings):
    return [(finding.id, finding.severity, finding.statement) for finding in findings]


SLOWER = [("statement-slower", "warning", "SELECT total FROM orders WHERE customer_id = ?")]


def test_a_slowdown_of_an_hour_is_still_raised_and_is_the_same_when_jumped_to():
    server = shop()
    assert not server.run(35)
    server.calls[LOOKUP] = SCAN
    assert told(server.run(10)) == SLOWER
    [finding] = server.run(3600)
    assert told([finding]) == SLOWER and "up from 5" in finding.title
    assert all(update.diagnosis.findings for update in server.updates[9:])
    past = Rewind(seconds=7200)
    for update in server.updates:
        past.append(update)
    for update in server.updates[::37]:
        past.rest()
        assert moment_at(past, update.tick.clock, server.advisors)["db"].findings == update.diagnosis.findings
    server.calls[LOOKUP] = Call(45, 0.0004, 5)
    assert not server.run(10)


def test_someone_who_arrives_late_is_told_from_the_lifetime_counters_for_as_long_as_it_lasts():
    server = shop(known_for=600)
    server.calls[LOOKUP] = SCAN
    assert told(server.run(10)) == SLOWER
    [finding] = server.run(3600)
    assert told([finding]) == SLOWER and "lifetime counters" in finding.evidence[-1]


def test_a_new_level_is_accepted_when_the_user_says_so():
    server = shop()
    server.run(60)
    server.calls[LOOKUP] = SCAN
    assert server.run(30) and server.pipeline.accept_as_normal("db")
    assert not server.run(5) and not server.run(120)
    server.calls[LOOKUP] = Call(45, 0.2, 1_500_000)
    assert told(server.run(10)) == SLOWER


@pytest.mark.slow
def test_a_new_level_is_accepted_by_itself_after_hours():
    server = shop()
    server.run(60)
    server.calls[LOOKUP] = SCAN
    assert server.run(int(ACCEPTED_AFTER) - 60)
    assert not server.run(120)


def test_traffic_that_begins_after_a_long_quiet_has_a_baseline_within_a_minute():
    server = Traffic({PAY: Call(0.2, 0.001)})
    server.run(1800)
    server.calls[LOOKUP] = Call(45, 0.0004, 5)
    server.run(45)
    assert not server.alarms()
    server.calls[LOOKUP] = SCAN
    assert told(server.run(10)) == SLOWER


def test_the_victim_of_a_lock_is_not_accused_nor_is_the_costliest_statement():
    server = shop()
    server.run(40)
    server.calls[PAY] = Call(20, 0.1, locked=0.98)
    server.run(30)
    assert {finding.id for finding in server.alarms()} <= {"slowdown"}


def test_when_all_are_slower_alike_nobody_is_accused_and_what_was_ruled_out_is_said():
    server = shop()
    server.run(40)
    for call in server.calls.values():
        call.seconds *= 5
    server.calls["SELECT `name` FROM `flags`"] = Call(10, 0.002)
    [finding] = server.run(15)
    assert told([finding]) == [("slowdown", "warning", None)]
    assert "Ruled out: more rows examined, new or more frequent statements" in finding.title


def test_a_change_that_hurts_nobody_is_a_note():
    server = shop()
    server.run(40)
    server.calls[LOOKUP] = Call(45, 0.004, 2000)
    assert told(server.run(10)) == [("statement-slower", "info", SLOWER[0][2])]


def test_only_errors_that_are_new_count():
    server = shop()
    server.calls[PAY].failing = 0.4
    assert not server.run(300)
    server.calls[LOOKUP].failing = 0.2
    assert told(server.run(10)) == [("statements-failing", "warning", SLOWER[0][2])]


def test_one_bad_moment_is_neither_raised_nor_learnt():
    server = shop()
    server.run(40)
    server.calls[LOOKUP] = SCAN
    server.run(5)
    server.calls[LOOKUP] = Call(45, 0.0004, 5)
    server.run(60)
    assert not server.alarms()
    assert read_baseline(server.updates[-1].diagnosis.now).total.load == pytest.approx(0.68, rel=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_traffic_that_only_rises_falls_and_is_replaced_raises_nothing(seed):
    chance, server = random.Random(seed), shop(seed=seed, known_for=seed * 1000)
    for deploy in range(8):
        step = chance.uniform(0.9, 1.08)
        for _ in range(6):
            for call in server.calls.values():
                call.per_second *= step
            server.run(10)
        if chance.random() < 0.4:
            server.calls = {f"{text} LIMIT x{deploy}": call for text, call in server.calls.items()}
    assert not server.alarms()
