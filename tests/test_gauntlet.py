"""Every staged incident once, on one version. `make gauntlet` runs them all on every version."""

import contextlib

import pytest

from mysqltop.api import Query, Source
from mysqltop.sandbox.incident import all_incidents
from mysqltop.sources.session_signals import long_running
from tests.gauntlet.trial import Trial

# A slowdown takes a minute, so the others are only replayed, by test_recorded_cases.py.
LIVE_SLOWDOWNS = {"column-renamed"}
STAGED = [
    incident
    for incident in all_incidents().values()
    if incident.versions and (not incident.baseline or incident.name in LIVE_SLOWDOWNS)
]


@pytest.mark.parametrize("incident", STAGED, ids=lambda incident: incident.name)
async def test_staged(incident, shared_servers):
    version = incident.versions[0]
    with shared_servers.borrow(version) if incident.shares_server else contextlib.nullcontext() as shared:
        await Trial(incident, version, quick=True, shared=shared).run()


class TrialWhileReadsHang(Trial):
    async def _be_diagnosed(self):
        def has_hung_for_a_while(moment):
            (diagnosis,) = moment.values()
            return diagnosis.window.held(lambda past: len(past.frame.unanswered) >= 2, 3)

        await self.monitor.until(has_hung_for_a_while, 60)
        return await super()._be_diagnosed()


@pytest.mark.server
async def test_starvation_is_told_though_it_holds_up_our_own_reads():
    """A table's first use reads the data dictionary, which needs a free page like any other read."""
    trial = TrialWhileReadsHang(all_incidents()["free-page-starvation-total"], "8.4", quick=True)
    for kind, table in (("innodb", "session_account_connect_attrs"), ("tables", "user_variables_by_thread")):
        query = Query(f"SELECT * FROM performance_schema.{table}")
        trial.monitor.sources[table] = Source(
            table, (query,), when=lambda frame: bool(long_running(frame)), blocks_on=kind, order=21
        )
    await trial.run()
    assert "As a result: The server gives its counters" in trial.seen
