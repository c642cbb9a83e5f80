"""The nine vital signs: one figure for each of the nine panels."""

from collections.abc import Callable
from typing import NamedTuple

from mysqltop import units
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topology import true_lag
from mysqltop.tui.drawing.charts import gauge, sparkline
from mysqltop.tui.drawing.findings import incidents
from mysqltop.tui.drawing.lines import Line, Span, beside, dim, fit, restyle, strong, text_width
from mysqltop.tui.drawing.parts import per_second
from mysqltop.tui.page import View

LABEL_WIDTH = 11
VALUE_WIDTH = 13
ROOMY_VALUE_WIDTH = 25
MAX_TREND_WIDTH = 24


class KeyMetric(NamedTuple):
    value: str
    more: str = ""
    """Said too where there is room."""
    vital: str | None = None
    at_least: float = 0.0


UNKNOWN = KeyMetric("unknown")


def _sessions(view: View) -> KeyMetric:
    server, sessions = view.now.server, view.now.sessions
    if sessions.missing:
        return UNKNOWN
    active = sum(count for activity, count in sessions.activity.items() if not activity.startswith("idle"))
    return KeyMetric(f"{units.count(active)} active", f"of {units.count(server.connections)}", "running", 8)


def _locks(view: View) -> KeyMetric:
    locks = view.now.locks
    if locks.missing:
        return UNKNOWN
    if not locks.waiting:
        return KeyMetric("none seen" if "row" in locks.unavailable else "no waits", "", "lock_waiters", 4)
    longest = units.duration(int(locks.longest))
    return KeyMetric(f"{units.count(locks.waiting)} waiting", f"up to {longest}", "lock_waiters", 4)


def _semaphores(view: View) -> KeyMetric:
    semaphores = view.now.semaphores
    if semaphores.missing:
        return UNKNOWN
    if not semaphores.waits:
        return KeyMetric("no waits", "", "semaphore_wait", 10)
    waiters = units.plural(len(semaphores.waits), "thread")
    return KeyMetric(f"{units.duration(semaphores.longest)} wait", waiters, "semaphore_wait", 10)


def _purge(view: View) -> KeyMetric:
    length = view.now.purge.history_list_length
    return (
        UNKNOWN if length is None else KeyMetric(f"{units.count(length)} history", "", "history_list", 10_000)
    )


def _redo(view: View) -> KeyMetric:
    redo = view.now.redo
    if redo.used is None:
        return UNKNOWN if redo.checkpoint_age is None else KeyMetric(f"{units.size(redo.checkpoint_age)} old")
    written = per_second(redo.written_per_second, units.size)
    return KeyMetric(f"{units.percent(redo.used)} of {units.size(redo.redo_capacity)}", written)


def _flushing(view: View) -> KeyMetric:
    flushing = view.now.flushing
    if flushing.missing:
        return UNKNOWN
    pages = f"{units.count(flushing.flushed_pages_per_second)} pages/s"
    return KeyMetric(
        pages, f"{units.percent(flushing.dirty)} dirty", "flushed_pages", flushing.io_capacity or 200
    )


def lag_of(view: View, now: Snapshot) -> float | None:
    lags = [true_lag(now.name, channel, view.peers) for channel in now.replication.channels]
    return max((lag for lag in lags if lag is not None), default=None)


def broken_channel(now: Snapshot) -> str | None:
    for channel in now.replication.channels:
        for state in (channel.applier, channel.receiver):
            if state != "running":
                return "error" if channel.error and state == "stopped" else state
    return None


def _replication(view: View) -> KeyMetric:
    replication, cluster = view.now.replication, view.now.cluster
    if replication.channels:
        channels = units.plural(len(replication.channels), "channel") if len(replication.channels) > 1 else ""
        state = broken_channel(view.now) or f"{units.duration(lag_of(view, view.now))} behind"
        return KeyMetric(state, channels, "lag", 10)
    if cluster.kind:
        healthy = sum(member.healthy for member in cluster.members)
        return KeyMetric(f"{healthy}/{len(cluster.members)} members", cluster.state or "")
    if replication.missing:
        return UNKNOWN
    return KeyMetric(units.plural(len(replication.replicas), "replica") if replication.replicas else "none")


def _memory(view: View) -> KeyMetric:
    memory, host = view.now.memory, view.now.host
    if host.mysqld_resident is not None:
        return KeyMetric(units.size(host.mysqld_resident), f"of {units.size(host.usable_memory)}", "resident")
    return UNKNOWN if memory.total is None else KeyMetric(units.size(memory.total), "counted", "memory")


def _host(view: View) -> KeyMetric:
    host = view.now.host
    if host.missing:
        return UNKNOWN
    cpu = f"cpu {units.percent(host.cpu_busy)}"
    if swapped := (host.swap_in_per_second or 0) + (host.swap_out_per_second or 0):
        return KeyMetric(f"swap {per_second(swapped, units.size)}", cpu, "swap_in")
    if host.data_disk:
        return KeyMetric(f"IO {units.percent(host.data_disk.busy)} busy", cpu, "disk_busy", 1)
    return KeyMetric(cpu, "no swapping", "cpu", 1)


KEY_METRICS: dict[str, tuple[str, Callable[[View], KeyMetric]]] = {
    "sessions": ("Sessions", _sessions),
    "locks": ("Locks", _locks),
    "semaphores": ("Latches", _semaphores),
    "purge": ("Purge", _purge),
    "redo": ("Redo", _redo),
    "flushing": ("Flushing", _flushing),
    "replication": ("Replica", _replication),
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
    room = width - LABEL_WIDTH
    size = ROOMY_VALUE_WIDTH if room >= ROOMY_VALUE_WIDTH + 6 else min(VALUE_WIDTH + 2, room)
    if metric.more and size == ROOMY_VALUE_WIDTH and text_width(value[0].text + metric.more) + 2 <= size:
        value.append(dim(f"  {metric.more}"))
    key = view.keys.get(panel, "")
    line = [
        strong(key if len(key) == 1 else " "),
        dim(f" {label:<{LABEL_WIDTH - 2}}"),
        *fit(value, size),
        *_trend(view, panel, metric, min(room - size, MAX_TREND_WIDTH)),
    ]
    return restyle(line, command=panel)


def key_metrics(view: View) -> list[Line]:
    """A sign takes the colour, and an exclamation mark, from the worst incident that points to its panel."""
    severities = {
        "replication" if finding.panel == "cluster" else finding.panel: finding.severity
        for finding in reversed(incidents(view.findings))
        if finding.severity != "info"
    }
    count = 3 if view.width >= 70 else 2 if view.width >= 48 else 1
    gap = 1 if view.width < 100 else 4
    width = (view.width + gap) // count - gap
    cells = [_cell(view, panel, severities.get(panel), width) for panel in KEY_METRICS]
    return beside([cells[column::count] for column in range(count)], [width] * count, gap)
