"""Group Replication and Galera, as one member sees them."""

from mysqltop.capabilities import is_galera
from mysqltop.model.cluster.galera import read_galera
from mysqltop.model.cluster.group import read_group
from mysqltop.model.cluster.types import Cluster, FlowControl, Member
from mysqltop.model.topic import BaseSnapshot, Panel, topic
from mysqltop.sources.cluster import SOURCES

__all__ = ["Cluster", "FlowControl", "Member", "read_cluster"]

_NO_CLUSTER = Cluster()


@topic(
    "cluster",
    sources=SOURCES,
    export={"cluster": lambda cluster: cluster if cluster.kind else None},
    panel=Panel("cluster", "Cluster", "G", "Group Replication or Galera members and flow control"),
)
def read_cluster(snapshot: BaseSnapshot) -> Cluster:
    frame = snapshot.frame
    if frame.variable("group_replication_group_name"):
        return read_group(frame)
    if is_galera(frame):
        return read_galera(frame)
    return _NO_CLUSTER
