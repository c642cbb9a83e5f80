"""When each finding began and ended.

The list is built from marks alone, live as well as in a replay, so the two cannot disagree.
"""

import math
from collections import deque
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from mysqltop.advice.finding import SEVERITY_RANK, Finding, Severity
from mysqltop.model.snapshot import Snapshot
from mysqltop.readings import Tick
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
        self._closed_unwatched: dict[str, list[Mark]] = {}

    @property
    def ongoing(self) -> list[Episode]:
        return [episode for episodes in self._open.values() for episode in episodes.values()]

    def observe(
        self, snapshot: Snapshot, findings: Sequence[Finding], *, blinded_at: float = -math.inf
    ) -> tuple[tuple[Finding, ...], list[Mark]]:
        """Take one sample's root causes. Gives them back with `since`, and the marks that they leave.

        A consequence begins no episode, but one that it already has goes on for as long as it is found.
        `blinded_at` is the clock at which a source was lost: what was found before may now only be hidden.
        """
        server, wall, clock = snapshot.name, snapshot.wall, snapshot.clock
        episodes = self._open.setdefault(server, {})
        present = {(finding.id, finding.key): finding for finding in findings}
        lasting = {(each.id, each.key) for finding in findings for each in finding.chain}
        # Silence says nothing about the trouble that we saw before it.
        reachable = snapshot.state == "up"
        may_end = episodes.keys() if reachable else self._seen_unreachable.get(server, set())
        marks = [
            _ended(each, wall, clock, "can no longer be seen" if each.clock < blinded_at else None)
            for name, each in episodes.items()
            if name not in lasting and name in may_end
        ]
        self._seen_unreachable[server] = set() if reachable else lasting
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
            if episode.finding is None or found.badness >= episode.finding.badness:
                episodes[found.id, found.key] = replace(episode, finding=found)
        closed = (replace(mark, clock=clock) for mark in self._closed_unwatched.pop(server, ()))
        return dated, [*closed, *marks]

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

    def dated(
        self, server: str, findings: Iterable[Finding], wall: float | None = None
    ) -> tuple[Finding, ...]:
        """The findings, each with the start of its ongoing episode as `since`.

        Without an episode or a `since` of its own, a consequence gets its root cause's, and that gets `wall`.
        """
        episodes, dated = self._open.get(server, {}), []
        for found in findings:
            episode = episodes.get((found.id, found.key))
            since = episode.start if episode else wall if found.since is None else found.since
            consequences = self.dated(server, found.consequences, since) if found.consequences else ()
            dated.append(replace(found, since=since, consequences=consequences))
        return tuple(dated)

    def forget(self, last: Snapshot) -> None:
        """End the episodes of a server that is no longer watched, at its last sample.

        Should it be added again, its first sample carries these marks, so that a replay ends them too.
        """
        self._closed_unwatched[last.name] = self.end_unseen(last.frame.tick, "no longer watched")

    def end_at_failover(self, tick: Tick, events: Iterable[Mark]) -> list[Mark]:
        """Close the server's episodes if the tick's events say that another server now answers."""
        is_failover = any(mark.kind == "failover" for mark in events)
        return self.end_unseen(tick, "on the old server") if is_failover else []

    def end_unseen(self, tick: Tick, why: str) -> list[Mark]:
        """Close all of a server's episodes, which have gone out of sight, and return the marks."""
        marks = [
            _ended(each, tick.wall, tick.clock, why) for each in self._open.get(tick.server, {}).values()
        ]
        for mark in marks:
            self.apply(mark)
        self._seen_unreachable.pop(tick.server, None)
        return marks


def episodes_at(marks: Iterable[Mark], clock: float, keep: int = KEEP_ENDED) -> Episodes:
    """The episodes as they stood at `clock`."""
    episodes = Episodes(keep)
    for mark in marks:
        if mark.clock <= clock:
            episodes.apply(mark)
    return episodes


def _ended(episode: Episode, wall: float, clock: float, why_unseen: str | None) -> Mark:
    text = (episode.finding or episode).title + (f" ({why_unseen})" if why_unseen else "")
    name = episode.id, episode.key
    return Mark("ended", episode.server, wall, clock, text, *name, episode.severity, bool(why_unseen))
