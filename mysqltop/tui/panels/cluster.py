"""Group Replication or Galera, as this member sees it."""

from operator import attrgetter

from mysqltop import units
from mysqltop.model.cluster import Cluster, Member
from mysqltop.model.topology import absent_members, cluster_members
from mysqltop.tui.drawing.lines import Line, Span, dim
from mysqltop.tui.drawing.parts import exact, fields, notes, per_second, spaced, unavailable_page
from mysqltop.tui.drawing.table import Column, Table, numeric
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "Tolerates": "How many more members can fail at once while the rest go on writing.",
    "Flow control": "The cluster slows every writer down to the pace of its slowest member.",
    "APPLY": "The applier queue: transactions received and not yet applied. Galera tells this only to the "
    "member itself, so watch them all.",
    "CERTIFY": "The certifier queue: transactions that wait for the conflict check.",
    "CONFLICTS": "Transactions rolled back because another member wrote the same rows first.",
}
QUORUM = {True: Span("yes"), False: Span("LOST", "critical strong"), None: Span(units.UNKNOWN)}
KINDS = {"group_replication": "Group Replication", "galera": "Galera"}
COLUMNS: tuple[Column[Member], ...] = (
    Column("Member", lambda member: member.address + " (this)" * member.local, limit=40),
    Column(
        "State", lambda member: (member.state or units.UNKNOWN) + ", throttles" * member.throttling, limit=30
    ),
    Column("Role", attrgetter("role")),
    Column("Version", attrgetter("version"), needs=110),
    numeric("Apply", attrgetter("applier_queue"), units.count),
    numeric("Certify", attrgetter("certifier_queue"), units.count),
    numeric("Send", attrgetter("send_queue"), units.count, needs=100),
    numeric("Conflicts", attrgetter("conflicts"), units.count),
)


def _flow_control(cluster: Cluster) -> Line | None:
    flow = cluster.flow_control
    if flow is None:
        return None
    if not flow.active:
        return "turned off" if flow.applier_limit is None else f"idle; starts at {exact(flow.applier_limit)}"
    paused = "" if flow.paused is None else f", {units.percent(flow.paused)} paused"
    return Span(f"active{paused}", "warning strong")


def draw(view: View) -> Page:
    cluster = view.now.cluster
    if cluster.missing:
        return unavailable_page(view, cluster.missing)
    if cluster.kind is None:
        return Page([dim("This server is in no Group Replication or Galera cluster.")])
    members = cluster_members(view.server, view.peers)
    absent = [each.server or each.address or "one member" for each in absent_members(view.server, view.peers)]
    causes = [member.address for member in members if member.throttling]
    losses = cluster.tolerated_losses
    values = fields(
        [
            ("Kind", KINDS[cluster.kind]),
            ("Name", cluster.name),
            ("This member", cluster.state),
            ("Quorum", QUORUM[cluster.has_quorum]),
            ("Tolerates", None if losses is None else units.plural(losses, "more failure")),
            ("Absent", Span(", ".join(absent), "warning strong") if absent else None),
            ("Conflicts", per_second(cluster.conflicts_per_second)),
            ("Flow control", _flow_control(cluster)),
            ("Caused by", ", ".join(causes) or None),
        ],
        view.width,
    )
    table = Table(
        COLUMNS,
        members,
        key=attrgetter("id"),
        role=lambda member: "critical" if not member.healthy else "warning" if member.throttling else "",
        empty="No members are known.",
    )
    return Page([*spaced(values, notes(view, cluster)), ""], table)
