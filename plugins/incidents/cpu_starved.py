from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Severity, Snapshot, Window, advisor, one_line, units
from mysqltop.api.database_time import Comparison, compare_recent
from mysqltop.api.host import BusyProcesses

from . import _slowdown as slowdown
from ._slowdown import BASELINE_SECONDS, HARM


@advisor(
    "cpu-starved",
    thresholds=HARM,
    panel="host",
    needs_seconds=BASELINE_SECONDS,
    explains=("slowdown", "traffic-drop"),
)
def cpu_starved(window: Window, context: Context) -> Iterator[Finding]:
    """Other processes, or the hypervisor, take the CPUs of mysqld's host, and its statements have to wait.

    It is a warning when `sessions` of mysqld's threads wait for a CPU on average, or statements are `factor`
    times slower. If they are only somewhat slower, it is a note. It needs the host: run there, or use --ssh.
    """
    recent, limits = compare_recent(window), context.thresholds
    if recent is None or recent.now.period.levels.get("cpu_busy", 0) < 0.9:
        return
    factor, sessions = limits["factor"], limits["sessions"]
    severity: Severity
    if recent.lasts(
        lambda c: c.is_starved(factor, sessions),
        lambda c: c.is_starved(factor / slowdown.LENIENCY, sessions / 3),
    ):
        severity = "warning"
    elif recent.lasts(lambda c: c.cpus_are_taken and (c.slowing() or 1) >= 2):
        severity = "info"
    else:
        return
    yield _finding(window.now, recent.now, severity)


def _processes(each: BusyProcesses) -> str:
    count = units.plural(each.count, "process", "processes")
    return f"{each.name}: {units.count(each.cpu)} CPUs in {count}, such as pid {each.pid}."


def _finding(now: Snapshot, comparison: Comparison, severity: Severity) -> Finding:
    levels, host, busy = comparison.period.levels, now.host, now.host.busy_processes
    names = one_line(", ".join(each.name + f" x{each.count}" * (each.count > 1) for each in busy[:3]), 60)
    if (host.cpu_steal or 0) * (host.cpus or 1) > levels["other_cpu"] / 2:
        who = "The hypervisor takes"
        fix = Fix("Look at the virtual machine's CPU credits and its neighbours, or move it.")
    else:
        who = f"Other processes ({names}) take" if busy else "Other processes take"
        look = f"ps -fp {busy[0].pid}" if busy else "top"
        fix = Fix(f"Stop or move them, or lower their priority with renice. On the host, see: {look}")
    slower = comparison.slowing() or 1
    effect = (
        f"statements are {slowdown.times(slower)} slower"
        if slower >= slowdown.SLOWER
        else "mysqld waits for them"
    )
    usual = comparison.baseline.level("mysqld_cpu")
    evidence = [
        *map(_processes, busy[:5]),
        f"mysqld uses {slowdown.sessions(levels['mysqld_cpu'])} CPUs"
        + ("." if usual is None else f", usually {slowdown.sessions(usual)}."),
    ]
    if "cpu_wait" in levels:
        evidence.append(f"On average {slowdown.sessions(levels['cpu_wait'])} of its threads wait for a CPU.")
    taken = f"{units.count(levels['other_cpu'])} of the host's {units.count(host.cpus)} CPUs"
    return Finding(
        severity=severity,
        title=f"{who} {taken}, and {effect}. The server itself is not the cause",
        evidence=(*evidence, slowdown.baseline_line(now, comparison)),
        fix=(fix,),
        unrelated=("slowdown",) if severity == "info" else (),
    )
