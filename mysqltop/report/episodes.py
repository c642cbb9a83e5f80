"""Follow each incident from its first finding to its last."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from mysqltop.advice.finding import SEVERITY_RANK, Finding, FindingRef
from mysqltop.model.snapshot import Snapshot
from mysqltop.readings import Frame
from mysqltop.report.history import EPISODE_METRICS
from mysqltop.report.types import Consequence, Episode, Event, Time
from mysqltop.store.observation import DETAILED, Culprit, SessionDetails, Trouble
from mysqltop.timeline import Mark

RELAPSE = 15.0
"""An incident that is back within this many seconds is the same episode."""
SETTLING = 30.0
"""How long after the change that ends it an episode may still be found."""
MAX_TRANSACTION_STATEMENTS = 30
LASTING = 2.0
"""The end of a statement or a transaction that is younger than this explains nothing."""
TRANSACTIONS_LAG = 3.0
"""Seconds after an episode's end in which the transactions are read again. Not every tick has them."""


@dataclass(slots=True)
class _Draft:
    episode: Episode
    badness: tuple[bool, int, float, int] = (False, -1, 0, 0)
    load: float = 0.0
    """Average active sessions at its worst moment."""
    latest_culprits: list[Culprit] = field(default_factory=list)
    ended_at: float = 0.0
    """The clock of its end."""
    transactions: dict[tuple[int, float], dict[int, str]] = field(default_factory=dict)
    """By session and start of the transaction: its statements, by event id."""
    culprits: dict[int, SessionDetails | None] = field(default_factory=dict)
    victims: dict[int, SessionDetails | None] = field(default_factory=dict)
    consequences: dict[FindingRef, Finding] = field(default_factory=dict)
    last_seen: float = 0.0
    settling_until: float = 0.0


def is_intervention(mark: Mark) -> bool:
    """Tell whether somebody changed the server in a way that can start or end an episode."""
    return mark.kind in ("restart", "failover", "variable") or (mark.kind, mark.id) == ("change", "ddl")


class EpisodeTracker:
    def __init__(self) -> None:
        self._drafts: list[_Draft] = []
        self._latest: dict[tuple[str, str, str], _Draft] = {}

    def observe(
        self, now: Snapshot, marks: Sequence[Mark], findings: Sequence[Finding], trouble: Trouble | None
    ) -> Iterator[Episode]:
        """Gives the episodes that begin with this tick, whose `findings` are folded across servers."""
        for mark in marks:
            if mark.kind == "ended" and (draft := self._latest.get((mark.server, mark.id, mark.key))):
                draft.episode.end, draft.episode.unseen = Time(mark.wall), mark.unseen
                draft.ended_at = now.clock
        for finding in findings:
            # An episode that has become a consequence goes on.
            for each in finding.chain:
                draft = self._latest.get((each.server, each.id, each.key))
                if draft and draft.episode.end is None:
                    draft.last_seen = now.wall
                    if each.id == finding.id and each.server != now.name:
                        self._drop(draft)
            if finding.kind != "incident" or finding.root_cause or trouble is None:
                continue
            name = (now.name, finding.id, finding.key)
            draft = self._latest.get(name)
            if draft is None or now.wall - (draft.episode.end or now.wall) > RELAPSE:
                draft = self._latest[name] = _Draft(_begin(finding, now))
                self._drafts.append(draft)
                yield draft.episode
            elif any(map(is_intervention, marks)):
                draft.settling_until = now.wall + SETTLING
            _follow(draft, finding, now.wall, trouble)

    def _drop(self, draft: _Draft) -> None:
        """Forget an episode that only repeats another server's: that server was merely sampled later."""
        episode = draft.episode
        if draft.last_seen - episode.detected <= RELAPSE:
            self._drafts.remove(self._latest.pop((episode.server, episode.id, episode.key)))

    def episodes(self, frames: Callable[[str, float, float], Iterator[Frame]]) -> list[Episode]:
        for draft in self._drafts:
            episode, culprits = draft.episode, draft.latest_culprits
            if episode.end and not episode.unseen and culprits and all(map(_is_lasting, culprits)):
                after = frames(episode.server, draft.ended_at, draft.ended_at + TRANSACTIONS_LAG)
                episode.ended_by = _ending(culprits, after)
            episode.seconds = round((episode.end or draft.last_seen) - episode.start, 3)
            episode.sessions, episode.victims = list(draft.culprits), list(draft.victims)
            episode.culprits = [_with_transaction(each, draft) for each in draft.culprits.values() if each]
            episode.victim_details = list(filter(None, draft.victims.values()))
            episode.consequences = [_consequence(each, episode) for each in draft.consequences.values()]
        return sorted((draft.episode for draft in self._drafts), key=lambda episode: episode.start)


def _begin(finding: Finding, now: Snapshot) -> Episode:
    return Episode(
        server=now.name,
        id=finding.id,
        key=finding.key,
        severity=finding.severity,
        title=finding.title,
        first_title=finding.title,
        start=Time(finding.since or now.wall),
        detected=Time(now.wall),
        worst=Time(now.wall),
        metric=EPISODE_METRICS.get(finding.id) or EPISODE_METRICS.get(finding.panel or ""),
    )


def _consequence(found: Finding, episode: Episode) -> Consequence:
    values: dict[str, Any] = {name: getattr(found, name) for name in Consequence.__struct_fields__}
    values["since"] = Time(found.since or episode.start)
    return Consequence(**values)


def _follow(draft: _Draft, finding: Finding, wall: float, trouble: Trouble) -> None:
    episode = draft.episode
    episode.end, episode.unseen, draft.last_seen = None, False, wall
    draft.consequences |= {each.ref: each for each in finding.consequences}
    episode.severity = max(episode.severity, finding.worst_severity, key=SEVERITY_RANK.__getitem__)
    badness, load = finding.badness, trouble.load
    # Trouble grows worse as it lasts, until it is treated or the load falls; a notice only grows older.
    recedes = wall < draft.settling_until or load < min(draft.load / 2, draft.load - 0.5)
    goes_on = finding.severity != "info" and not recedes
    if is_worst := badness > draft.badness or (badness == draft.badness and goes_on):
        draft.badness, draft.load = badness, load
        episode.title, episode.worst, episode.cause_known = finding.title, Time(wall), finding.cause_known
        episode.evidence, episode.fix = finding.evidence, finding.fix
        episode.statement = finding.statement or episode.statement
    for parties, sessions in ((draft.culprits, finding.sessions), (draft.victims, finding.victims)):
        for session in sessions:
            details = trouble.sessions.get(session)
            if session not in parties:
                parties[session] = details if len(parties) < DETAILED else None
            elif is_worst and parties[session] and details and details.state is not None:
                parties[session] = details
    draft.latest_culprits = list(filter(None, map(trouble.culprits.get, finding.sessions[:DETAILED])))
    for culprit in draft.latest_culprits:
        # The server keeps only the last ten, so what was read earlier is kept too.
        if culprit.transaction_started is not None and (read := culprit.statements):
            known = draft.transactions.setdefault((culprit.id, culprit.transaction_started), {})
            known.update(read if len(known) < MAX_TRANSACTION_STATEMENTS else ())


def _with_transaction(culprit: SessionDetails, draft: _Draft) -> SessionDetails:
    """Add the statements of the first transaction with which the culprit was seen to block."""
    known = next((each for (id, _), each in draft.transactions.items() if id == culprit.session), {})
    return replace(culprit, transaction=tuple(text for _, text in sorted(known.items())))


def _is_lasting(culprit: Culprit) -> bool:
    return max(culprit.seconds, culprit.transaction_seconds) >= LASTING


def _ending(culprits: Sequence[Culprit], frames: Iterator[Frame]) -> Event | None:
    """Judge by the tick that ended the episode or, if its transactions were old, by the next to read them."""
    ended: Time | None = None
    for frame in frames:
        ended = ended or Time(frame.tick.wall)
        if event := _culprits_gone(culprits, Snapshot(frame)):
            return replace(event, time=ended)
        if not frame.age("transactions"):
            break
    return None


def _culprits_gone(culprits: Sequence[Culprit], now: Snapshot) -> Event | None:
    """Say how the culprits let go, if all of them have."""
    if now.state != "up" or now.sessions.missing or now.sessions.age:
        return None
    outcomes = [_outcome(each, now) for each in culprits]
    if not all(outcomes):
        return None
    others = f", as did {len(culprits) - 1} more" if outcomes[1:] and len(set(outcomes)) == 1 else ""
    return Event(now.name, Time(now.wall), "session", f"session {culprits[0].id} {outcomes[0]}{others}")


def _outcome(before: Culprit, now: Snapshot) -> str | None:
    after, began = now.sessions.by_id.get(before.id), before.transaction_started
    if after is None:
        return "disconnected or was killed"
    if before.is_running and before.seconds >= LASTING and after.seconds < before.seconds:
        return "finished or cancelled its statement"
    if began is not None and "transactions" not in now.sessions.unavailable:
        is_over = after.transaction is None or after.transaction.started > began + 1
        return "ended its transaction" if is_over else None
    return None
