"""What the slowdown cases are built from, and how they are judged."""

from types import SimpleNamespace

import pymysql
import pytest

from mysqltop.api import Finding, Fix
from mysqltop.sandbox import wait_for
from mysqltop.sandbox.load import Totals
from mysqltop.sandbox.prepared import Prepared
from tests.gauntlet import generator, harm, rules
from tests.gauntlet.case import Expectation

LOOKUP = Expectation(
    server="db",
    finding="statement-slower",
    severity="warning",
    sessions=(7,),
    sessions_optional=True,
    statement=("FROM purchases WHERE buyer_id",),
    client=("app", "storefront"),
    clears_within=20,
)
RIGHT = {
    "id": "statement-slower",
    "severity": "warning",
    "title": "A lookup by storefront is slower",
    "statement": "select SUM ( `total` ) from `purchases` WHERE `buyer_id` = ?",
    "fix": (Fix("Add the index"),),
}


def moment_with(**changes):
    return {"db": SimpleNamespace(findings=[Finding(**RIGHT | changes)])}


@pytest.mark.parametrize("changes", [{}, {"sessions": (7,)}])
def test_a_statement_is_recognised_in_its_digest_and_its_sessions_are_optional(changes):
    moment = moment_with(**changes)
    assert not rules.fault(moment, [LOOKUP])
    assert not rules.wrong_blame(moment, [LOOKUP])


@pytest.mark.parametrize(
    ("changes", "complaint", "blames"),
    [
        ({"statement": "SELECT * FROM `order_lines`"}, "has the statement", True),
        ({"statement": "SELECT * FROM `order_lines`", "id": "load-spike"}, "is not raised", True),
        ({"sessions": (7, 8)}, "names [7, 8]", True),
        ({"statement": None}, "has the statement None", False),
        ({"title": "A lookup is slower"}, "in its title", False),
        ({"severity": "info"}, "is info", False),
    ],
)
def test_a_wrong_culprit_is_told_from_one_that_is_missed(changes, complaint, blames):
    moment = moment_with(**changes)
    assert complaint in rules.fault(moment, [LOOKUP])
    assert bool(rules.wrong_blame(moment, [LOOKUP])) == blames


@pytest.mark.parametrize(
    ("during", "cpu", "deserves"),
    [
        (Totals(1000, 0, 7.0), 0, True),
        (Totals(1000, 0, 5.0), 0, False),
        (Totals(7000, 0, 7.0), 0, False),
        (Totals(1000, 60, 1.0), 0, True),
        (Totals(1000, 0, 1.0), 10_000, True),
    ],
    ids=["slower", "too little added", "only busier", "failing", "full CPUs"],
)
def test_harm_needs_clients_that_suffer(during, cpu, deserves):
    before = Totals(1000, 0, 1.0)
    meters = [
        harm.Meter(0, {"load": Totals(0, 0, 0.0)}, 0),
        harm.Meter(10, {"load": before}, 0),
        harm.Meter(20, {"load": Totals(*map(sum, zip(before, during, strict=True)))}, cpu),
    ]
    assert harm.measure(*meters).deserves_warning == deserves


def test_a_seed_always_gives_the_same_case_and_seeds_give_every_kind():
    cases = [generator.generate(seed) for seed in range(150)]
    assert [generator.generate(seed).about for seed in range(150)] == [case.about for case in cases]
    assert {case.staging.__name__ for case in cases} == {kind.__name__ for kind in generator.CAUSES}
    assert len({case.about for case in cases}) > 140


def test_prepared_statements_use_the_binary_protocol(server):
    session = server.session()

    def count(command):
        return int(session.run(f"SHOW SESSION STATUS LIKE 'Com_stmt_{command}'")[0][1])

    for total in (5, 6):
        session.execute(Prepared("UPDATE orders SET total = ? WHERE id = ?", (total, 3)))
        session.execute(Prepared("SELECT * FROM orders WHERE id < ?", (total,), close=True))
    with pytest.raises(pymysql.Error, match="1054"):
        session.execute(Prepared("SELECT nothing FROM orders"))
    assert session.value("SELECT total FROM orders WHERE id = 3") == 6
    assert [count(command) for command in ("prepare", "execute", "close")] == [4, 4, 2]


def test_a_load_counts_the_time_of_a_statement_that_has_not_ended(mysql84):
    load = mysql84.load("DO SLEEP(600)")
    wait_for(lambda: load.totals.seconds > 0.2)
    assert (load.totals.statements, load.rounds) == (1, 0)
