"""What the findings about a shortage of memory share."""

from collections.abc import Iterator

from mysqltop.api import Fix, Snapshot, Window, units
from mysqltop.api.memory import memory_over

_GIGABYTE = 2**30


def memory_summary(now: Snapshot) -> str:
    """A line that compares mysqld's memory with what it may use."""
    host = now.host
    taken = (host.mysqld_resident or 0) + (host.mysqld_swapped or 0)
    owner = "its container allows" if host.usable_memory != host.memory_total else "the machine has"
    return (
        f"mysqld takes {units.size(taken)}, with a buffer pool of {units.size(now.memory.buffer_pool)}; "
        f"{owner} {units.size(host.usable_memory)}."
    )


def growth_evidence(window: Window) -> Iterator[str]:
    memory = memory_over(window)
    for event in sorted(memory.events, key=lambda use: -(use.growth_per_second or 0))[:2]:
        if (growth := event.growth_per_second or 0) * 60 > 2**20:
            size = units.size(event.bytes)
            yield f"{event.name} holds {size} and grows by {units.size(growth * 60)} a minute."
    for session in memory.sessions[:1]:
        if session.bytes > 100 * 2**20:
            yield f"Session {session.id} ({session.account}) holds {units.size(session.bytes)}."


def shrink_pool(now: Snapshot, wanted: float) -> Iterator[Fix]:
    """The fix that frees about `wanted` bytes, if the buffer pool can spare them."""
    pool = now.memory.buffer_pool
    if pool is None:
        return
    # The server rounds a size up to whole chunks in every instance.
    chunk = now.frame.setting("innodb_buffer_pool_chunk_size") or 2**20
    step = chunk * (now.frame.setting("innodb_buffer_pool_instances") or 1)
    smaller = int((pool - wanted) // step * step)
    if smaller >= max(pool / 4, _GIGABYTE / 8):
        yield Fix(
            f"Shrink the buffer pool from {units.size(pool)} to {units.size(smaller)}.",
            f"SET GLOBAL innodb_buffer_pool_size = {smaller}",
            risk="More queries will read from disk. Resizing can hold up a busy server for minutes.",
            undo=f"SET GLOBAL innodb_buffer_pool_size = {pool}",
        )
