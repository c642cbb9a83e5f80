from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, number, units
from mysqltop.api.host import available_memory

from ._memory import growth_evidence, memory_summary, shrink_pool

_TREND_SECONDS = 60


def _headroom(snapshot: Snapshot) -> tuple[float, float, str] | None:
    """What is left before the kernel kills, of how much, and whose limit that is: the tighter of two."""

    def value(source: str, name: str) -> float | None:
        return number(snapshot.frame.value(source, name))

    rooms = []
    limit, used = value("host_process", "memory_limit"), value("host_process", "memory_used")
    if limit and used is not None:
        rooms.append((max(limit - used, 0), limit, "container"))
    total, available = value("host", "memory_total"), available_memory(snapshot.frame)
    if total and available is not None:
        free_swap = (value("host", "swap_total") or 0) - (value("host", "swap_used") or 0)
        rooms.append((available + free_swap, total, "host"))
    return None if "host" in snapshot.frame.failures else min(rooms, default=None)


@advisor(
    "memory-limit",
    thresholds={"free_percent": 5, "minutes_left": 15},
    panel="memory",
    explained_by=("swapping", "memory-hog"),
)
def memory_limit(window: Window, context: Context) -> Iterator[Finding]:
    """mysqld nears its container's or its host's memory, where the kernel kills it.

    It warns with less than `free_percent` left, or when mysqld's growth would use up the last fifth within
    `minutes_left`. Twice `free_percent` is a note. The file cache, ZFS's ARC and free swap count as room.
    """
    now = window.now
    room = _headroom(now)
    if room is None or room[0] > room[1] * max(0.2, context.thresholds["free_percent"] / 50):
        return
    left, limit, owner = room
    growth = window.slope(lambda snapshot: snapshot.host.mysqld_resident, _TREND_SECONDS) or 0
    lately = window.slope(lambda snapshot: snapshot.host.mysqld_resident, _TREND_SECONDS / 6) or 0
    # A buffer pool that fills after a start grows quickly too, but stops at its size.
    unfilled = (now.frame.status("Innodb_buffer_pool_pages_free") or 0) * (
        now.frame.status("Innodb_page_size") or 0
    )
    warming = limit * 0.01 < unfilled < left
    seconds = left / growth if growth > 0 and lately > 0 and window.covers(10) and not warming else None
    tight = limit * context.thresholds["free_percent"] / 100
    soon = seconds is not None and seconds < context.thresholds["minutes_left"] * 60
    if left >= 2 * tight and not soon:
        return
    when = f", gone in {units.duration(seconds)} at this rate" if soon else ""
    ours = (now.host.mysqld_resident or 0) > (limit - left) / 2
    others = Fix("Most of it is not mysqld's. Find what takes it: ps aux --sort=-rss | head")
    yield Finding(
        severity="warning" if left < tight or soon else "info",
        title=f"Only {units.size(left)} of the {owner}'s {units.size(limit)} of memory is left{when}",
        evidence=(
            memory_summary(now),
            *([f"mysqld grows by {units.size(growth * 60)} a minute."] if growth * 60 > 2**20 else []),
            *growth_evidence(window),
            "When nothing is left, the kernel kills the largest process, or at memory.high throttles it.",
        ),
        fix=(
            *(shrink_pool(now, limit * 0.2 - left) if ours else [others]),
            Fix("Raise the container's memory limit." if owner == "container" else "Add memory to the host."),
        ),
    )
