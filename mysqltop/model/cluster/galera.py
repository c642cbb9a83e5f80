"""Galera, from its status counters."""

import re

from mysqltop.model.cluster.types import Cluster, FlowControl, Member, tolerated_losses
from mysqltop.model.replication.rows import whole
from mysqltop.model.section import Unavailable
from mysqltop.readings import Frame

PAUSED_ENOUGH = 0.1
_LOCAL_ONLY = Unavailable("Galera shows each member only its own state and queues", "watch every member")
_CONFLICTS = ("wsrep_local_cert_failures", "wsrep_local_bf_aborts")


def read_galera(frame: Frame) -> Cluster:
    def status(name: str) -> str:
        return str(frame.value("status", "wsrep_" + name) or "")

    has_quorum = status("cluster_status") == "Primary"
    state = status("local_state_comment").partition(":")[0] if has_quorum else status("cluster_status")
    rates = [rate for rate in map(frame.rate, _CONFLICTS) if rate is not None]
    # wsrep_flow_control_paused is an average since the last FLUSH STATUS, and hides a total stall.
    paused_ns = frame.rate("wsrep_flow_control_paused_ns")
    paused = None if paused_ns is None else min(paused_ns / 1e9, 1.0)
    active = status("flow_control_active") == "true" or (paused or 0.0) >= PAUSED_ENOUGH
    asked = status("flow_control_requested") == "true" or bool(frame.rate("wsrep_flow_control_sent"))

    addresses = status("incoming_addresses").split(",")
    own_index = whole(frame.status("wsrep_local_index"))
    listed = own_index is not None and own_index < len(addresses)
    own_address = addresses[own_index] if listed and own_index is not None else ""
    # An arbitrator votes and is counted in the size, whether or not the list has an empty entry for it.
    unlisted = max((whole(frame.status("wsrep_cluster_size")) or 0) - len(addresses), 0)
    if unlisted and own_index is not None:
        named = frame.variable("wsrep_node_incoming_address")
        own_index = addresses.index(named) if named in addresses else min(own_index, len(addresses) - 1)
        listed, own_address = True, addresses[own_index]
        addresses += [""] * unlisted
    local = Member(
        id=status("gcomm_uuid"),
        address=_usable(own_address) or frame.tick.server,
        local=True,
        state=state,
        healthy=has_quorum and state in ("Synced", "Donor/Desynced"),
        version=frame.variable("version"),
        applier_queue=whole(frame.status("wsrep_local_recv_queue")),
        send_queue=whole(frame.status("wsrep_local_send_queue")),
        conflicts=whole(sum(frame.status(name) or 0 for name in _CONFLICTS)),
        conflicts_per_second=sum(rates) if rates else None,
        throttling=active and asked,
    )
    others = [
        # An arbitrator has a vote but no address.
        Member(id=_usable(address) or f"#{index}", address=_usable(address))
        for index, address in enumerate(addresses)
        if listed and index != own_index
    ]
    members = tuple(sorted([local, *others], key=lambda member: member.address))
    return Cluster(
        unavailable={"members": _LOCAL_ONLY} if others else {},
        age=frame.age("status") or 0.0,
        kind="galera",
        name=frame.variable("wsrep_cluster_name"),
        id=status("cluster_state_uuid") or None,
        state=state,
        members=members,
        configured=_configured(frame),
        has_quorum=has_quorum,
        tolerated_losses=_tolerated(frame, len(members)) if has_quorum else 0,
        flow_control=FlowControl(
            active=active,
            paused=paused,
            causes=(local.address,) if local.throttling else (),
            applier_limit=_queue_limit(frame, len(members)),
        ),
        conflicts_per_second=local.conflicts_per_second,
    )


def _usable(address: str) -> str:
    """Tell whether an address is real: without wsrep_node_incoming_address it may be AUTO, or port 0."""
    return "" if address == "AUTO" else address.strip().removesuffix(":0")


def _configured(frame: Frame) -> tuple[str, ...]:
    listed = (frame.variable("wsrep_cluster_address") or "").removeprefix("gcomm://").partition("?")[0]
    return tuple(listed.replace(",", " ").split())


def _option(frame: Frame, name: str) -> str:
    match = re.search(rf"(?:^|; ){re.escape(name)} = ([^;]*)", frame.variable("wsrep_provider_options") or "")
    return match[1] if match else ""


def _queue_limit(frame: Frame, size: int) -> int | None:
    """Scale gcs.fc_limit by the square root of the cluster's size, unless there is a single writer."""
    limit = whole(_option(frame, "gcs.fc_limit"))
    single = {_option(frame, name).lower() for name in ("gcs.fc_master_slave", "gcs.fc_single_primary")}
    return limit if limit is None or single & {"yes", "true", "on", "1"} else int(limit * size**0.5 + 0.5)


def _tolerated(frame: Frame, size: int) -> int | None:
    """Count the members that may fail; None with weights, when it depends on which of them do."""
    return tolerated_losses(size, size) if frame.status("wsrep_cluster_weight") in (None, size) else None
