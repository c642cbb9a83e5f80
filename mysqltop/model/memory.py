"""Where mysqld's memory is: by event, by code area and by session."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from mysqltop.model.instrumentation import instrumentation_unavailable
from mysqltop.model.section import Section, Unavailable, source_unavailable
from mysqltop.model.topic import BaseSnapshot, Panel, topic
from mysqltop.readings import Frame, Reading, number
from mysqltop.sources.memo import remember
from mysqltop.sources.memory import SOURCES

_SWITCH = (
    "UPDATE performance_schema.setup_instruments SET enabled = '{}'"
    " WHERE name LIKE 'memory/%' AND name NOT LIKE 'memory/performance_schema/%'"
)
_INSTRUMENTS_OFF = Unavailable(
    "the memory instruments are off",
    sql=_SWITCH.format("YES"),
    undo=_SWITCH.format("NO"),
    cost="Little. Only what is allocated from then on is counted.",
)
_TURNED_ON_LATE = Unavailable(
    "the memory instruments were turned on after start-up, so the buffer pool and more are not counted",
    "set performance_schema_instrument='memory/%=ON' and restart",
)
_TOO_MANY_SESSIONS = Unavailable(
    "adding up each session's memory costs too much on this version with so many sessions"
)


class MemoryUsage(Struct, frozen=True, gc=False):
    """An event, such as memory/innodb/buf_buf_pool, or a code area, such as innodb."""

    name: str
    bytes: int
    growth_per_second: float | None = None
    """Negative while it shrinks."""


class SessionMemory(Struct, frozen=True):
    id: int
    account: str
    bytes: int
    growth_per_second: float | None = None
    events: Sequence[MemoryUsage] = ()
    """Largest first; read only for sessions that hold much."""


class Memory(Section, frozen=True, kw_only=True):
    """mysqld's memory, largest first in each list. Unavailable: `total`, `events`, `sessions`, `resident`."""

    total: int | None = None
    """Bytes that the memory instruments count."""
    growth_per_second: float | None = None
    resident: int | None = None
    """Bytes of the process in RAM, as the operating system sees it."""
    buffer_pool: int | None = None
    """Bytes configured for the buffer pool."""
    reported: int | None = None
    """MariaDB's own count, which leaves out the buffer pool."""
    events: Sequence[MemoryUsage] = ()
    areas: Sequence[MemoryUsage] = ()
    sessions: Sequence[SessionMemory] = ()
    """The twenty largest."""


def _sizes(reading: Reading | None) -> dict[str, int]:
    # What was allocated before an instrument was turned on is subtracted when freed, and can go below 0.
    sizes = ((str(row[0]), number(row[1]) or 0) for row in reading.rows) if reading else ()
    return {name: int(size) for name, size in sizes if size > 0}


def _by_area(events: Mapping[str, int]) -> Counter[str]:
    areas: Counter[str] = Counter()
    for name, size in events.items():
        areas[name.removeprefix("memory/").partition("/")[0]] += size
    return areas


def _usages(now: Mapping[str, int], before: Mapping[str, int], seconds: float) -> list[MemoryUsage]:
    uses = [
        MemoryUsage(name, size, (size - before.get(name, 0)) / seconds if seconds > 0 else None)
        for name, size in now.items()
    ]
    return sorted(uses, key=lambda use: -use.bytes)


def _between(now: Reading | None, before: Reading | None) -> float:
    return now.clock - before.clock if now and before else 0.0


def session_memory(frame: Frame, earlier: Frame | None = None) -> list[SessionMemory]:
    now = frame.latest.get("memory_sessions")
    before = (earlier.latest if earlier else frame.previous).get("memory_sessions")
    seconds, detail = _between(now, before), frame.latest.get("memory_session_events")
    inputs = (seconds, detail and detail.clock, frame.tick.own_sessions)
    return remember(now, "sessions", lambda: _sessions(frame, _sizes(before), seconds), inputs)


def _sessions(frame: Frame, old: Mapping[str, int], seconds: float) -> list[SessionMemory]:
    events = defaultdict(list)
    for row in frame.records("memory_session_events"):
        events[row["id"]].append(MemoryUsage(row["event"], int(row["bytes"])))
    sessions = []
    for row in frame.records("memory_sessions"):
        id, size = row["id"], int(number(row["bytes"]) or 0)
        if size > 0 and id not in frame.tick.own_sessions:
            growth = (size - old[str(id)]) / seconds if seconds > 0 and str(id) in old else None
            largest = sorted(events[id], key=lambda use: -use.bytes)
            sessions.append(SessionMemory(id, row["account"] or "", size, growth, largest))
    return sorted(sessions, key=lambda session: -session.bytes)


def _summary(reading: Reading | None) -> tuple[int, Unavailable | None]:
    """The sum of all events, and why it is not the whole."""

    def build() -> tuple[int, Unavailable | None]:
        events = _sizes(reading)
        # performance_schema's own instruments cannot be turned off.
        if all(name.startswith("memory/performance_schema/") for name in events):
            return 0, _INSTRUMENTS_OFF
        return sum(events.values()), None if "memory/innodb/buf_buf_pool" in events else _TURNED_ON_LATE

    return remember(reading, "summary", build)


def memory_total(frame: Frame) -> int | None:
    """Memory.total alone, which costs next to nothing."""
    total, missing = _summary(frame.latest.get("memory_events"))
    return None if missing else total


def _events_and_areas(
    now: Reading | None, before: Reading | None
) -> tuple[list[MemoryUsage], list[MemoryUsage]]:
    events, old, seconds = _sizes(now), _sizes(before), _between(now, before)
    return _usages(events, old, seconds), _usages(_by_area(events), _by_area(old), seconds)


def _events_unavailable(frame: Frame) -> Unavailable | None:
    if off := instrumentation_unavailable(frame):
        return off
    if "memory_events" not in frame.latest:
        return source_unavailable(frame, "memory_events")
    return _summary(frame.latest["memory_events"])[1]


def _sessions_unavailable(frame: Frame, unknown: Unavailable | None) -> Unavailable | None:
    if "memory_sessions" in frame.latest:
        return source_unavailable(frame, "memory_sessions")
    failure = frame.failures.get("memory_sessions")
    # An older MySQL has no total for a session (1054), and then only the costly way is left.
    too_costly = (frame.status("Threads_connected") or 0) > 300 and (not failure or failure.code == 1054)
    return unknown or (_TOO_MANY_SESSIONS if too_costly else source_unavailable(frame, "memory_sessions"))


def memory_since(frame: Frame, earlier: Frame | None) -> Memory:
    """Build the section, with growth since `earlier`, or else since the previous readings."""
    now = frame.latest.get("memory_events")
    before = (earlier.latest if earlier else frame.previous).get("memory_events")
    seconds = _between(now, before)
    pool, reported = frame.setting("innodb_buffer_pool_size"), frame.status("Memory_used")
    resident = None if "host" in frame.failures else number(frame.value("host_process", "resident"))
    partial = _events_unavailable(frame)
    unknown = None if partial is _TURNED_ON_LATE else partial
    events, areas = (
        ([], []) if unknown else remember(now, "uses", lambda: _events_and_areas(now, before), seconds)
    )
    unavailable = {
        "events": partial or source_unavailable(frame, "memory_events"),
        "total": partial,
        "sessions": _sessions_unavailable(frame, unknown),
        "resident": source_unavailable(frame, "host"),
    }
    return Memory(
        missing=unknown if "memory_sessions" not in frame.latest else None,
        unavailable={name: missing for name, missing in unavailable.items() if missing},
        age=frame.age("memory_events") or 0.0,
        total=None if partial else _summary(now)[0],
        growth_per_second=(_summary(now)[0] - _summary(before)[0]) / seconds
        if events and seconds > 0
        else None,
        resident=None if resident is None else int(resident),
        buffer_pool=None if pool is None else int(pool),
        reported=None if reported is None or reported < 0 else int(reported),
        events=events,
        areas=areas,
        sessions=session_memory(frame, earlier),
    )


@topic(
    "memory",
    sources=SOURCES,
    panel=Panel("memory", "Memory", "8", "By event, code area and session", ("event", "area", "session")),
)
def read_memory(snapshot: BaseSnapshot) -> Memory:
    return memory_since(snapshot.frame, None)
