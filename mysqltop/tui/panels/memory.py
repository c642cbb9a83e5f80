"""Memory by event, code area and session."""

from collections.abc import Sequence
from operator import attrgetter

from mysqltop import units
from mysqltop.model.memory import Memory, MemoryUsage, SessionMemory
from mysqltop.model.trends import memory_over
from mysqltop.tui.drawing.lines import Line
from mysqltop.tui.drawing.parts import Trend, charts, entries, fields, notes, signed, spaced, unavailable_page
from mysqltop.tui.drawing.table import Column, Link, Table, numeric, or_blank
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "Instrumented": "All that performance_schema's memory instruments see.",
    "Resident": "What the operating system sees. It can be below Instrumented while the buffer pool is "
    "still untouched, and more through the allocator's overhead and uninstrumented code.",
    "Outside the pool": "What MariaDB has allocated besides the buffer pool, whether resident yet or not.",
    "GROWTH": "Change a minute, averaged over the last five.",
    "area": "The events summed by the part of the server that they belong to.",
    "session": "The twenty sessions that hold most.",
}


def _growth(per_second: float | None) -> str:
    return "" if not per_second or abs(per_second) < 1 else f"{signed(per_second * 60, units.size)}/min"


def _uses(memory: Memory, uses: Sequence[MemoryUsage], title: str) -> Table[MemoryUsage]:
    columns: list[Column[MemoryUsage]] = [
        numeric("Size", attrgetter("bytes"), units.size),
        numeric(
            "Share", lambda use: use.bytes / memory.total if memory.total else None, or_blank(units.percent)
        ),
        numeric("Growth", attrgetter("growth_per_second"), _growth),
        Column(title, attrgetter("name"), limit=0),
    ]
    empty = "" if memory.missing or "events" in memory.unavailable else "No memory is instrumented."
    return Table(columns, uses, attrgetter("name"), empty=empty)


def _sessions(view: View, memory: Memory) -> Table[SessionMemory]:
    def statement(each: SessionMemory) -> str | None:
        session = view.now.sessions.by_id.get(each.id)
        return session.last_statement if session else None

    def detail(each: SessionMemory) -> Sequence[Line]:
        return entries([(units.size(use.bytes), use.name) for use in each.events[:3]], view.width, limit=1)

    columns: list[Column[SessionMemory]] = [
        numeric("Size", attrgetter("bytes"), units.size),
        numeric("Growth", attrgetter("growth_per_second"), _growth),
        numeric("Session", attrgetter("id")),
        Column("Account", attrgetter("account"), limit=32),
        Column("Statement", statement, limit=0),
    ]
    return Table(
        columns,
        memory.sessions,
        key=attrgetter("id"),
        open=lambda each: Link("session", each.id),
        detail=detail,
        empty=""
        if memory.missing or "sessions" in memory.unavailable
        else "No session's memory is instrumented.",
    )


def draw(view: View) -> Page:
    memory = memory_over(view.window)
    if memory.missing and memory.resident is None:
        return unavailable_page(view, memory.missing)
    values = fields(
        [
            ("Instrumented", f"{units.size(memory.total)}  {_growth(memory.growth_per_second)}"),
            ("Resident", units.size(memory.resident)),
            ("Buffer pool", units.size(memory.buffer_pool)),
            ("Outside the pool", None if memory.reported is None else units.size(memory.reported)),
        ],
        view.width,
        narrowest=24,
    )
    trends = [
        *([Trend("Instrumented", "memory", units.size)] if memory.total is not None else []),
        *([Trend("Resident", "resident", units.size)] if memory.resident is not None else []),
    ]
    unavailable = [("events", memory.missing)] if memory.missing else []
    lines = [
        *spaced(
            charts(view, trends) if trends else [], [*values, *notes(view, memory, unavailable=unavailable)]
        ),
        "",
    ]
    if view.mode == "session":
        return Page(lines, _sessions(view, memory), hints=("kill",))
    return Page(
        lines, _uses(memory, memory.areas if view.mode == "area" else memory.events, view.mode.capitalize())
    )
