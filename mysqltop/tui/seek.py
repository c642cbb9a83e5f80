"""Going to a moment of a large fleet, a server at a time: all at once would stop the keys for seconds."""

from collections.abc import Iterator

from mysqltop.store.moments import Rebuilding
from mysqltop.timeline import Moment

AT_ONCE = 4
"""So few servers are read before the key is answered."""


class Seek:
    def __init__(self, shown: Moment, first: Rebuilding, everyone: Rebuilding) -> None:
        """The servers of `first` take their place in the moment without waiting for the others."""
        self.moment = shown
        self.unread = frozenset(shown)
        """The servers that `moment` still has as they were shown before."""
        self._everyone = everyone
        self._under_way = everyone
        if len(first.servers) <= AT_ONCE:
            self._take(first.finish())
        elif len(first.servers) < len(everyone.servers):
            self._under_way = first
        self._steps = self._read()

    @property
    def progress(self) -> float:
        return self._under_way.progress

    def step(self) -> bool:
        """A few milliseconds of work. False once the moment is whole."""
        return next(self._steps, False) is None

    def _read(self) -> Iterator[None]:
        if self._under_way is not self._everyone:
            yield from self._under_way.steps()
            self._take(self._under_way.moment)
            self._under_way = self._everyone
        yield from self._everyone.steps()
        self.moment, self.unread = self._everyone.moment, frozenset()

    def _take(self, part: Moment) -> None:
        self.moment, self.unread = {**self.moment, **part}, self.unread.difference(part)
