"""The cluster section and its findings, on real three-member clusters of both kinds."""

import asyncio

import pytest

from mysqltop.advice.loader import load_advisors
from mysqltop.advice.settings import AdviceSettings
from mysqltop.model.discovery import undiscovered
from mysqltop.model.topology import arrange, cluster_members, related_servers, ties_of
from mysqltop.sandbox.clusters import start_cluster
from mysqltop.tui.launch import live_console
from tests.support.replicas import watch, windows
from tests.tui.driving import driving

MULTI_PRIMARY = {"group_replication_single_primary_mode": "OFF"}


def conflict(first, second):
    """Both change one row, and the second to commit loses."""
    loser = first.session()
    loser.run("BEGIN")
    loser.run("UPDATE orders SET total = 1 WHERE id = 1")
    second.sql("UPDATE orders SET total = 2 WHERE id = 1")
    assert loser.start("COMMIT").exception(60)


def losses(diagnosis):
    return [each for each in diagnosis.findings if each.id in ("cluster-member-down", "server-stalled")]


@pytest.mark.versions("8.4", "mariadb")
async def test_from_whole_to_no_quorum(sandbox, version):
    options = {} if version == "mariadb" else MULTI_PRIMARY
    members = first, second, third = await asyncio.to_thread(start_cluster, sandbox, version, 3, options)
    advisors = load_advisors(settings=AdviceSettings({"replication-lag": {"seconds": 1}}), user=False)
    async with watch(*members, advisors=advisors) as watching:
        await watching.ticks(2)
        peers = windows(watching)
        cluster = watching.now.cluster
        assert cluster.kind == ("galera" if version == "mariadb" else "group_replication")
        assert (cluster.local.address, cluster.has_quorum, cluster.tolerated_losses) == (first.name, True, 1)
        assert not cluster.flow_control.active
        assert watching.now.replication.channels == ()
        seen = {(one.address, one.state, one.applier_queue) for one in cluster_members(first.name, peers)}
        assert seen == {(one.name, "Synced" if version == "mariadb" else "ONLINE", 0) for one in members}
        assert {node.cluster for node in arrange(peers)} == {cluster.name}
        ties = {name: ties_of(name, peers) for name in peers}
        assert all(related_servers(name, ties, replicas=False) == list(peers) for name in peers)
        assert undiscovered(peers) == ()
        async with driving(live_console(watching.monitor)) as screen:
            await screen.console.run_command("cluster")
            assert f"{first.name} (this)" in screen.text and "1 more failure" in screen.text
            assert all(f"{one.name}  " in screen.text for one in (second, third))
        assert {one.address for one in undiscovered({first.name: peers[first.name]})} == {
            second.name,
            third.name,
        }
        if version == "mariadb":
            interval = first.sql("SHOW STATUS LIKE 'wsrep_flow_control_interval'")
            assert cluster.flow_control.applier_limit == 28 and all("28" in row[1] for row in interval)

        await asyncio.to_thread(conflict, first, second)
        if version == "mariadb":
            await watching.until(lambda s: s.cluster.local.conflicts)

        if version != "mariadb":
            with first.session("backup") as backup:
                backup.run("LOCK TABLES products READ")
                second.sql("UPDATE products SET stock = 1 WHERE id = 1")
                assert (await watching.finding("replication-lag")).sessions == (backup.id,)

        leave = third.shut_down if version == "mariadb" else lambda: third.sql("STOP GROUP_REPLICATION")
        await asyncio.to_thread(leave)
        finding = await watching.finding("cluster-member-down", lambda f: f"{third.name} has left" in f.title)
        assert "2 of 3 are up" in finding.title and finding.severity == "warning"
        if version != "mariadb":
            finding = await watching.finding("cluster-member-down", lambda f: f.fix[0].sql)
            assert (finding.fix[0].sql, finding.fix[0].server) == ("START GROUP_REPLICATION", third.name)
        whole = await watching.monitor.until(lambda m: all(map(losses, m.values())) and m, 30)
        [loss] = [each for one in whole.values() for each in losses(one) if not each.root_cause]
        assert loss.id == "cluster-member-down" and {each.server for each in loss.chain} == set(peers)
        async with watch(first) as newcomer:
            assert "missing" in (await newcomer.finding("cluster-member-down")).title

        second.kill()
        finding = await watching.finding("cluster-member-down", lambda f: f.severity == "critical")
        assert second.name in finding.title and finding.fix[-1].manual
        assert watching.now.cluster.has_quorum is False
