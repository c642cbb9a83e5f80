"""Follow the samples of all servers in order, and gather what a report is told from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf

from mysqltop.advice.episodes import Episodes
from mysqltop.advice.finding import Finding
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.window import Window
from mysqltop.readings import Frame, Tick
from mysqltop.report.charts import ChartBuilder
from mysqltop.report.episodes import EpisodeTracker
from mysqltop.report.history import History
from mysqltop.report.types import Event, Server
from mysqltop.store.observation import Observation
from mysqltop.store.recording.payload import at_offset
from mysqltop.timeline import Diagnosis, Mark, Vitals, link_servers


@dataclass(slots=True)
class ServerStory:
    summary: Server
    charts: ChartBuilder
    history: History = field(default_factory=History)
    first_ran: dict[str, float] = field(default_factory=dict)
    last_answer: float | None = None
    """Its clock."""
    checks: tuple[Finding, ...] = ()
    lost: dict[str, float] = field(default_factory=dict)
    may_have_episodes: bool = False


class Story:
    def __init__(self, servers: Iterable[str], start: float, end: float) -> None:
        """Samples before `start` only lead up to the report."""
        self.servers = {name: ServerStory(Server(name=name), ChartBuilder(start, end)) for name in servers}
        self.tracker = EpisodeTracker()
        self.events: list[Mark] = []
        self.walls: tuple[float, float] | None = None
        """Of the first and the last sample."""
        self._start = start
        self._episodes = Episodes(keep=0)
        self._moment: dict[str, Diagnosis] = {}

    def add(self, clock: float, name: str, seen: Observation, vitals: Vitals) -> None:
        server, wall = self.servers[name], at_offset(seen.wall, clock)
        server.charts.add(clock, seen.interval, vitals)
        server.history.add(wall, seen, vitals)
        for key, began in seen.first_ran.items():
            server.first_ran.setdefault(key, began)
        if seen.lost is not None:
            # After a jump it is not known when a source was lost, but the samples before have said.
            server.lost = {each: max(at, server.lost.get(each, -inf)) for each, at in seen.lost.items()}
        if seen.trouble or seen.checks is not None or server.may_have_episodes:
            self._follow(Snapshot(Frame(Tick(name, wall, clock, state=seen.state))), server, seen)
        if clock >= self._start:
            self.walls = (self.walls[0] if self.walls else wall, wall)
            server.summary.samples += 1
            if seen.state == "up":
                server.last_answer = clock
            else:
                server.summary.unanswered += 1

    def _follow(self, now: Snapshot, server: ServerStory, seen: Observation) -> None:
        """Do the second half of `Pipeline.add`, which needs no readings."""
        trouble = seen.trouble
        self.events += seen.events
        server.checks = server.checks if seen.checks is None else seen.checks
        server.may_have_episodes = trouble is not None or seen.state != "up"
        left = self._episodes.end_at_failover(now.frame.tick, seen.events)
        findings, marks = self._episodes.observe(
            now,
            (*(trouble.findings if trouble else ()), *server.checks),
            blinded_at=max(server.lost.values(), default=-inf),
        )
        self._moment[now.name] = Diagnosis(Window((now,)), findings)
        if trouble and len(self._moment) > 1:
            findings = link_servers(self._moment)[now.name].findings
        for episode in self.tracker.observe(now, (*left, *seen.events, *marks), findings, trouble):
            shifts = server.charts.shifts(now.clock - (now.wall - episode.start))
            episode.changed_before = [Event(now.name, episode.start, "load", text) for text in shifts]
