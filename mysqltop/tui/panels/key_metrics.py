"""The first screen's key metrics: one for each of the panels 1 to 9."""

from collections.abc import Callable
from typing import NamedTuple

from mysqltop import units
from mysqltop.model.glance import broken_channel
from mysqltop.model.topology import worst_lag
from mysqltop.tui.drawing.charts import gauge, sparkline
from mysqltop.tui.drawing.findings import incidents
from mysqltop.tui.drawing.lines import Line, Span, beside, dim, fit, restyle, strong, text_width
from mysqltop.tui.drawing.parts import per_second
from mysqltop.tui.page import View

LABEL_WIDTH = 18
VALUE_WIDTH = 9
ROOMY_VALUE_WIDTH = 22
MAX_TREND_WIDTH = 24
BUSY_DISK = 0.6
"""From this share of the time, the disk is shown beside the CPU."""


class KeyMetric(NamedTuple):
    value: str
    more: str = ""
    """Shown too where there is room."""
    vital: str | None = None
    at_least: float = 0.0
    label: str = ""
    """In place of the usual one, where another metric says more."""


UNKNOWN = KeyMetric("unknown")


def _sessions(view: View) -> KeyMetric:
    server, sessions = view.now.server, view.now.sessions
    if sessions.missing:
        return UNKNOWN
    active = sum(count for activity, count in sessions.activity.items() if not activity.startswith("idle"))
    return KeyMetric(units.count(active), f"of {units.count(server.connections)}", "running", 8)


def _locks(view: View) -> KeyMetric:
    locks = view.now.locks
    if locks.missing:
        return UNKNOWN
    if not locks.waiting:
        return KeyMetric("none seen" if "row" in locks.unavailable else "none", "", "lock_waiters", 4)
    longest = units.duration(int(locks.longest))
    return KeyMetric(units.count(locks.waiting), f"up to {longest}", "lock_waiters", 4)


def _semaphores(view: View) -> KeyMetric:
    semaphores = view.now.semaphores
    if semaphores.missing:
        return UNKNOWN
    if not semaphores.waits:
        return KeyMetric("none", "", "semaphore_wait", 10)
    waiters = units.plural(len(semaphores.waits), "thread")
    return KeyMetric(units.duration(semaphores.longest), waiters, "semaphore_wait", 10)


def _purge(view: View) -> KeyMetric:
    length = view.now.purge.history_list_length
    return UNKNOWN if length is None else KeyMetric(units.count(length), "", "history_list", 10_000)


def _redo(view: View) -> KeyMetric:
    redo = view.now.redo
    if redo.used is None:
        return UNKNOWN if redo.checkpoint_age is None else KeyMetric(units.size(redo.checkpoint_age))
    return KeyMetric(units.percent(redo.used), f"of {units.size(redo.redo_capacity)}")


def _flushing(view: View) -> KeyMetric:
    flushing = view.now.flushing
    if flushing.missing:
        return UNKNOWN
    pages = per_second(flushing.flushed_pages_per_second)
    return KeyMetric(
        pages, f"{units.percent(flushing.dirty)} dirty", "flushed_pages", flushing.io_capacity or 200
    )


def _replication(view: View) -> KeyMetric:
    replication, cluster = view.now.replication, view.now.cluster
    if replication.channels:
        channels = units.plural(len(replication.channels), "channel") if len(replication.channels) > 1 else ""
        if broken := broken_channel(view.now):
            return KeyMetric(broken, channels, "lag", 10)
        lag = worst_lag(view.server, view.peers)
        return KeyMetric(units.duration(lag), channels, "lag", 10, "Replica lag")
    if cluster.kind:
        healthy = sum(member.healthy for member in cluster.members)
        return KeyMetric(f"{healthy}/{len(cluster.members)}", cluster.state or "", label="Cluster members")
    if replication.missing:
        return UNKNOWN
    return (
        KeyMetric(str(len(replication.replicas)), label="Replicas")
        if replication.replicas
        else KeyMetric("none")
    )


def _memory(view: View) -> KeyMetric:
    memory, host = view.now.memory, view.now.host
    if host.mysqld_resident is not None:
        return KeyMetric(units.size(host.mysqld_resident), f"of {units.size(host.usable_memory)}", "resident")
    return UNKNOWN if memory.total is None else KeyMetric(units.size(memory.total), "instrumented", "memory")


def _host(view: View) -> KeyMetric:
    host = view.now.host
    if host.missing:
        return UNKNOWN
    cpu, disk = units.percent(host.cpu_busy), host.data_disk
    if swapped := (host.swap_in_per_second or 0) + (host.swap_out_per_second or 0):
        return KeyMetric(per_second(swapped, units.size), "", "swap_in", label=f"CPU {cpu}, swap")
    if disk and (disk.busy or 0) >= BUSY_DISK:
        return KeyMetric(units.percent(disk.busy), "busy", "disk_busy", 1, f"CPU {cpu}, disk")
    return KeyMetric(cpu, f"disk {units.percent(disk.busy)}" if disk else "no swapping", "cpu", 1, "CPU")


KEY_METRICS: dict[str, tuple[str, Callable[[View], KeyMetric]]] = {
    "sessions": ("Active sessions", _sessions),
    "locks": ("Lock waits", _locks),
    "semaphores": ("Semaphore waits", _semaphores),
    "purge": ("History list", _purge),
    "redo": ("Checkpoint age", _redo),
    "flushing": ("Page cleaner", _flushing),
    "replication": ("Replication", _replication),
    "memory": ("Memory", _memory),
    "host": ("Host", _host),
}


def _trend(view: View, panel: str, metric: KeyMetric, width: int) -> list[Span]:
    redo = view.now.redo
    if width < 5:
        return []
    if panel == "redo" and redo.used is not None and redo.redo_capacity:
        stall = redo.checkpoint_stall_age
        return gauge(redo.used, width, [stall / redo.redo_capacity] if stall else [])
    return [sparkline(view.history(metric.vital, width), width, metric.at_least)] if metric.vital else []


def _cell(view: View, panel: str, severity: str | None, width: int) -> Line:
    label, read = KEY_METRICS[panel]
    metric = read(view)
    role = f"{severity} strong" if severity else "dim" if metric is UNKNOWN else ""
    value = [Span(metric.value + (" !" if severity else ""), role)]
    label = f" {metric.label or label} "
    # A long value takes the blanks after a short label.
    label = label.ljust(min(LABEL_WIDTH, width - text_width(value[0].text)) - 1)
    room = width - len(label) - 1
    size = (
        ROOMY_VALUE_WIDTH
        if room >= ROOMY_VALUE_WIDTH + 6
        else min(max(VALUE_WIDTH, len(value[0].text) + 1), room)
    )
    if metric.more and size == ROOMY_VALUE_WIDTH and text_width(value[0].text + metric.more) + 2 <= size:
        value.append(dim(f"  {metric.more}"))
    key = view.keys.get(panel, "")
    line = [
        strong(key if len(key) == 1 else " "),
        dim(label),
        *fit(value, size),
        *_trend(view, panel, metric, min(room - size, MAX_TREND_WIDTH)),
    ]
    return restyle(line, command=panel)


def key_metrics(view: View) -> list[Line]:
    """Draw the metrics. One whose panel an incident points to gets a ! and the incident's colour."""
    severities = {
        "replication" if finding.panel == "cluster" else finding.panel: finding.severity
        for finding in reversed(incidents(view.findings))
        if finding.severity != "info"
    }
    count = 3 if view.width >= 77 else 2 if view.width >= 51 else 1
    gap = 1 if view.width < 100 else 4
    widths = [(view.width + gap + column) // count - gap for column in range(count)]
    cells = [
        _cell(view, panel, severities.get(panel), widths[index % count])
        for index, panel in enumerate(KEY_METRICS)
    ]
    return beside([cells[column::count] for column in range(count)], widths, gap)
