"""Follow each incident from its first finding to its last."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mysqltop.advice.finding import SEVERITY_RANK, Finding, FindingRef
from mysqltop.model.snapshot import Snapshot
from mysqltop.pipeline import Update
from mysqltop.report.types import Consequence, Episode, SessionDetails, Time

RELAPSE = 15.0
"""An incident that is back within this many seconds is the same episode."""
DETAILED = 10


@dataclass(slots=True)
class _Draft:
    episode: Episode
    badness: tuple[int, int] = (-1, 0)
    culprits: dict[int, SessionDetails | None] = field(default_factory=dict)
    victims: dict[int, SessionDetails | None] = field(default_factory=dict)
    consequences: dict[FindingRef, Finding] = field(default_factory=dict)
    last_seen: float = 0.0


class EpisodeTracker:
    def __init__(self) -> None:
        self._drafts: list[_Draft] = []
        self._latest: dict[tuple[str, str, str], _Draft] = {}

    def observe(self, update: Update, findings: Sequence[Finding]) -> Iterator[Episode]:
        """Gives the episodes that begin with this update, whose `findings` are folded across servers."""
        now = update.diagnosis.now
        for mark in update.marks:
            if mark.kind == "ended" and (draft := self._latest.get((mark.server, mark.id, mark.key))):
                draft.episode.end, draft.episode.unseen = Time(mark.wall), mark.unseen
        for finding in findings:
            # An episode that has become a consequence goes on.
            for each in finding.chain:
                draft = self._latest.get((each.server, each.id, each.key))
                if draft and draft.episode.end is None:
                    draft.last_seen = now.wall
                    if each.id == finding.id and each.server != now.name:
                        self._drop(draft)
            if finding.kind != "incident" or finding.root_cause:
                continue
            name = (now.name, finding.id, finding.key)
            draft = self._latest.get(name)
            if draft is None or now.wall - (draft.episode.end or now.wall) > RELAPSE:
                draft = self._latest[name] = _Draft(_begin(finding, now))
                self._drafts.append(draft)
                yield draft.episode
            _follow(draft, finding, now)

    def _drop(self, draft: _Draft) -> None:
        """Forget an episode that only repeats another server's: that server was merely sampled later."""
        episode = draft.episode
        if draft.last_seen - episode.detected <= RELAPSE:
            self._drafts.remove(self._latest.pop((episode.server, episode.id, episode.key)))

    def episodes(self) -> list[Episode]:
        for draft in self._drafts:
            episode = draft.episode
            episode.seconds = round((episode.end or draft.last_seen) - episode.start, 3)
            episode.sessions, episode.victims = list(draft.culprits), list(draft.victims)
            episode.culprits = list(filter(None, draft.culprits.values()))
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
    )


def _consequence(found: Finding, episode: Episode) -> Consequence:
    values: dict[str, Any] = {name: getattr(found, name) for name in Consequence.__struct_fields__}
    values["since"] = Time(found.since or episode.start)
    return Consequence(**values)


def _follow(draft: _Draft, finding: Finding, now: Snapshot) -> None:
    episode = draft.episode
    episode.end, episode.unseen, draft.last_seen = None, False, now.wall
    draft.consequences |= {each.ref: each for each in finding.consequences}
    badness = (SEVERITY_RANK[finding.worst_severity], len(finding.victims))
    # Trouble grows worse as it lasts, but a notice such as a deadlock's only grows older.
    if is_worst := badness > draft.badness or (badness == draft.badness and finding.severity != "info"):
        draft.badness = badness
        episode.severity, episode.title, episode.worst = finding.worst_severity, finding.title, Time(now.wall)
        episode.evidence, episode.fix = finding.evidence, finding.fix
        episode.statement = finding.statement or episode.statement
    for parties, sessions in ((draft.culprits, finding.sessions), (draft.victims, finding.victims)):
        for session in sessions:
            if session not in parties:
                parties[session] = _session(session, now) if len(parties) < DETAILED else None
            elif is_worst and parties[session] and session in now.sessions.by_id:
                parties[session] = _session(session, now)


def _session(id: int, now: Snapshot) -> SessionDetails:
    if session := now.sessions.by_id.get(id):
        state = session.state if session.activity == "running" and session.state else session.activity
        return SessionDetails(id, session.account, session.db, state, session.seconds, session.last_statement)
    for transaction in now.innodb_status.transactions:
        if transaction.session == id:
            return SessionDetails(id, seconds=transaction.seconds, statement=transaction.statement)
    return SessionDetails(id)
