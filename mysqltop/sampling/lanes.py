"""A server's sampling connections, and what their waits tell.

The quick lane asks what cannot block, the other lane what can. The spare is open only while neither
of them can ask for the status.
"""

from collections.abc import Iterator

from mysqltop.connect.connection import Connection
from mysqltop.connect.route import Route
from mysqltop.sampling.lane import Lane
from mysqltop.sampling.question import Question

PATIENCE = 0.8
"""How long a tick waits for its answers."""
STALLED_AFTER = 1.5


def _is_past_status(lane: Lane) -> bool:
    return lane.asking is not None and lane.asking.source.name != "status"


def hangs_after_status(lane: Lane, now: float) -> bool:
    return _is_past_status(lane) and lane.waited(now) > PATIENCE


class Lanes:
    def __init__(self, route: Route, interval: float) -> None:
        self.quick, self.other, self.spare = self._all = [Lane(route, interval) for _ in range(3)]

    def __iter__(self) -> Iterator[Lane]:
        return iter(self._all)

    @property
    def session_ids(self) -> tuple[int, ...]:
        return tuple(lane.connection.id for lane in self._all if lane.connection and lane.connected)

    def idle_connection(self, now: float) -> Connection | None:
        """Never the spare's, which may be closed at any tick."""
        idle = (lane for lane in (self.other, self.quick) if lane.connected and lane.waited(now) < PATIENCE)
        return next((lane.connection for lane in idle), None)

    def may_ask(self, question: Question) -> bool:
        return not (
            question.waits_behind(self.quick.asking)
            or question.waits_behind(self.other.asking)
            or question.waits_behind(self.spare.asking)
        )

    def need_the_spare(self, now: float) -> bool:
        """Both are held by other reads, so our not asking would pass for the server's not answering."""
        if not (_is_past_status(self.quick) and _is_past_status(self.other)):
            return False
        shorter, longer = sorted((self.quick.waited(now), self.other.waited(now)))
        return shorter > PATIENCE or longer > STALLED_AFTER

    def status_is_held_up(self, now: float) -> bool:
        """The server keeps a lane waiting that asks for the status, or is meant to."""
        lanes = (lane for lane in self._all if lane is not self.other or not _is_past_status(lane))
        return any(lane.waited(now) >= PATIENCE for lane in lanes)

    def hanging(self, now: float) -> list[Question]:
        return [lane.asking for lane in self._all if lane.asking and lane.waited(now) > STALLED_AFTER]
