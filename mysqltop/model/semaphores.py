"""Threads that wait for InnoDB's own latches."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from mysqltop.model.innodb_status import SemaphoreWait, read_innodb_status
from mysqltop.model.section import Section, Unavailable
from mysqltop.model.topic import BaseSnapshot, Panel, topic

NOT_REPORTED = Unavailable("this version of MariaDB does not report semaphore waits")
_DEFAULT_ABORT_AFTER = 600

# (parts of a latch's name or of a source file's, the subsystem, its area); the first that fits is taken.
_SUBSYSTEMS = (
    (("btr0sea", "btr_search"), "the adaptive hash index", "adaptive hash"),
    (("ibuf",), "the change buffer", "change buffer"),
    (("dblwr", "doublewrite"), "the doublewrite buffer", "disk"),
    (("index->lock", "index_tree"), "an index tree", "index"),
    (("dict", "row0mysql"), "the data dictionary", "dictionary"),
    (("log0", "log_"), "the redo log", "redo"),
    (("trx0undo", "trx0rseg", "rseg", "undo"), "the undo log", "other"),
    (("purge",), "purge", "other"),
    (("lock0", "lock_sys", "lock_wait", "lock_mutex"), "the table of row locks", "other"),
    (("trx", "kernel_mutex", "read0"), "the list of transactions", "other"),
    (("fil0", "fil_", "fsp0", "space->latch"), "tablespace files", "disk"),
    (("fts",), "a full-text index", "other"),
    (("hash0", "hash_table"), "the buffer pool's page table", "other"),
    (("buf0", "buf_", "flush_list", "lru"), "the buffer pool", "other"),
    (("btr0", "row0"), "an index tree", "index"),
)


class Latch(Struct, frozen=True, kw_only=True):
    """The waits for one kind of latch at one place in InnoDB's source."""

    name: str
    place: str
    subsystem: str
    """In words: "a buffer pool page"."""
    area: str
    """What fixes it: "disk", "redo", "adaptive hash", "change buffer", "dictionary", "index" or "other"."""
    waiters: int
    longest: float
    sessions: tuple[int, ...] = ()
    holder: int | None = None
    held_by: str = ""
    """In words: "session 12", "a background thread that is writing the page to disk"."""


class Semaphores(Section, frozen=True, kw_only=True):
    """InnoDB's semaphore waits, which MariaDB does not report."""

    waits: tuple[SemaphoreWait, ...] = ()
    """Longest first."""
    latches: tuple[Latch, ...] = ()
    """Longest first."""
    longest: float | None = None
    """Seconds of the longest wait."""
    abort_after: float | None = None
    """The server kills itself some time after one wait has lasted this long."""
    seconds_left: float | None = None


def _subsystem(wait: SemaphoreWait) -> tuple[str, str]:
    latch = wait.latch.lower()
    if wait.mode != "mutex":
        if latch.startswith(("buf0buf", "block->lock")):
            return "a buffer pool page", "disk" if _page_io(wait) else "index"
        # An index's latch is made where the dictionary's own is, but others wait for it.
        if latch.startswith("dict0dict") and wait.file.startswith(("btr0", "row0ins", "row0sel", "row0upd")):
            return "an index tree", "index"
    for name in (latch, wait.file):
        for parts, subsystem, area in _SUBSYSTEMS:
            if any(part in name for part in parts):
                return subsystem, area
    return "InnoDB", "other"


def _page_io(wait: SemaphoreWait) -> str:
    if wait.holder_place.startswith("buf0flu"):
        return "writing the page to disk"
    reading = wait.file.startswith("buf0buf") and wait.holder_place.startswith("buf0buf")
    return "reading the page from disk" if reading else ""


def _last_in_chain(wait: SemaphoreWait, by_thread: Mapping[int | None, SemaphoreWait]) -> SemaphoreWait:
    """Follow holders that wait for another latch themselves, to the one that does not."""
    for _ in range(16):
        following = by_thread.get(wait.holder_thread) if wait.holder_thread else None
        if following is None or following is wait or _page_io(wait):
            break
        wait = following
    return wait


def _held_by(wait: SemaphoreWait) -> str:
    doing = _page_io(wait)
    if wait.holder is not None:
        who = f"session {wait.holder}"
    elif doing.startswith("writing"):
        who = "a background thread"
    elif wait.holder_thread:
        who = "a thread with no listed transaction"
    else:
        return "readers" if wait.holder_mode == "shared" else "a thread that InnoDB does not name"
    return f"{who}, which is {doing}" if doing else who


def _latch(waits: Sequence[SemaphoreWait], by_thread: Mapping[int | None, SemaphoreWait]) -> Latch:
    longest = waits[0]
    root = _last_in_chain(longest, by_thread)
    subsystem, area = _subsystem(longest)
    held_by = _held_by(root)
    if root is not longest:
        behind, area = _subsystem(root)
        known = root.holder is not None or _page_io(root)
        held_by = f"a thread that waits for {held_by if known else behind}"
    return Latch(
        name=longest.latch,
        place=f"{longest.file}:{longest.line}",
        subsystem=subsystem,
        area=area,
        waiters=len(waits),
        longest=longest.seconds,
        sessions=tuple(wait.session for wait in waits if wait.session is not None),
        holder=root.holder,
        held_by=held_by,
    )


@topic(
    "semaphores",
    export={"semaphore_waits": "waits"},
    panel=Panel("semaphores", "Semaphore waits", "3", "Long waits for mutexes and rw-locks"),
)
def read_semaphores(snapshot: BaseSnapshot) -> Semaphores:
    status = read_innodb_status(snapshot)
    if status.semaphore_waits is None:
        return Semaphores(missing=status.missing or Unavailable("InnoDB status has no SEMAPHORES section"))
    if not status.parsed.reports_semaphores:
        # Saved text does list no waits, whatever the reason.
        live = "status" in snapshot.frame.latest
        return Semaphores(missing=NOT_REPORTED) if live else Semaphores(unavailable={"longest": NOT_REPORTED})
    waits = tuple(sorted(status.semaphore_waits, key=lambda wait: -wait.seconds))
    by_thread = {wait.thread: wait for wait in waits}
    groups: dict[tuple[str, str, int], list[SemaphoreWait]] = {}
    for wait in waits:
        groups.setdefault((wait.latch, wait.file, wait.line), []).append(wait)
    abort_after = snapshot.frame.setting("innodb_fatal_semaphore_wait_threshold") or _DEFAULT_ABORT_AFTER
    return Semaphores(
        unavailable={"waits": status.unavailable["text"]} if "text" in status.unavailable else {},
        age=status.age,
        waits=waits,
        latches=tuple(_latch(group, by_thread) for group in groups.values()),
        longest=waits[0].seconds if waits else None,
        abort_after=abort_after,
        seconds_left=max(abort_after - waits[0].seconds - status.age, 0.0) if waits else None,
    )
