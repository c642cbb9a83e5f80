"""Which moment is on screen: the present, or a point in a past."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

from mysqltop.advice.engine import Advisors
from mysqltop.errors import UsageError
from mysqltop.model.topology import related_servers
from mysqltop.store.diagnoses import MAX_INLINE_SERVERS, unread_windows
from mysqltop.store.moments import Rebuilding, moment_at
from mysqltop.timeline import Mark, Moment, Past
from mysqltop.tui.seek import Seek

if TYPE_CHECKING:
    from mysqltop.monitor import Monitor

SPEEDS = (0.5, 1, 2, 5, 10, 30, 60, 300)
MAX_GAP_SECONDS = 5.0
"""Seconds that playing may spend in a gap of the recording before it skips to the other side."""
FIRST_ROUND = 3.0
"""Seconds within which the servers that were watched from the start have all answered."""
MAX_IN_ORDER = 10


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


class Playhead:
    def __init__(self, past: Past, advisors: Advisors, monitor: "Monitor | None" = None) -> None:
        self.past, self.advisors, self.monitor = past, advisors, monitor
        self.check_ids = frozenset(advisor.id for advisor in advisors.all if advisor.kind == "config")
        self.clock: float | None = None
        """None in the present."""
        self.playing = False
        self.speed: float = 1
        self.paused = False
        """Stopped in what was the present, and not moved since."""
        self.in_view: Callable[[], str | None] = lambda: None
        """The server on screen, if it is not the whole fleet."""
        self.shows_all_windows: Callable[[], bool] = lambda: False
        """Whether what is on screen looks into every server's window."""
        self.seeking: Seek | None = None
        """While it lasts, some of `moment` is still from before, and `continue_seek` must be called."""
        self._behind: frozenset[str] = frozenset()
        """The servers that are shown as they were more than one frame of playing ago."""
        self._moment: Moment = {}

    @property
    def live(self) -> bool:
        return self.monitor is not None and self.clock is None

    @property
    def moment(self) -> Moment:
        return self.monitor.moment if self.monitor and self.clock is None else self._moment

    @property
    def names(self) -> Collection[str]:
        """The servers of `moment`, which is too costly to ask for at each tick of each."""
        return self.monitor.sampled if self.monitor and self.clock is None else self._moment.keys()

    @property
    def position(self) -> float:
        """The clock of the moment on screen."""
        if self.clock is not None:
            return self.clock
        return self.past.span[1] if self.past.span else 0.0

    @property
    def marks(self) -> list[Mark]:
        """The marks to jump to: those still kept, without the checks', which were as true before."""
        first = self.past.span[0] if self.past.span else 0.0
        return [mark for mark in self.past.marks if mark.clock >= first and mark.id not in self.check_ids]

    def seek(self, clock: float) -> None:
        if not (span := self.past.span):
            return
        shown, first = self.moment, self._related_servers(self.in_view())
        self.clock, self.paused = min(max(clock, self._opening(span[0], clock)), span[1]), False
        if kept := self.past.kept_moment(self.clock, self._servers()):
            self.seeking, self._moment = None, kept
            return
        self._behind = frozenset(shown)
        everyone = Rebuilding(self.past, self.clock, self.advisors, self._servers())
        if shown and len(self.past.servers) > MAX_INLINE_SERVERS:
            self.seeking = Seek(
                shown, Rebuilding(self.past, self.clock, self.advisors, first or ()), everyone
            )
            self._moment = self.seeking.moment
        else:
            self.seeking, self._moment = None, everyone.finish()

    def _opening(self, start: float, wanted: float) -> float:
        """The earliest clock to seek to: when every server of the first round has been sampled."""
        servers = self.past.servers if wanted < start + FIRST_ROUND else ()
        firsts = (self.past.step(server, start, 0) for server in servers)
        return max((first for first in firsts if first - start <= FIRST_ROUND), default=start)

    def _servers(self) -> Sequence[str]:
        """The servers in display order. A past has them by first answer, which is a matter of chance."""
        servers = self.past.servers
        if self.monitor:
            places = {name: place for place, name in enumerate(self.monitor.targets)}
            return sorted(servers, key=lambda name: places.get(name, len(places)))
        return sorted(servers, key=_natural_order) if len(servers) > MAX_IN_ORDER else servers

    def other_moment(self, clock: float, server: str) -> Moment:
        """The moment at another clock, with this server at least."""
        return self.past.kept_moment(clock, self._servers()) or moment_at(
            self.past, clock, self.advisors, self._related_servers(server)
        )

    def _related_servers(self, server: str | None) -> list[str] | None:
        """In a large fleet, the servers on which the findings of this one depend."""
        moment = self.moment
        if len(moment) <= MAX_INLINE_SERVERS or server is None or server not in moment:
            return None
        return related_servers(server, {name: each.glance.ties for name, each in moment.items()})

    @property
    def needs_seek_step(self) -> bool:
        """Whether a seek has work left. While playing, servers out of view do not count."""
        if self.seeking is None:
            return self.shows_all_windows() and bool(unread_windows(self._moment))
        if self.seeking.failed:
            return False
        return not self.playing or self.is_unread(self.in_view())

    def continue_seek(self) -> None:
        seek, span = self.seeking, self.past.span
        if seek is None or self.clock is None:
            for window in unread_windows(self._moment)[:1]:
                window.read()
        elif span and self.clock < span[0]:  # The rewind buffer has forgotten that moment meanwhile.
            self.seek(span[0])
        elif whole := seek.step():
            self.seeking, self._moment = None, whole
        else:
            self._moment = seek.moment

    def is_unread(self, server: str | None) -> bool:
        """Whether the server, or with None any server, is still shown as it was before the seek."""
        return self.seeking is not None and (server is None or server in self.seeking.unread)

    @property
    def is_outdated(self) -> bool:
        """Whether what is in view must say that it is not of this moment. Playing may be one frame behind."""
        server = self.in_view()
        if not self.is_unread(server):
            return False
        return not self.playing or (bool(self._behind) if server is None else server in self._behind)

    def require_whole_moment(self) -> None:
        if self.seeking:
            self.playing = False
            raise UsageError("This moment is still being read.")

    def step(self, server: str, ticks: int) -> None:
        self.playing = False
        if server in self.past.servers and not (self.live and ticks > 0):
            before = self.position
            after = self.past.step(server, before, ticks)
            if ticks > 0 and after <= before:
                self.go_live()
            else:
                self.seek(after)

    def skip(self, server: str, seconds: float) -> None:
        target, span = self.position + seconds, self.past.span
        if self.monitor and span and target >= span[1]:
            self.go_live()
        elif seconds > 0 and server in self.past.servers:
            self.seek(max(target, self.past.step(server, self.position, 1)))
        else:
            self.seek(target)

    def go_live(self) -> None:
        """Go to the present; in a recording, to its end."""
        self.playing = self.paused = False
        if self.monitor:
            self.clock, self._moment, self.seeking = None, {}, None
            self.past.rest()
        elif self.past.span:
            self.seek(self.past.span[1])

    def toggle(self) -> None:
        if self.live:
            # Holding on to a fleet's live windows would double the memory as they are replaced.
            self._moment = self.past.kept_moment(self.position, list(self.names)) or self.moment
            self.clock, self.paused = self.position, True
        elif self.paused:
            self.go_live()
        else:
            self.playing = not self.playing

    def change_speed(self, steps: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + steps, 0), len(SPEEDS) - 1)]

    def advance(self, server: str, seconds: float) -> bool:
        """Play on for this much real time. True if there is something new to show."""
        span = self.past.span
        if not self.playing or self.clock is None or span is None:
            return False
        target = self.clock + seconds * self.speed
        following = self.past.step(server, self.clock, 1) if server in self.past.servers else target
        if following - target > MAX_GAP_SECONDS * self.speed:
            target = following
        if target >= span[1]:
            self.go_live()
        elif target >= following > self.clock or len(self.past.servers) > 1:
            behind = self.seeking.unread if self.seeking else frozenset()
            self.seek(target)
            self._behind = behind
        else:
            self.clock = target
            return False
        return True
