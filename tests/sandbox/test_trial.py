"""The gauntlet must be able to fail: a real incident, with expectations that are wrong in one way each."""

from dataclasses import replace

import pytest

from mysqltop.sandbox import SandboxError
from mysqltop.sandbox.incident import Incident, all_incidents, by_name
from tests.gauntlet import table, trial
from tests.gauntlet.trial import Failed, Trial

ROW_LOCK_WAIT = "row-lock-wait"


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"sessions": [10**6]}, "rule 1: row-lock-wait names"),
        ({"words": ["unicorn"]}, "rule 1: row-lock-wait does not say"),
        ({"mend": lambda: None, "clears_within": 1.5}, "rule 3"),
    ],
)
async def test_a_wrong_diagnosis_fails(mysql84, monkeypatch, change, complaint):
    monkeypatch.setattr(trial, "PATIENCE", 5)
    real = all_incidents()[ROW_LOCK_WAIT]
    wrong = replace(real, staging=lambda stage: replace(real.staging(stage), **change))
    with pytest.raises(Failed, match=complaint):
        await Trial(wrong, "8.4", quick=True, screen=False, shared=mysql84).run()


async def test_an_incident_on_a_supposedly_healthy_server_fails(mysql84):
    supposedly = Incident("calm", all_incidents()[ROW_LOCK_WAIT].staging, finding=None, observe=60)
    with pytest.raises(Failed, match="false alarm: row-lock-wait"):
        await Trial(supposedly, "8.4", quick=True, shared=mysql84).run()


def test_the_table_tells_passed_from_failed_from_not_run_and_gives_reasons():
    row = Incident("jam", lambda stage: None, "jam", cannot={"5.7": "It has no such lock."})
    ran = {"name": "jam", "quick": False, "screen": True}
    results = {
        ("jam", "8.0"): ran | {"version": "8.0", "passed": True, "seconds": 0.94},
        ("jam", "8.4"): ran | {"version": "8.4", "passed": False, "detail": "rule 2: late\nmore"},
    }
    lines = table.render([row], results).splitlines()
    assert "| `jam` | n/a (1) | 0.9 s | **FAIL** | not run | not run |" in lines
    assert {"1. It has no such lock.", "1 of 2 runs passed.", "- `jam` on 8.4: rule 2: late"} <= set(lines)


def test_every_incident_is_described_and_has_an_advisor():
    from mysqltop.advice.loader import load_advisors

    advisors = load_advisors(user=False).by_id
    for incident in all_incidents().values():
        assert incident.about or not incident.versions, incident.name
        if incident.finding:
            assert set(incident.quick) <= set(advisors[incident.finding].thresholds), incident.name


def test_two_incidents_may_not_share_a_name():
    first = all_incidents()[ROW_LOCK_WAIT]
    assert by_name([first, first]) == {ROW_LOCK_WAIT: first}
    with pytest.raises(SandboxError, match="two incidents are named row-lock-wait"):
        by_name([first, replace(first, finding="hot-row")])
