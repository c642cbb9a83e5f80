"""What only several servers together can tell. Each function takes every watched server's window by name."""

from mysqltop.model.topology.errant import errant_gtids
from mysqltop.model.topology.lag import (
    clock_skew,
    receive_lag,
    seconds_since_received,
    true_lag,
    unreceived_transactions,
    worst_lag,
)
from mysqltop.model.topology.links import Peers, source_of
from mysqltop.model.topology.members import AbsentMember, absent_members, cluster_members, watched_members
from mysqltop.model.topology.tree import Node, Ties, arrange, related_servers, ties_of, tree_of

__all__ = [
    "AbsentMember",
    "Node",
    "Peers",
    "Ties",
    "absent_members",
    "arrange",
    "clock_skew",
    "cluster_members",
    "errant_gtids",
    "receive_lag",
    "related_servers",
    "seconds_since_received",
    "source_of",
    "ties_of",
    "tree_of",
    "true_lag",
    "unreceived_transactions",
    "watched_members",
    "worst_lag",
]
