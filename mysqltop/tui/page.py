"""A panel is a pure function from a `View` to a `Page`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from msgspec import Struct

from mysqltop.advice.finding import Finding
from mysqltop.model.section import Unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topology import Ties, related_servers
from mysqltop.model.window import Window
from mysqltop.timeline import DATE_AND_TIME, TIME_OF_DAY, Diagnosis, Mark, Moment, Past, Vitals, show_time
from mysqltop.tui.drawing.charts import Series
from mysqltop.tui.drawing.lines import Line, Span
from mysqltop.tui.drawing.table import Link, Table

T = TypeVar("T")

DEFAULT_PERIOD = 300.0


class Page(Struct, frozen=True):
    """What a panel draws: lines, and perhaps a table under them. The table scrolls, or else the lines."""

    lines: Sequence[Line] = ()
    table: Table[Any] | None = None
    link: Link | None = None
    """Where Enter leads while no row is selected."""
    link_label: str = "evidence"
    hints: Sequence[str] = ()
    """Commands that the bottom line should offer here, besides the usual ones."""


@dataclass(frozen=True)
class View:
    """All that a panel may look at."""

    moment: Moment
    server: str
    past: Past
    width: int
    height: int
    mode: str = ""
    subject: Any = None
    live: bool = True
    utc: bool = False
    zoom: int = 1
    """Ticks to a column of a chart."""
    keys: Mapping[str, str] = field(default_factory=dict)
    """By command, as they are printed."""
    problems: Sequence[str] = ()
    """Plugins, themes and parts of a recording that could not be read."""
    check_ids: Collection[str] = ()
    """The advisors that judge settings. A mark does not say of which kind its finding is."""
    unavailable: list[Unavailable] = field(default_factory=list)
    """Those that have been drawn, so that a key can offer to fix them."""
    period: float | None = DEFAULT_PERIOD
    """Seconds of workload that end at this moment. None is since the server started."""
    kept: dict[str, tuple[object, Any]] = field(default_factory=dict)
    """What `keep` holds from one drawing to the next."""

    def keep(self, slot: str, inputs: object, build: Callable[[], T]) -> T:
        """Return `build()`, worked out again only when `inputs` change. A slot holds one value."""
        inputs = (self.server, inputs)
        if slot not in self.kept or self.kept[slot][0] != inputs:
            self.kept[slot] = (inputs, build())
        value: T = self.kept[slot][1]
        return value

    @property
    def diagnosis(self) -> Diagnosis:
        return self.moment[self.server]

    @property
    def window(self) -> Window:
        return self.diagnosis.window

    @property
    def now(self) -> Snapshot:
        return self.diagnosis.now

    @property
    def findings(self) -> Sequence[Finding]:
        return self.diagnosis.findings

    @property
    def roomy(self) -> bool:
        """Whether there are lines to spare, beyond those of an 80x24 terminal."""
        return self.height >= 26

    @cached_property
    def ties(self) -> Mapping[str, Ties]:
        return {name: diagnosis.glance.ties for name, diagnosis in self.moment.items()}

    @cached_property
    def peers(self) -> Mapping[str, Window]:
        """This server, and those that it replicates from or shares a cluster with, however remotely."""
        names = related_servers(self.server, self.ties, replicas=False)
        return {name: self.moment[name].window for name in names}

    @property
    def windows(self) -> Mapping[str, Window]:
        """Every server's. In a fleet's past, looking into them all takes seconds."""
        return {name: diagnosis.window for name, diagnosis in self.moment.items()}

    @property
    def marks(self) -> list[Mark]:
        """This server's timeline marks, up to this moment."""
        clock = self.now.clock
        return [mark for mark in self.past.marks if mark.server == self.server and mark.clock <= clock]

    @cached_property
    def _vitals(self) -> dict[int, Sequence[tuple[float, Vitals]]]:
        return {}

    def recent(self, vital: str, count: int) -> Series:
        """One of `model.vitals` at each of the last `count` ticks."""
        if count not in self._vitals:
            self._vitals[count] = self.past.vitals(self.server, self.now.clock, max(count, 1))
        return [vitals.get(vital) for _, vitals in self._vitals[count]]

    def history(self, vital: str, columns: int) -> Series:
        """`recent`, at the user's zoom. A column shows the peak of its ticks."""
        values = self.recent(vital, columns * self.zoom)
        if self.zoom == 1:
            return values
        # Columns are tied to the clock, so that the chart slides instead of shimmering.
        period = self.zoom * self.now.frame.tick.interval
        peaks: dict[float, float | None] = {}
        for (clock, _), value in zip(self._vitals[columns * self.zoom], values, strict=True):
            peak = peaks.get(clock // period)
            peaks[clock // period] = value if peak is None else max(peak, peak if value is None else value)
        return list(peaks.values())[-columns:]

    def time(self, wall: float | None, date: bool = False) -> str:
        """A time of day, with its date where that is asked for or is not this moment's."""
        if wall is None:
            return "?"
        date = date or abs(self.now.wall - wall) > 12 * 3600
        return show_time(wall, self.utc, DATE_AND_TIME if date else TIME_OF_DAY)

    def hint(self, command: str, label: str) -> list[Span]:
        """A key and what it does, which can also be clicked. Nothing if the command is not on offer."""
        key = self.keys.get(command)
        return [Span(key, "strong", command), Span(f" {label}", "dim", command)] if key else []
