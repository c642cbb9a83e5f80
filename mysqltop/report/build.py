"""Build a report, as today's advisors see every sample."""

from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from math import inf, nextafter

from msgspec.structs import replace

from mysqltop.advice.engine import Advisors
from mysqltop.advice.finding import SEVERITY_RANK
from mysqltop.advice.harm import by_harm
from mysqltop.model.breakdown.workload import Workload
from mysqltop.model.window import REACH
from mysqltop.parsing.sql_text import normalize
from mysqltop.readings import Frame
from mysqltop.report.charts import FROM_PERIODS
from mysqltop.report.episodes import SETTLING, is_intervention
from mysqltop.report.processes import map_in_processes
from mysqltop.report.samples import SampleReader, Stretch
from mysqltop.report.statements import PeriodTotals, busiest, most_seen, new_between
from mysqltop.report.story import ServerStory, Story
from mysqltop.report.types import ConfigFinding, Episode, Event, Report, Summary, Time
from mysqltop.store.moments import moment_at, redacted_moment_at
from mysqltop.store.open import known_sources
from mysqltop.store.recording.past import StoredPast
from mysqltop.store.redact import redact_frames
from mysqltop.text import one_line
from mysqltop.timeline import Mark, Moment

LOOK_BACK = 600.0
"""How long before an episode a change of setting, a restart or an action is mentioned with it."""
JUST_BEFORE = 120.0
"""The same for a new statement, or for another episode."""
MAX_CHANGES = 12
WORTH_PROCESSES = 1200.0
"""Seconds of all servers together. For fewer, no process is started."""


def build_report(
    past: StoredPast,
    advisors: Advisors,
    start: float,
    end: float,
    *,
    servers: Collection[str] | None = None,
    redact: bool = False,
    rediagnose: bool = False,
    processes: int = 1,
    progress: Callable[[float], None] = lambda clock: None,
) -> Report:
    """Build the report between two clocks. Servers outside `servers` count only as peers.

    It is the same with any number of `processes`, and with `rediagnose`, which uses no stored finding.
    """
    chosen = [name for name in past.servers if servers is None or name in servers]
    span = (start - max(REACH, LOOK_BACK), end)
    reader = SampleReader(past, advisors, set(chosen), span, redact=redact, rediagnose=rediagnose)
    if not reader.can_jump:
        reader.totals = {name: PeriodTotals(start) for name in chosen}
    story, damage = Story(chosen, start, end), dict.fromkeys(past.damage)
    is_small = (end - start) * len(chosen) < WORTH_PROCESSES
    with closing(_stretches(reader, 1 if is_small else processes, progress)) as stretches:
        for stretch in stretches:
            for sample in stretch.samples:
                story.add(*sample)
            damage |= dict.fromkeys(stretch.damage)
            advisors.adopt(stretch.failures)

    sources = known_sources(advisors)

    def frames(server: str, start: float, end: float) -> Iterator[Frame]:
        for frame in past.frames_of(server, start, end):
            yield from redact_frames([frame], sources) if redact else [frame]

    watched, (first, last) = story.servers, story.walls or (start, end)
    actions = [
        _event(m, redact) for m in past.marks if m.kind == "action" and m.server in watched and m.clock <= end
    ]
    events = sorted([*actions, *map(_event, story.events)], key=lambda event: event.time)
    interventions = [*actions, *map(_event, filter(is_intervention, story.events))]
    episodes = [each for each in story.tracker.episodes(frames) if each.end is None or each.end >= first]
    for name, server in watched.items():
        totals = reader.totals.get(name)
        workload = (
            totals.workload() if totals else past.workload(name, nextafter(start, -inf), end, exact=True)
        )
        server.summary.statements = (
            busiest(workload, redact) if workload.seconds else most_seen(frames(name, start, end))
        )
        server.summary.charts = (
            server.history.charts(list(FROM_PERIODS), first, last) + server.charts.charts()
        )
        own_interventions = [each for each in interventions if each.server == name]
        for position, episode in enumerate(episodes):
            if episode.server == name:
                earlier = episodes[max(position - MAX_CHANGES, 0) : position]
                new = _new_statements(episode, workload, server.first_ran)
                _add_changes(episode, events, new, earlier)
                _add_trigger_and_ending(episode, own_interventions)
                episode.impact, episode.peak = (
                    server.history.impact(episode, earlier),
                    server.history.peak(episode),
                )
    _add_last_answers(watched, partial(redacted_moment_at if redact else moment_at, past, advisors=advisors))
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
        damage=list(damage | dict.fromkeys(past.damage)),
        notes=list(past.notes),
        summary=_summary(episodes, watched, first, last),
    )


def _stretches(
    reader: SampleReader, processes: int, progress: Callable[[float], None]
) -> Generator[Stretch, None, None]:
    spans = reader.stretches()
    if processes > 1 and reader.can_jump and len(spans) > 1:
        read = partial(reader.read, progress=lambda clock: None)
        stretches = map_in_processes(read, spans, min(processes, len(spans)))
    else:
        stretches = (reader.read(span, progress) for span in spans)
    with closing(stretches):
        for stretch, (_, end) in zip(stretches, spans, strict=True):
            progress(end)
            yield stretch


def _add_last_answers(servers: Mapping[str, ServerStory], diagnose: Callable[[float], Moment]) -> None:
    """Describe each server as it was when it last answered."""
    answered = {name: each.last_answer for name, each in servers.items() if each.last_answer is not None}
    moment: Moment = {}
    # One moment does for all the servers that answered to the end.
    for name, clock in sorted(answered.items(), key=lambda pair: -pair[1]):
        if name not in moment or moment[name].now.clock != clock:
            moment = diagnose(clock)
        if diagnosis := moment.get(name):
            now, summary = diagnosis.now, servers[name].summary
            summary.flavor, summary.version = now.server.flavor, now.server.version
            summary.unavailable = {source: failure.message for source, failure in now.frame.failures.items()}
            summary.configuration = [
                ConfigFinding(each.id, each.severity, each.title)
                for each in sorted(diagnosis.findings, key=by_harm)
                if each.kind == "config"
            ]


def _summary(
    episodes: Sequence[Episode], servers: Mapping[str, ServerStory], first: float, last: float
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


def _new_statements(episode: Episode, workload: Workload, first_ran: Mapping[str, float]) -> list[Event]:
    return [
        Event(episode.server, Time(wall), "statement", f"First ran: {one_line(text, 300)}")
        for wall, text in new_between(workload, first_ran, episode.start - JUST_BEFORE, episode.start + 1)
    ]


def _add_changes(
    episode: Episode, events: Sequence[Event], new: Sequence[Event], earlier: Sequence[Episode]
) -> None:
    """What came shortly before, which is not proof of what caused it."""
    start, server = episode.start, episode.server
    changes = [
        *(
            each
            for each in events
            if each.server == server and start - LOOK_BACK <= each.time <= episode.detected
        ),
        *new,
        *(
            Event(each.server, each.start, "episode", f"Began: {each.first_title}")
            for each in earlier
            if start - JUST_BEFORE <= each.start < start and (each.end is None or each.end >= start)
        ),
        *episode.changed_before,
    ]
    episode.changed_before = sorted(changes, key=lambda event: event.time)[-MAX_CHANGES:]
