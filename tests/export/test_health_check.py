"""A snapshot as a health check: its verdict and its order."""

import pytest

from mysqltop.advice.harm import CHECKS_BY_RISK
from mysqltop.api import Finding
from mysqltop.api.testing import history
from mysqltop.export.formats import render
from mysqltop.timeline import Diagnosis
from tests.advice.looking import checks
from tests.support.watching import watch


def printed(*findings, format="text"):
    return render({"db": Diagnosis(history(name="db"), findings)}, format)


def check(id, severity="warning"):
    return Finding(id=id, kind="config", severity=severity, title=f"about {id}")


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_the_verdict_comes_first_and_then_the_worst_harm(format):
    ids = ["commit-not-durable", "end-of-life", "a-plugin", "slow-log-blind"]
    lines = printed(check("binlog-off", "info"), *map(check, sorted(ids)), format=format).splitlines()
    assert "WARNING: 4 problems in the configuration, with data, security and visibility at risk." in lines[2]
    assert [id for line in lines for id in ids if f"about {id}" in line] == ids


def test_incidents_lead_by_their_victims():
    few, many = (Finding(id=f"i{n}", severity="critical", title=f"i{n}", victims=(7,) * n) for n in (1, 9))
    text = printed(check("force-recovery", "critical"), few, many)
    assert "CRITICAL: 2 incidents are going on." in text
    assert text.index("[i9]") < text.index("[i1]") < text.index("[force-recovery]")


async def test_ok_is_said_only_of_what_can_be_seen(mysql84):
    for target, verdict in ((mysql84, "OK: No incident found."), (mysql84.create_user("blind"), "UNKNOWN: ")):
        async with watch(target) as watching:
            await watching.ticks(3)
            text = render(
                {name: Diagnosis(d.window, ()) for name, d in watching.monitor.moment.items()}, "text"
            )
        assert text.splitlines()[2].startswith(verdict)
        assert "not a replica" not in text


def test_harm_is_ranked_for_real_checks():
    assert set(" ".join(CHECKS_BY_RISK.values()).split()) <= set(checks())


def test_a_slow_log_gives_no_all_clear():
    text = printed(check("slow-log-only", "info"))
    assert "only statements above long_query_time" in text and "No incident" not in text
