"""Key metrics and findings as Prometheus metrics.

Labels hold only names that are few and lasting: servers, channels, devices, advisors. An unknown or
stale value has no sample.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from prometheus_client import CollectorRegistry
from prometheus_client.metrics_core import Metric
from prometheus_client.openmetrics.exposition import generate_latest
from prometheus_client.registry import Collector

from mysqltop.advice.finding import SEVERITY_RANK
from mysqltop.model.section import Section
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topology import true_lag
from mysqltop.model.window import Window
from mysqltop.text import one_line
from mysqltop.timeline import Diagnosis, Moment

STALE_AFTER = 120.0

HELP = {
    "up": "Whether the server answers.",
    "stalled": "Whether the server is connected but does not answer.",
    "server_info": "The server's flavor, version and role.",
    "findings": "Findings at present, by advisor and severity.",
    "root_causes": "Findings at present that none on another server explains.",
    "watched_since_seconds": "When this process began to watch the server, in Unix time.",
    "uptime_seconds": "Time since mysqld started.",
    "queries_total": "Statements that clients sent.",
    "threads_running": "Threads that are not idle.",
    "connections": "Open connections.",
    "connections_limit": "max_connections.",
    "lock_waiting_sessions": "Sessions that wait for a lock of any kind.",
    "lock_wait_longest_seconds": "The longest lock wait at present.",
    "transaction_oldest_seconds": "The age of the oldest open transaction.",
    "semaphore_wait_longest_seconds": "The longest InnoDB semaphore wait at present.",
    "history_list_length": "Committed transactions that are not yet purged.",
    "checkpoint_age_bytes": "Redo since the last checkpoint.",
    "checkpoint_stall_age_bytes": "The checkpoint age at which writers pause.",
    "redo_capacity_bytes": "The size of the redo log.",
    "redo_written_bytes_total": "Bytes written to the redo log.",
    "buffer_pool_dirty_ratio": "The share of the buffer pool that is dirty.",
    "flushed_pages_total": "Pages written from the buffer pool.",
    "free_page_waits_total": "Waits for a free buffer pool page.",
    "replication_receiver_running": "Whether the channel's receiver is connected.",
    "replication_applier_running": "Whether the channel's applier runs.",
    "replication_lag_seconds": "True lag, less any set delay.",
    "replication_unapplied_transactions": "Transactions received but not yet applied.",
    "cluster_members": "Members of the cluster that this server sees.",
    "cluster_tolerated_losses": "Members that can fail before the quorum is lost.",
    "memory_instrumented_bytes": "Memory that the server accounts for.",
    "swap_used_bytes": "Swap in use on the server's host.",
    "swap_in_bytes_per_second": "Swapping in on the server's host.",
    "swap_out_bytes_per_second": "Swapping out on the server's host.",
    "disk_busy_ratio": "The share of time in which the device was busy.",
}

Sample = tuple[str, float | None, Mapping[str, str]]


def _fresh(section: Section, **figures: float | None) -> Iterator[Sample]:
    if not section.missing and section.age < STALE_AFTER:
        yield from ((name, value, {}) for name, value in figures.items())


def _vital_signs(now: Snapshot) -> Iterator[Sample]:
    server, status, transactions = now.server, now.frame.status, now.sessions.transactions
    yield from _fresh(
        server,
        uptime_seconds=server.uptime,
        queries_total=status("Questions"),
        threads_running=server.threads_running,
        connections=server.connections,
        connections_limit=server.max_connections,
        redo_written_bytes_total=status("Innodb_os_log_written"),
        flushed_pages_total=status("Innodb_buffer_pool_pages_flushed"),
        free_page_waits_total=status("Innodb_buffer_pool_wait_free"),
    )
    if now.locks.waiting or "row" not in now.locks.unavailable:
        yield from _fresh(
            now.locks, lock_waiting_sessions=now.locks.waiting, lock_wait_longest_seconds=now.locks.longest
        )
    if "transactions" not in now.sessions.unavailable:
        yield from _fresh(
            now.sessions, transaction_oldest_seconds=transactions[0].seconds if transactions else 0
        )
    if "longest" not in now.semaphores.unavailable:
        yield from _fresh(now.semaphores, semaphore_wait_longest_seconds=now.semaphores.longest or 0)
    yield from _fresh(now.purge, history_list_length=now.purge.history_list_length)
    yield from _fresh(
        now.redo,
        checkpoint_age_bytes=now.redo.checkpoint_age,
        checkpoint_stall_age_bytes=now.redo.checkpoint_stall_age,
        redo_capacity_bytes=now.redo.redo_capacity,
    )
    yield from _fresh(now.flushing, buffer_pool_dirty_ratio=now.flushing.dirty)
    if now.cluster.kind:
        cluster = now.cluster
        yield from _fresh(
            cluster, cluster_members=len(cluster.members), cluster_tolerated_losses=cluster.tolerated_losses
        )
    yield from _fresh(now.memory, memory_instrumented_bytes=now.memory.total)
    yield from _fresh(
        now.host,
        swap_used_bytes=now.host.swap_used,
        swap_in_bytes_per_second=now.host.swap_in_per_second,
        swap_out_bytes_per_second=now.host.swap_out_per_second,
    )
    for disk in now.host.disks:
        yield "disk_busy_ratio", disk.busy, {"device": disk.name}


def _channels(now: Snapshot, peers: Mapping[str, Window]) -> Iterator[Sample]:
    if now.replication.age >= STALE_AFTER:
        return
    for channel in now.replication.channels:
        labels = {"channel": channel.name}
        yield "replication_receiver_running", channel.receiver == "running", labels
        yield "replication_applier_running", channel.applier == "running", labels
        yield "replication_lag_seconds", true_lag(now.name, channel, peers), labels
        yield "replication_unapplied_transactions", channel.unapplied_transactions, labels


def _who_answers(now: Snapshot) -> dict[str, str]:
    """Tells apart two servers to which different processes give one name, such as localhost:3306."""
    return {"server_host": str(now.frame.tick.identity or "")}


def _root_causes(diagnosis: Diagnosis, peers: Mapping[str, Window]) -> Iterator[Sample]:
    now = diagnosis.now
    found: Counter[tuple[str, str, str]] = Counter()
    for root in diagnosis.findings:
        if root.root_cause is None:
            # That a server does not answer is told by `up`, and must not raise the alarm twice.
            effects = (each for each in root.consequences if peers[each.server].now.state == "up")
            severity = max((each.severity for each in (root, *effects)), key=SEVERITY_RANK.__getitem__)
            found[root.id, root.kind, severity] += 1
    for (id, kind, shown), count in found.items():
        where = _who_answers(now) | {"cluster_id": now.cluster.id or ""}
        yield "root_causes", count, {"id": id, "kind": kind, "severity": shown, **where}


def _samples(diagnosis: Diagnosis, peers: Mapping[str, Window], since: float | None) -> Iterator[Sample]:
    now = diagnosis.now
    yield "up", now.state == "up", {}
    yield "stalled", now.state == "stalled", {}
    for (id, kind, severity), found in Counter(
        (f.id, f.kind, f.severity) for f in diagnosis.findings
    ).items():
        yield "findings", found, {"id": id, "kind": kind, "severity": severity}
    yield from _root_causes(diagnosis, peers)
    yield "watched_since_seconds", since, _who_answers(now)
    if now.state == "up":
        identity = {"flavor": now.server.flavor, "version": now.server.version, "role": now.replication.role}
        yield "server_info", 1, {label: value or "" for label, value in identity.items()}
        yield from _vital_signs(now)
        yield from _channels(now, peers)


def _family(name: str) -> Metric:
    kind = "counter" if name.endswith("_total") else "gauge"
    return Metric(f"mysqltop_{name.removesuffix('_total')}", HELP[name], kind)


class MomentCollector(Collector):
    def __init__(self, latest: Callable[[], Moment], watched_since: float | None = None) -> None:
        self._latest, self._watched_since = latest, watched_since

    def collect(self) -> Iterator[Metric]:
        moment = self._latest()
        peers = {name: diagnosis.window for name, diagnosis in moment.items()}
        families = {name: _family(name) for name in HELP}
        for server, diagnosis in moment.items():
            for name, value, labels in _samples(diagnosis, peers, self._watched_since):
                if value is not None:
                    shown = {label: one_line(text) for label, text in {"server": server, **labels}.items()}
                    families[name].add_sample(f"mysqltop_{name}", shown, float(value))
        return (family for family in families.values() if family.samples)


def as_openmetrics(moment: Moment) -> str:
    registry = CollectorRegistry()
    registry.register(MomentCollector(lambda: moment))
    output: bytes = generate_latest(registry)  # type: ignore[no-untyped-call]
    return output.decode()
