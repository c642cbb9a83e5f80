from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units

from ._memory import growth_evidence, memory_summary, shrink_pool

_MEGABYTE = 2**20
_SECONDS = 5
_PAGES_A_FAULT = 8 * 4096
"""What one major fault reads from swap at most, with the kernel's default read-ahead."""


def _fixes(now: Snapshot) -> Iterator[Fix]:
    host = now.host
    taken, present = (host.mysqld_resident or 0) + (host.mysqld_swapped or 0), host.usable_memory or 0
    too_large = taken > present * 0.9
    if too_large:
        yield from shrink_pool(now, taken - present * 0.85)
        yield Fix("Give it more memory, or lower the buffers and the number of connections.")
    if (host.swappiness or 0) > 10:
        yield Fix(f"Lower vm.swappiness from {host.swappiness}: sysctl vm.swappiness=1")
    method = now.frame.variable("innodb_flush_method")
    if method is not None and not method.startswith("O_DIRECT") and host.filesystem != "zfs":
        yield Fix(
            "Set innodb_flush_method=O_DIRECT, so that the file cache stops pushing mysqld out.", restart=True
        )
    if not too_large:
        yield Fix("mysqld fits in memory, so look for what else takes it: ps aux --sort=-rss | head")


@advisor(
    "swapping",
    thresholds={"megabytes_per_second": 10, "critical_megabytes_per_second": 100},
    panel="host",
    when_unreachable=True,
    explains=("disk-saturated",),
    needs_seconds=2,
)
def swapping(window: Window, context: Context) -> Iterator[Finding]:
    """mysqld's pages move to and from swap, at `megabytes_per_second` or more over five seconds.

    A tenth of that rate is a note. Swap that is merely in use, or that other processes move, is no incident.
    """
    now = window.now
    if not now.frame.value("host_process", "swapped") or now.host.missing or not window.covers(2):
        return
    swap_in, swap_out = (window.rate(name, _SECONDS, "host") or 0 for name in ("swap_in", "swap_out"))
    faults = window.rate("major_faults", _SECONDS, "host_process") or 0
    growth = window.slope(lambda snapshot: snapshot.host.mysqld_swapped, _SECONDS) or 0
    # The kernel counts swapping for the whole machine. Only mysqld's faults and swapped size tell its part.
    ours_in = min(swap_in, faults * _PAGES_A_FAULT)
    ours_out = min(swap_out, max(ours_in + growth, 0))
    megabytes, limit = (ours_in + ours_out) / _MEGABYTE, context.thresholds["megabytes_per_second"]
    if megabytes < limit / 10:
        return
    critical = ours_in and megabytes >= context.thresholds["critical_megabytes_per_second"]
    yield Finding(
        severity="critical" if critical else "warning" if megabytes >= limit else "info",
        title=(
            f"mysqld is swapping: {units.size(ours_in)}/s in and {units.size(ours_out)}/s out, "
            f"with {units.size(now.host.mysqld_swapped)} of it in swap"
        ),
        evidence=(
            memory_summary(now),
            f"The machine swaps {units.size(swap_in)}/s in and {units.size(swap_out)}/s out; "
            f"mysqld waits for {units.count(faults)} major faults a second.",
            *growth_evidence(window),
        ),
        fix=tuple(_fixes(now)),
    )
