"""A plugin that was written for release 0.1.0 finds what it found then."""

from pathlib import Path

from mysqltop.api.testing import examine, history

PLUGIN = Path(__file__).with_name("plugin_0_1_0")


def test_it_works_unchanged():
    server = history(
        variables={"lock_wait_timeout": 86400, "read_only": "OFF", "max_connections": 151},
        rows={"job_backlog": [{"queue": "mail", "waiting": 900}]},
    )
    found = {finding.id: finding for finding in examine(PLUGIN, server)}
    assert {id: finding.title for id, finding in found.items()} == {
        "job-backlog": "900 jobs wait, as read at least 5 s apart",
        "blind-spots": "0 members, 0 absent, 0 channels",
        "ddl-waits-for-ever": "An ALTER would wait 1d00h for its table",
    }
    assert found["job-backlog"].evidence == ("max_connections = 151",)
    assert found["job-backlog"].fix[1].sql == "SET GLOBAL max_connections = 500"
    assert found["ddl-waits-for-ever"].fix[0].sql == "SET GLOBAL lock_wait_timeout = 60"
    assert found["blind-spots"].evidence == (
        "Gaps are Gaps: True",
        "Over 1000 tables: False",
        "Limits: True, ZFS: False",
        "Uses: True",
    )
