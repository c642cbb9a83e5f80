"""When each finding began and ended.

The list is built from marks alone, live as well as in a replay, so the two cannot disagree.
"""

from collections import deque
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from mysqltop.advice.finding import SEVERITY_RANK, Finding, Severity
from mysqltop.model.snapshot import Snapshot
from mysqltop.timeline import Mark

KEEP_ENDED = 500


class Episode(Struct, frozen=True):
    server: str
    id: str
    key: str
    severity: Severity
    """The worst that it reached."""
    title: str
    start: float
    """Unix time: the finding's `since`."""
    clock: float
    """Of the tick that first showed it, which is where to seek to."""
    end: float | None = None
    finding: Finding | None = None
    """The finding at its worst. Marks do not carry it, so a rebuilt episode has None."""


class Episodes:
    def __init__(self, keep: int = KEEP_ENDED) -> None:
        self.ended: deque[Episode] = deque(maxlen=keep)
        """In the order in which they ended."""
        self._open: dict[str, dict[tuple[str, str], Episode]] = {}
        self._seen_unreachable: dict[str, set[tuple[str, str]]] = {}

    @property
    def ongoing(self) -> list[Episode]:
        return [episode for episodes in self._open.values() for episode in episodes.values()]

    def observe(
        self, snapshot: Snapshot, findings: Sequence[Finding]
    ) -> tuple[tuple[Finding, ...], list[Mark]]:
        """Take one tick's findings. Gives them back with `since`, and the marks that they leave."""
        server, wall, clock = snapshot.name, snapshot.wall, snapshot.clock
        episodes = self._open.setdefault(server, {})
        present = {(finding.id, finding.key): finding for finding in findings}
        # Silence says nothing about the trouble that we saw before it.
        reachable = snapshot.state == "up"
        may_end = episodes.keys() if reachable else self._seen_unreachable.get(server, set())
        marks = [
            Mark("ended", server, wall, clock, (each.finding or each).title, each.id, each.key, each.severity)
            for name, each in episodes.items()
            if name not in present and name in may_end
        ]
        self._seen_unreachable[server] = set() if reachable else set(present)
        for name, found in present.items():
            episode = episodes.get(name)
            if episode is None:
                since = wall if found.since is None else min(found.since, wall)
                marks.append(Mark("began", server, since, clock, found.title, *name, found.severity))
            elif SEVERITY_RANK[found.severity] > SEVERITY_RANK[episode.severity]:
                marks.append(Mark("worsened", server, wall, clock, found.title, *name, found.severity))
        for mark in marks:
            self.apply(mark)
        dated = self.dated(server, findings)
        for found in dated:
            episode = episodes[found.id, found.key]
            if episode.finding is None or _badness(found) >= _badness(episode.finding):
                episodes[found.id, found.key] = replace(episode, finding=found)
        return dated, marks

    def apply(self, mark: Mark) -> None:
        if mark.kind not in ("began", "worsened", "ended"):
            return
        episodes, name = self._open.setdefault(mark.server, {}), (mark.id, mark.key)
        severity = mark.severity or "info"
        if mark.kind == "began":
            episodes[name] = Episode(mark.server, *name, severity, mark.text, mark.wall, mark.clock)
        elif name not in episodes:
            return  # It began in a part of the past that is no longer kept.
        elif mark.kind == "worsened":
            episodes[name] = replace(episodes[name], severity=severity, title=mark.text)
        else:
            self.ended.append(replace(episodes.pop(name), title=mark.text, end=mark.wall))

    def dated(self, server: str, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        """The findings, each with the start of its ongoing episode as `since`."""
        episodes = self._open.get(server, {})
        return tuple(
            replace(found, since=episode.start) if (episode := episodes.get((found.id, found.key))) else found
            for found in findings
        )

    def forget(self, server: str) -> None:
        """Drop the ongoing episodes of a server that is no longer watched."""
        self._open.pop(server, None)
        self._seen_unreachable.pop(server, None)


def episodes_at(marks: Iterable[Mark], clock: float, keep: int = KEEP_ENDED) -> Episodes:
    """The episodes as they stood at `clock`."""
    episodes = Episodes(keep)
    for mark in marks:
        if mark.clock <= clock:
            episodes.apply(mark)
    return episodes


def _badness(finding: Finding) -> tuple[int, int]:
    return SEVERITY_RANK[finding.severity], len(finding.victims)
