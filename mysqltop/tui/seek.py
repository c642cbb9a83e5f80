"""Going to a moment of a large fleet, a server at a time: all at once would stop the keys for seconds."""

import logging

from mysqltop.store.diagnoses import MAX_INLINE_SERVERS
from mysqltop.store.moments import Rebuilding
from mysqltop.timeline import Moment


class Seek:
    def __init__(self, shown: Moment, first: Rebuilding, everyone: Rebuilding) -> None:
        """Start the seek. The servers of `first` are shown without waiting for the others."""
        self.moment = shown
        self.unread = frozenset(shown)
        """The servers that `moment` still has as they were shown before."""
        self.failed = False
        self._everyone = self._under_way = everyone
        if len(first.servers) <= MAX_INLINE_SERVERS:
            self._take(first.finish())
        elif len(first.servers) < len(everyone.servers):
            self._under_way = first
        self._steps = self._under_way.steps()

    @property
    def progress(self) -> float:
        return self._under_way.progress

    def step(self) -> Moment | None:
        """Do a few milliseconds of work. The last step gives the whole moment."""
        try:
            for _ in self._steps:
                return None
        except Exception:
            logging.getLogger(__name__).debug("seeking failed", exc_info=True)
            self.failed = True
            raise
        if self._under_way is self._everyone:
            self.failed = not self._everyone.moment
            return self._everyone.moment
        self._take(self._under_way.moment)
        self._under_way, self._steps = self._everyone, self._everyone.steps()
        return None

    def _take(self, part: Moment) -> None:
        self.moment, self.unread = {**self.moment, **part}, self.unread.difference(part)
