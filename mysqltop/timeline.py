"""What screens and exports are given: diagnosed moments, and a past to move through."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal, Protocol

from msgspec import Struct

from mysqltop.advice.finding import Finding, Severity
from mysqltop.advice.folding import fold_across
from mysqltop.model.breakdown.workload import Workload
from mysqltop.model.glance import Glance, read_glance
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.window import Window
from mysqltop.readings import Tick
from mysqltop.units import UNKNOWN

TIME_OF_DAY = "%H:%M:%S"
DATE_AND_TIME = f"%Y-%m-%d {TIME_OF_DAY}"


def show_time(wall: float, utc: bool = False, pattern: str = DATE_AND_TIME) -> str:
    try:
        return datetime.fromtimestamp(wall, UTC).astimezone(UTC if utc else None).strftime(pattern)
    except (OverflowError, ValueError, OSError):
        return UNKNOWN


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """One server at one moment."""

    window: Window
    findings: tuple[Finding, ...]
    """Its root causes, worst first. One that another server's finding explains has a `root_cause`."""
    not_judged: Mapping[str, float] = field(default_factory=dict)
    """Advisors that have not watched for long enough, by id, with the seconds that each needs."""
    among_peers: Glance | None = field(default=None, compare=False)
    """Its `glance`, if it was diagnosed as one of several servers."""
    named_servers: frozenset[str] = field(init=False, compare=False)
    """The servers on which its findings may have a cause or a consequence."""

    def __post_init__(self) -> None:
        found = (each for root in self.findings for each in root.chain)
        named = frozenset(ref.server for each in found for ref in each.remote_causes + each.remote_effects)
        object.__setattr__(self, "named_servers", named)

    @property
    def now(self) -> Snapshot:
        return self.window.now

    @property
    def glance(self) -> Glance:
        """Its row in the fleet. In a fleet's past the window is costly to look into, and this is not."""
        return self.among_peers or read_glance(self.now.name, {self.now.name: self.window})


Moment = Mapping[str, Diagnosis]
"""Every server, by name."""


def link_servers(moment: Moment) -> dict[str, Diagnosis]:
    """The moment with findings folded across servers. It looks only at those that name one another."""
    involved = {n for name, each in moment.items() if each.named_servers for n in (name, *each.named_servers)}
    changed = fold_across({name: moment[name].findings for name in involved if name in moment})
    return {**moment, **{name: replace(moment[name], findings=found) for name, found in changed.items()}}


Vitals = Mapping[str, float]
"""One tick's few values that are charted, by name. An unknown one is absent."""


class Mark(Struct, frozen=True):
    """A point on the timeline. A finding leaves `began` and `ended`, and `worsened` between them."""

    kind: Literal["began", "worsened", "ended", "restart", "failover", "gap", "variable", "change", "action"]
    server: str
    wall: float
    clock: float
    text: str
    id: str = ""
    """The finding's id, the variable's name, or the kind of change."""
    key: str = ""
    severity: Severity | None = None
    unseen: bool = False
    """Of an `ended`: the finding went out of sight, and may well go on."""


class Past(Protocol):
    """Stored ticks: a recording, imported text, or the live console's rewind buffer."""

    @property
    def servers(self) -> Sequence[str]: ...

    @property
    def span(self) -> tuple[float, float] | None:
        """The clocks of the first and the last tick."""

    @property
    def marks(self) -> Sequence[Mark]: ...

    @property
    def damage(self) -> Sequence[str]:
        """One line for each part that could not be read."""

    def window_at(self, server: str, clock: float) -> Window | None:
        """The window at the server's last tick that is not after `clock`."""

    def kept_moment(self, clock: float, servers: Sequence[str]) -> Moment | None:
        """The moment as it was diagnosed live, if that was kept. Each window is read when looked into."""

    def rest(self) -> None:
        """Free what is kept to make the next `window_at` quick."""

    def step(self, server: str, clock: float, ticks: int) -> float:
        """The clock that many of the server's ticks later, or earlier if negative; it stops at the ends."""

    def vitals(self, server: str, clock: float, count: int) -> Sequence[tuple[float, Vitals]]:
        """Up to `count` (clock, vitals), oldest first, that end at `clock`."""

    def workload(
        self, server: str, start: float | None = None, end: float | None = None, *, exact: bool = False
    ) -> Workload:
        """The periods that ended between two clocks. Unless `exact`, a long range begins on a minute."""

    def ticks(self, start: float | None = None, end: float | None = None) -> Iterator[Tick]:
        """All servers' ticks in order. Each server's first carries every reading then in force."""
