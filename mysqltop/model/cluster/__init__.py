"""Group Replication and Galera, as one member sees them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mysqltop.model.cluster.galera import read_galera
from mysqltop.model.cluster.group import read_group
from mysqltop.model.cluster.types import Cluster, FlowControl, Member

if TYPE_CHECKING:
    from mysqltop.model.snapshot import Snapshot

__all__ = ["Cluster", "FlowControl", "Member", "read_cluster"]

_NO_CLUSTER = Cluster()


def read_cluster(snapshot: Snapshot) -> Cluster:
    frame = snapshot.frame
    if frame.variable("group_replication_group_name"):
        return read_group(frame)
    if frame.enabled("wsrep_on") and frame.variable("wsrep_provider") not in (None, "", "none"):
        return read_galera(frame)
    return _NO_CLUSTER
