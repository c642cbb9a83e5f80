"""Deciding what to ask next, and on which connection. Every function here is pure.

The fast connection reads what cannot block, and the slow one what can. The spare is open only while
neither of them can ask for the status. A statement that hangs keeps its connection and is not sent
again until it returns; meanwhile another connection takes over whatever does not wait on the same thing.
"""

import math
from collections.abc import Iterable
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from msgspec import Struct

from mysqltop.readings import Frame
from mysqltop.sources.source import Source

TICK_TIMEOUT = 0.8
"""How long a tick waits for its answers."""
STALLED_AFTER = 1.5
RARE = 30.0
EARLY_SECOND_READING = 10.0
"""A source with at most this cadence is read in both of the first two ticks, so its rates show at once."""


class Role(IntEnum):
    FAST = 0
    SLOW = 1
    SPARE = 2


class State(IntEnum):
    """What a connection is doing. The last three apply to a login as to a statement."""

    CLOSED = auto()
    IDLE = auto()
    WAITING = auto()
    LATE = auto()
    """It has waited longer than a tick does."""
    HUNG = auto()
    """It has waited so long that others take over its work."""


def state_of(connected: bool, waited: float | None) -> State:
    """Name a connection's state. `waited` is the age of its unanswered statement or login, if any."""
    if waited is None:
        return State.IDLE if connected else State.CLOSED
    return State.HUNG if waited > STALLED_AFTER else State.LATE if waited > TICK_TIMEOUT else State.WAITING


class Activity(NamedTuple):
    """One connection at one instant."""

    state: State
    connected: bool = False
    source: Source | None = None
    """The source that it is reading."""
    in_round: bool = False
    """Whether it is still working through the sources of a tick."""

    @property
    def is_past_status(self) -> bool:
        return self.source is not None and self.source.name != "status"


class Activities(NamedTuple):
    """A server's connections, in the order of `Role`."""

    fast: Activity
    slow: Activity
    spare: Activity


class TickPlan(NamedTuple):
    start: tuple[Role, ...]
    """The connections that begin a new round."""
    wait_for: tuple[Role, ...]
    close_spare: bool


def plan_tick(now: Activities, status_is_late: bool) -> TickPlan:
    """Decide which connections begin a round, and which of them the tick waits for."""
    start = [role for role in (Role.FAST, Role.SLOW) if not now[role].in_round]
    # Hanging up on a spare that waits would leave its thread in the server, and the next spare's too.
    spare_is_free = not now.spare.in_round
    if spare_is_free and _needs_spare(now):
        start.append(Role.SPARE)
    waits_again = now.fast.in_round and (now.fast.state < State.HUNG or status_is_late)
    wait_for = (Role.FAST, *start) if waits_again else tuple(start)
    return TickPlan(tuple(start), wait_for, spare_is_free and Role.SPARE not in start)


def _needs_spare(now: Activities) -> bool:
    """Tell whether both are held by other reads, so that our not asking would pass for a stall."""
    states = now.fast.state, now.slow.state
    held = now.fast.is_past_status and now.slow.is_past_status
    return held and (min(states) >= State.LATE or State.HUNG in states)


def takes_over(role: Role, now: Activities) -> bool:
    """Tell whether the fast or the slow connection should also read the other's sources."""
    if role is Role.FAST:
        return now.slow.source is not None and now.slow.state is State.HUNG
    return not now.fast.connected or now.fast.state is State.HUNG


def status_is_held_up(now: Activities) -> bool:
    """Tell whether the server keeps a connection waiting that asks for the status, or is meant to."""
    asking = (now.fast, now.spare) if now.slow.is_past_status else now
    return any(each.state >= State.LATE for each in asking)


def tick_timeout(status_awaited_for: float | None) -> float:
    """Return how long a tick waits. It ends early to tell that the server has stalled."""
    until_stalled = 0.0 if status_awaited_for is None else STALLED_AFTER - status_awaited_for
    return min(TICK_TIMEOUT, until_stalled + 0.05) if until_stalled > 0 else TICK_TIMEOUT


def follows_address(now: Activities, load_balanced: bool) -> bool:
    """Tell whether to give up our server for the one that new connections reach.

    Behind a load balancer, silent connections are more likely a server in trouble than a failover.
    """
    return all(not each.connected or (each.state >= State.LATE and not load_balanced) for each in now)


class History(Struct):
    """What the next reading of one source depends on."""

    asked_at: float = -math.inf
    answers: int = 0
    triggered: bool = False
    resting_until: float = -math.inf


class Decision(Enum):
    READ = auto()
    SKIP = auto()
    DEFER = auto()
    """Its trigger came before `min_interval` had passed, and is to be remembered."""
    DROP = auto()
    """Its signal has gone, so its old answers must go too."""


def is_held_back(source: Source, in_flight: Iterable[Source]) -> bool:
    """Tell whether this source could hang on the same thing as one that is still unanswered."""
    return any(
        other.name == source.name or (source.blocks_on and other.blocks_on == source.blocks_on)
        for other in in_flight
    )


def is_wanted(source: Source, frame: Frame) -> bool:
    """Tell whether the source's signal calls for it, and one of its queries suits the server."""
    if source.when and not source.when(frame):
        return False
    for query in source.queries:  # noqa: SIM110 - A generator would cost more than the rest of `decide`.
        if query.applies is None or query.applies(frame):
            return True
    return False


def decide(source: Source, history: History, frame: Frame, now: float, interval: float) -> Decision:
    """Decide what to do about one source in this tick."""
    unread_for = now - history.asked_at
    # Between a rare source's readings, not even its conditions are worth looking at.
    if source.every >= RARE and not source.trigger and unread_for < source.every - interval:
        return Decision.SKIP
    if not is_wanted(source, frame):
        return Decision.DROP
    if now < history.resting_until:
        return Decision.SKIP
    # Half a tick of slack, or jitter would add a whole tick to every period.
    if unread_for >= source.every - interval / 2 or not source.every:
        return Decision.READ
    if history.answers == 1 and (source.min_interval or source.every) <= EARLY_SECOND_READING:
        return Decision.READ
    if history.triggered or (source.trigger and source.trigger(frame)):
        return Decision.READ if unread_for >= source.min_interval else Decision.DEFER
    return Decision.SKIP
