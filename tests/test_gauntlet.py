"""Every staged incident once, on one version. `make gauntlet` runs them all on every version."""

import contextlib

import pytest

from mysqltop.sandbox.incident import all_incidents
from tests.gauntlet.trial import Trial

STAGED = [incident for incident in all_incidents().values() if incident.versions]


@pytest.mark.parametrize("incident", STAGED, ids=lambda incident: incident.name)
async def test_staged(incident, shared_servers):
    version = incident.versions[0]
    with shared_servers.borrow(version) if incident.shares_server else contextlib.nullcontext() as shared:
        await Trial(incident, version, quick=True, shared=shared).run()
