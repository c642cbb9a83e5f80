"""The types of `snapshot.replication` and `snapshot.cluster`, and what `context.peers` adds to them."""

from mysqltop.model.cluster import Cluster, FlowControl, Member
from mysqltop.model.gtid import GtidSet, parse_set
from mysqltop.model.replication import Channel, Position, Replica, Replication, SemiSync, ThreadError, Worker
from mysqltop.model.replication.applying import scanned_table
from mysqltop.model.replication.syntax import (
    change_source_statement,
    channel_statement,
    empty_transaction,
    skip_statements,
)
from mysqltop.model.topology import (
    AbsentMember,
    absent_members,
    clock_skew,
    cluster_members,
    errant_gtids,
    receive_lag,
    seconds_since_received,
    source_of,
    true_lag,
    unreceived_transactions,
    watched_members,
)

__all__ = [
    "AbsentMember",
    "Channel",
    "Cluster",
    "FlowControl",
    "GtidSet",
    "Member",
    "Position",
    "Replica",
    "Replication",
    "SemiSync",
    "ThreadError",
    "Worker",
    "absent_members",
    "change_source_statement",
    "channel_statement",
    "clock_skew",
    "cluster_members",
    "empty_transaction",
    "errant_gtids",
    "parse_set",
    "receive_lag",
    "scanned_table",
    "seconds_since_received",
    "skip_statements",
    "source_of",
    "true_lag",
    "unreceived_transactions",
    "watched_members",
]
