"""Build a report by diagnosing every sample again, with today's advisors."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from mysqltop.advice.engine import Advisors
from mysqltop.advice.finding import SEVERITY_RANK
from mysqltop.advice.harm import by_harm
from mysqltop.model.window import REACH
from mysqltop.parsing.digest_text import readable
from mysqltop.parsing.sql_text import normalize
from mysqltop.pipeline import Pipeline, Update
from mysqltop.report.charts import FROM_PERIODS, ChartBuilder
from mysqltop.report.episodes import SETTLING, EpisodeTracker, is_intervention
from mysqltop.report.history import History
from mysqltop.report.statements import StatementTotals
from mysqltop.report.types import ConfigFinding, Episode, Event, Report, Server, Summary, Time
from mysqltop.store.open import known_sources
from mysqltop.store.recording.past import StoredPast
from mysqltop.store.redact import redact_tick
from mysqltop.text import one_line
from mysqltop.timeline import Diagnosis, Mark, link_servers

LOOK_BACK = 600.0
"""How long before an episode a change of setting, a restart or an action is mentioned with it."""
JUST_BEFORE = 120.0
"""The same for a new statement, or for another episode."""
MAX_CHANGES = 12


@dataclass(slots=True)
class _ServerBuilder:
    summary: Server
    charts: ChartBuilder
    workload: StatementTotals = field(default_factory=StatementTotals)
    history: History = field(default_factory=History)

    def count(self, update: Update) -> None:
        now, summary = update.diagnosis.now, self.summary
        summary.samples += 1
        if now.state != "up":
            summary.unanswered += 1
            return
        summary.flavor, summary.version = now.server.flavor, now.server.version
        summary.unavailable = {source: failure.message for source, failure in now.frame.failures.items()}
        self.workload.add(now)
        summary.configuration = [
            ConfigFinding(each.id, each.severity, each.title)
            for each in sorted(update.diagnosis.findings, key=by_harm)
            if each.kind == "config"
        ]


def build_report(
    past: StoredPast,
    advisors: Advisors,
    start: float,
    end: float,
    *,
    servers: Collection[str] | None = None,
    redact: bool = False,
    progress: Callable[[float], None] = lambda clock: None,
) -> Report:
    """Build the report between two clocks. Servers outside `servers` count only as peers."""
    pipeline, tracker, sources = Pipeline(advisors), EpisodeTracker(), known_sources(advisors)
    chosen = (name for name in past.servers if servers is None or name in servers)
    watched = {name: _ServerBuilder(Server(name=name), ChartBuilder(start, end)) for name in chosen}
    events = [
        _event(m, redact) for m in past.marks if m.kind == "action" and m.server in watched and m.clock <= end
    ]
    interventions = list(events)
    walls: list[float] = []
    diagnoses: dict[str, Diagnosis] = {}
    for tick, vitals in past.ticks_with_vitals(start - max(REACH, LOOK_BACK), end):
        progress(tick.clock)
        update = pipeline.add(redact_tick(tick, sources) if redact else tick)
        if not (server := watched.get(tick.server)):
            continue
        server.charts.add(tick.clock, tick.interval, vitals)
        server.history.add(update.diagnosis.now, vitals)
        interventions += (_event(mark) for mark in update.marks if is_intervention(mark))
        events += (
            _event(mark)
            for mark in update.marks
            if mark.kind in ("restart", "failover", "gap", "variable", "change") and mark.id != "statement"
        )
        diagnoses[tick.server] = update.diagnosis
        findings = update.diagnosis.findings
        if any(each.kind == "incident" for each in findings):
            findings = link_servers(diagnoses)[tick.server].findings
        for episode in tracker.observe(update, findings):
            shifts = server.charts.shifts(tick.clock - (tick.wall - episode.start))
            episode.changed_before = [Event(tick.server, episode.start, "load", text) for text in shifts]
        if tick.clock >= start:
            walls[1:] = [tick.wall] if walls else [tick.wall, tick.wall]
            server.count(update)

    first, last = walls or (start, end)
    events.sort(key=lambda event: event.time)
    episodes = [each for each in tracker.episodes() if each.end is None or each.end >= first]
    for position, episode in enumerate(episodes):
        earlier = episodes[max(position - MAX_CHANGES, 0) : position]
        _add_changes(episode, events, earlier, watched[episode.server].workload)
        _add_trigger_and_ending(episode, [each for each in interventions if each.server == episode.server])
        history = watched[episode.server].history
        episode.impact, episode.peak = history.impact(episode, earlier), history.peak(episode)
    for server in watched.values():
        server.summary.statements = server.workload.busiest()
        server.summary.charts = (
            server.history.charts(list(FROM_PERIODS), first, last) + server.charts.charts()
        )
    sampled = [server.summary for server in watched.values() if server.summary.samples]
    troubled = {episode.server for episode in episodes}
    return Report(
        samples=sum(server.summary.samples for server in watched.values()),
        start=Time(first),
        end=Time(last),
        redacted=redact,
        episodes=episodes,
        events=[event for event in events if event.time >= first],
        servers=sorted(sampled, key=lambda server: server.name not in troubled),
        damage=list(past.damage),
        notes=list(past.notes),
        summary=_summary(episodes, watched, first, last),
    )


def _summary(
    episodes: Sequence[Episode], servers: Mapping[str, _ServerBuilder], first: float, last: float
) -> Summary | None:
    if not episodes:
        return None
    worst = max(episodes, key=lambda each: (SEVERITY_RANK[each.severity], each.seconds))
    # A symptom is often found first, and so outlasts the episode of its cause.
    root = next((each for each in episodes if _explains(each, worst)), worst)
    began = min(root.start, worst.start)
    whole = replace(root, start=began, seconds=root.start + root.seconds - began)
    history = servers[root.server].history
    if root is not worst and root.server == worst.server:
        whole.metric, whole.detected = root.metric or worst.metric, min(root.detected, worst.detected)
    if root is not worst:
        earlier = [each for each in episodes if each.start < began]
        whole.impact, whole.peak = history.impact(whole, earlier), history.peak(whole)
    margin = max(whole.seconds / 2, 60)
    start, end = max(began - margin, first), min(began + whole.seconds + margin, last)
    charts = history.charts([*filter(None, [whole.metric]), *FROM_PERIODS], start, end)
    return Summary(episodes.index(root), whole, Time(start), Time(end), charts)


def _explains(cause: Episode, effect: Episode) -> bool:
    overlap = cause.start <= effect.start + effect.seconds and effect.start <= cause.start + cause.seconds
    name = (effect.server, effect.id, effect.key)
    return overlap and any((each.server, each.id, each.key) == name for each in cause.consequences)


def _add_trigger_and_ending(episode: Episode, interventions: Sequence[Event]) -> None:
    evidence = "\n".join(episode.evidence)
    for event in sorted(interventions, key=lambda event: event.time):
        if episode.start - LOOK_BACK <= event.time <= episode.detected and event.text in evidence:
            episode.trigger = event
        if episode.end and max(episode.detected, episode.end - SETTLING) < event.time <= episode.end:
            # That its culprit let go is better evidence than a change, unless it was made to.
            by_culprit = episode.ended_by and episode.ended_by.kind == "session"
            if not episode.unseen and (not by_culprit or event.kind in ("action", "restart")):
                episode.ended_by = event


def _event(mark: Mark, redact: bool = False) -> Event:
    return Event(mark.server, Time(mark.wall), mark.kind, normalize(mark.text) if redact else mark.text)


def _add_changes(
    episode: Episode, events: Sequence[Event], earlier: Sequence[Episode], workload: StatementTotals
) -> None:
    """What came shortly before, which is not proof of what caused it."""
    start, server = episode.start, episode.server
    changes = [
        *(
            each
            for each in events
            if each.server == server and start - LOOK_BACK <= each.time <= episode.detected
        ),
        *(
            Event(server, Time(wall), "statement", f"First ran: {one_line(readable(text), 300)}")
            for wall, text in workload.new_between(start - JUST_BEFORE, start + 1)
        ),
        *(
            Event(each.server, each.start, "episode", f"Began: {each.first_title}")
            for each in earlier
            if start - JUST_BEFORE <= each.start < start and (each.end is None or each.end >= start)
        ),
        *episode.changed_before,
    ]
    episode.changed_before = sorted(changes, key=lambda event: event.time)[-MAX_CHANGES:]
