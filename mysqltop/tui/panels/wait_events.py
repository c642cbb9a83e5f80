"""The server's own wait events, the workload view's last tab."""

from operator import attrgetter

from mysqltop import units
from mysqltop.model.workload import WaitEvent, read_waits
from mysqltop.tui.drawing.parts import notes, unavailable_page
from mysqltop.tui.drawing.rates import amount, averaged
from mysqltop.tui.drawing.table import Column, Table, numeric
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "events": "performance_schema's timers between their last two readings, background threads included. "
    "They nest: io/table includes the row locks, mutexes and file reads inside it.",
    "io/file": "By kind of file, while mutexes are not timed. The IO panel has each file.",
}
_COLUMNS: tuple[Column[WaitEvent], ...] = (
    numeric("Load", attrgetter("load"), amount),
    numeric("Waits/s", attrgetter("waits_per_second"), amount),
    numeric("Latency", attrgetter("latency"), units.latency),
    Column("Event", attrgetter("name"), limit=0),
)


def draw(view: View) -> Page:
    waits = read_waits(view.now)
    if waits.missing:
        return unavailable_page(view, waits.missing)
    empty = "Nothing was waited for in that time."
    return Page(
        [
            *notes(view, unavailable=[("all", missing) for missing in waits.unavailable.values()]),
            averaged(view, waits.seconds, waits.age),
        ],
        Table(_COLUMNS, waits.events, attrgetter("name"), empty=empty, name="waits-events"),
        hints=("read",),
    )
