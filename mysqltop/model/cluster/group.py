"""MySQL's Group Replication."""

from typing import Literal

from mysqltop.model.cluster.types import Cluster, FlowControl, Member, tolerated_losses
from mysqltop.model.gtid import parse_set
from mysqltop.model.replication.channels import address
from mysqltop.model.replication.rows import Record, by_channel, text, whole
from mysqltop.model.section import Unavailable, source_unavailable
from mysqltop.readings import Frame, counter_rate

APPLIER_CHANNEL = "group_replication_applier"
_ROLES: dict[str, Literal["primary", "secondary"]] = {"PRIMARY": "primary", "SECONDARY": "secondary"}
_VOTING = ("ONLINE", "RECOVERING")
_LOCAL_ONLY = Unavailable("MySQL 5.7 shows each member only its own queues", "watch every member")


def read_group(frame: Frame) -> Cluster:
    name = frame.variable("group_replication_group_name")
    reading = frame.latest.get("group_members")
    missing = source_unavailable(frame, "group_members")
    if reading is None:
        return Cluster(missing=missing, kind="group_replication", name=name, id=name)
    throttles = frame.variable("group_replication_flow_control_mode") == "QUOTA"
    applier_limit, certifier_limit = (
        whole(frame.setting(f"group_replication_flow_control_{queue}_threshold")) if throttles else None
        for queue in ("applier", "certifier")
    )
    members = sorted(
        (_member(row, frame, applier_limit, certifier_limit) for row in reading.records()),
        key=lambda member: member.address,
    )
    local = next((member for member in members if member.local), None)
    state = local.state if local else "OFFLINE"
    voting = sum(member.state in _VOTING for member in members)
    has_quorum = state in _VOTING and voting > len(members) / 2
    causes = tuple(member.address for member in members if member.throttling)
    unavailable = {"members": missing} if missing else {}
    if reading.query == "plain":
        unavailable["applier_queue"] = _LOCAL_ONLY
    return Cluster(
        unavailable=unavailable,
        age=frame.age("group_members") or 0.0,
        kind="group_replication",
        name=name,
        id=name,
        state=state,
        members=tuple(members),
        configured=tuple((frame.variable("group_replication_group_seeds") or "").replace(",", " ").split()),
        has_quorum=has_quorum,
        tolerated_losses=tolerated_losses(len(members), voting) if has_quorum else 0,
        flow_control=FlowControl(
            active=bool(causes), causes=causes, applier_limit=applier_limit, certifier_limit=certifier_limit
        ),
        conflicts_per_second=local.conflicts_per_second if local else None,
    )


def _member(row: Record, frame: Frame, applier_limit: int | None, certifier_limit: int | None) -> Member:
    # A member that has not joined is listed without an id or an address.
    id = text(row, "member_id") or frame.variable("server_uuid") or ""
    local = id == frame.variable("server_uuid")
    host = text(row, "member_host") or frame.variable("report_host") or frame.variable("hostname") or ""
    state = text(row, "member_state")
    # An unreachable member's values are the last that it sent.
    figures = row if state in _VOTING else {}
    certifier = whole(figures.get("count_transactions_in_queue"))
    applier = whole(figures.get("count_transactions_remote_in_applier_queue"))
    if applier is None and local and figures:
        applier = _own_applier_queue(frame)
    queues = ((applier, applier_limit), (certifier, certifier_limit))
    return Member(
        id=id,
        address=address(host, whole(row.get("member_port") or frame.setting("port"))),
        local=local,
        state=state,
        healthy=state == "ONLINE",
        role=_ROLES.get(text(row, "member_role")) if "member_role" in row else _role_on_57(id, state, frame),
        version=row.get("member_version") or None,
        certifier_queue=certifier,
        applier_queue=applier,
        conflicts=whole(figures.get("count_conflicts_detected")),
        conflicts_per_second=_conflict_rate(row, frame),
        throttling=any(queue and limit and queue > limit for queue, limit in queues),
    )


def _role_on_57(id: str, state: str, frame: Frame) -> Literal["primary", "secondary"] | None:
    if state not in _VOTING:
        return None
    only_primary = frame.value("status", "group_replication_primary_member")
    return "primary" if only_primary in (id, "") else "secondary"


def _own_applier_queue(frame: Frame) -> int | None:
    receiver = by_channel(frame, "replica_receivers").get(APPLIER_CHANNEL, [{}])[0]
    received = parse_set(receiver.get("received"))
    executed = parse_set(next(iter(frame.records("written")), {}).get("executed"))
    return None if received is None or executed is None else (received - executed).count


def _conflict_rate(row: Record, frame: Frame) -> float | None:
    previous = frame.previous.get("group_members")
    if previous is None:
        return None
    before = next((old for old in previous.records() if old["member_id"] == row["member_id"]), {})
    counts = [whole(record.get("count_conflicts_detected")) for record in (row, before)]
    return counter_rate(counts[0], counts[1], frame.latest["group_members"].clock - previous.clock)
