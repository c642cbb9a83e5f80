"""What a report holds. As JSON it is these types, with each Time in ISO 8601."""

from typing import Literal

from msgspec import Struct

from mysqltop.advice.finding import Fix, Severity
from mysqltop.store.observation import Basis, SessionDetails

Unit = Literal["count", "bytes", "seconds", "fraction"]


class Time(float):
    """Unix time."""


class Event(Struct, frozen=True):
    server: str
    time: Time
    kind: str
    """restart, failover, gap, variable or action; before an episode also load, statement or episode."""
    text: str


class Consequence(Struct, frozen=True):
    """A finding that an episode's finding explained, as it was when last seen."""

    server: str
    id: str
    key: str
    kind: str
    severity: Severity
    title: str
    since: Time
    evidence: tuple[str, ...]
    sessions: tuple[int, ...]
    victims: tuple[int, ...]
    statement: str | None
    fix: tuple[Fix, ...]


class Traffic(Struct, frozen=True):
    """The clients' statements over some stretch of time."""

    seconds: float
    """How much of it was sampled."""
    latency: float | None
    """Database time for each statement that ended; None if none did."""
    calls_per_second: float
    errors_per_second: float | None
    active_sessions: float


class Impact(Struct, frozen=True):
    before: Traffic | None
    during: Traffic
    basis: Basis
    """From performance_schema, from sampled sessions, or from a slow log, which lacks quick statements."""


class Peak(Struct, frozen=True):
    """The highest value, during an episode, of the metric that it is about."""

    metric: str
    value: float
    time: Time


class Episode(Struct, kw_only=True):
    server: str
    id: str
    key: str
    severity: Severity
    title: str
    """The title, evidence, statement and fix are those of its worst moment."""
    first_title: str
    start: Time
    detected: Time
    worst: Time
    end: Time | None = None
    """None if it was still going on when the recording ended."""
    unseen: bool = False
    """At `end` it only went out of sight, as in a failover."""
    seconds: float = 0.0
    sessions: list[int] = []
    """The culprits."""
    victims: list[int] = []
    culprits: list[SessionDetails] = []
    victim_details: list[SessionDetails] = []
    """Of the first few victims."""
    statement: str | None = None
    evidence: tuple[str, ...] = ()
    fix: tuple[Fix, ...] = ()
    changed_before: list[Event] = []
    consequences: list[Consequence] = []
    """All that it explained at any time."""
    cause_known: bool = True
    trigger: Event | None = None
    """The last change before it that its evidence names."""
    ended_by: Event | None = None
    """What came just before its end."""
    metric: str | None = None
    """The name of the chart that shows it best."""
    peak: Peak | None = None
    impact: Impact | None = None


class Statement(Struct):
    text: str
    db: str | None = None
    seconds: float = 0.0
    """Of execution, in all."""
    share: float = 0.0
    calls: int | None = None
    """None where it comes from sampling sessions, as without performance_schema."""
    rows_examined: float | None = None


class Chart(Struct, frozen=True):
    name: str
    title: str
    unit: Unit
    least: float
    mean: float
    most: float
    values: list[float | None]
    """The highest in each of equal periods from the start to the end of the report, or of the summary."""


class ConfigFinding(Struct, frozen=True):
    id: str
    severity: Severity
    title: str


class Server(Struct, kw_only=True):
    name: str
    flavor: str | None = None
    version: str | None = None
    samples: int = 0
    unanswered: int = 0
    statements: list[Statement] = []
    charts: list[Chart] = []
    configuration: list[ConfigFinding] = []
    unavailable: dict[str, str] = {}
    """By source, why it could not be read at the end."""


class Summary(Struct, frozen=True):
    """The worst episode, or the one that explains it, with charts of the period around it."""

    position: int
    """In `episodes`."""
    episode: Episode
    """Dated from its first symptom, where that was an episode of its own."""
    start: Time
    end: Time
    charts: list[Chart]


class Report(Struct, kw_only=True):
    schema: int = 1
    samples: int
    start: Time
    end: Time
    redacted: bool
    episodes: list[Episode]
    events: list[Event]
    servers: list[Server]
    damage: list[str]
    notes: list[str] = []
    """What was assumed in order to read the files, such as a time zone."""
    summary: Summary | None = None
