"""What only several servers together can tell. Each function takes every watched server's window by name."""

from mysqltop.model.topology.errant import errant_gtids
from mysqltop.model.topology.lag import clock_skew, silence, true_lag, unreceived_for, unreceived_transactions
from mysqltop.model.topology.links import Peers, source_of
from mysqltop.model.topology.members import Absence, absent_members, cluster_members, fellows
from mysqltop.model.topology.tree import Node, arrange, kin

__all__ = [
    "Absence",
    "Node",
    "Peers",
    "absent_members",
    "arrange",
    "clock_skew",
    "cluster_members",
    "errant_gtids",
    "fellows",
    "kin",
    "silence",
    "source_of",
    "true_lag",
    "unreceived_for",
    "unreceived_transactions",
]
