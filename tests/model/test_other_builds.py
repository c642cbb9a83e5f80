"""Servers that the sandbox lacks, from readings built to their manuals."""

import pytest

from mysqltop.api.testing import history
from mysqltop.model.thread_pool import read_thread_pool
from tests.advice.looking import diagnose

XTRADB_CLUSTER = {"wsrep_provider": "/usr/lib/galera4/libgalera_smm.so", "wsrep_cluster_name": "pxc"}


def node(addresses, size, index=0, **variables):
    status = {"wsrep_cluster_status": "Primary", "wsrep_local_state_comment": "Synced"}
    status |= {"wsrep_incoming_addresses": addresses, "wsrep_cluster_size": size, "wsrep_local_index": index}
    return history(variables=XTRADB_CLUSTER | variables, status=status | {"wsrep_cluster_weight": size})


def test_a_cluster_is_recognised_without_a_global_wsrep_on():
    assert node("a:3306,b:3306,c:3306", 3).now.cluster.kind == "galera"
    assert node("", 0, wsrep_on="OFF").now.cluster.kind is None
    assert node("", 0, wsrep_provider="none").now.cluster.kind is None


@pytest.mark.parametrize(
    ("addresses", "index"), [("a:1,b:1,", 1), (",a:1,b:1", 2), ("a:1,b:1", 2), ("a:1,b:1", 1)]
)
def test_an_arbitrator_counts_in_the_quorum(addresses, index):
    cluster = node(addresses, 3, index).now.cluster
    assert (len(cluster.members), cluster.tolerated_losses, cluster.local.address) == (3, 1, "b:1")


def test_perconas_thread_pool_tells_its_queues_in_status_variables():
    status = {"Threadpool_requests_waiting_in_queue": 30, "Threadpool_requests_waiting_in_hp_queue": 4}
    now = history(variables={"thread_handling": "pool-of-threads"}, status=status, seconds=0).now
    assert (read_thread_pool(now).queued, list(read_thread_pool(now).unavailable)) == (34, ["groups"])


@pytest.mark.parametrize("value", ["ON", "NO_LOCK", "NO_LOCK_NO_ADMIN", "OFF"])
def test_every_kind_of_read_only(value):
    window = history(version="12.0.2-MariaDB", variables={"read_only": value}, rows={"replica_status": []})
    assert window.now.server.read_only == ("primary-read-only" in diagnose(window)) == (value != "OFF")


@pytest.mark.parametrize(
    ("version", "restart"), [("10.6.20-MariaDB", True), ("10.11.2-MariaDB", False), ("8.4.2", True)]
)
def test_where_purge_threads_need_a_restart(version, restart):
    assert history(version=version, seconds=0).now.server.dialect.purge_threads_need_restart == restart
