"""All that a condition can see, and a note of what it looked at."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from mysqltop import units
from mysqltop.advice.rules.values import RuleError
from mysqltop.advice.variables import readable, spelling, typed
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topic import Topic
from mysqltop.model.window import Window
from mysqltop.readings import Value, number

SPAN = 300
"""Seconds over which a rate is taken, unless the check says otherwise."""
LEAST_SPAN = 60
"""With less history than this, a burst would pass for a habit."""

Evaluate = Callable[["Scope"], Any]


class Scope:
    __slots__ = ("age", "item", "looked_back", "memo", "now", "seen", "thresholds", "window")

    def __init__(self, window: Window, thresholds: Mapping[str, float]) -> None:
        self.window = window
        self.now = window.now
        self.thresholds = thresholds
        self.looked_back = False
        self.age = 0.0
        """Of the section that was last looked at."""
        self.memo: dict[str, Any] = {}
        self.item: Any = None
        """The element that `any` or `all` has reached."""
        self.seen: dict[tuple[str, str], Any] = {}
        """By source and name. Most conditions are false, so wording it is left to `evidence`."""

    def value(self, source: str, name: str) -> Value:
        frame = self.now.frame
        if (found := spelling(frame, name, source)) is None:
            return None
        value = self.seen[source, found] = typed(frame.latest[source].pairs[found])
        return value

    def growth(self, source: str, name: str, span: float) -> tuple[float, float] | None:
        """By how much a counter grew, and in how many seconds."""
        if (found := spelling(self.now.frame, name, source)) is None:
            return None
        latest, self.looked_back = self.now.frame.latest[source], True
        for snapshot in self.window.last(span):
            earlier = snapshot.frame.latest.get(source)
            if earlier and found in earlier.pairs:
                now, before = number(latest.pairs[found]), number(earlier.pairs[found])
                seconds = latest.clock - earlier.clock
                if now is None or before is None or now < before or seconds < min(span, LEAST_SPAN) * 0.9:
                    return None
                growth = self.seen["growth", found] = now - before, seconds
                return growth
        return None

    def field_growth(self, field: Evaluate, name: str) -> tuple[float, float] | None:
        """The same for a field of the model, such as redo.lsn."""

        def read(snapshot: Snapshot) -> tuple[float | None, float]:
            scope = Scope(Window((snapshot,)), self.thresholds)
            value = field(scope)
            return value if isinstance(value, int | float) else None, snapshot.clock - scope.age

        (now, clock), self.looked_back = read(self.now), True
        for before, then in map(read, self.window.last(SPAN)):
            if before is not None:
                if now is None or now < before or clock - then < LEAST_SPAN * 0.9:
                    return None
                growth = self.seen["growth", name] = now - before, clock - then
                return growth
        return None

    def model(self, topic: Topic[Any], fields: tuple[str, ...]) -> Any:
        section = topic(self.now)
        self.age = section.age
        value = None if section.missing else follow(section, fields)
        if value == () and fields[0] in section.unavailable:
            value = None  # Empty only because it could not be read.
        self.seen["model", ".".join((topic.name, *fields))] = value
        return value

    def earlier(self, seconds: float) -> "list[Scope]":
        """This scope as it was at each snapshot of the last `seconds`, leaving out now."""
        snapshots, self.looked_back = self.window.snapshots, True
        first = len(snapshots) - len(self.window.last(seconds))
        return [Scope(Window(snapshots[:end]), self.thresholds) for end in range(first + 1, len(snapshots))]

    def evidence(self) -> list[str]:
        return [
            _wording(source, name, value) for (source, name), value in self.seen.items() if value is not None
        ]


def follow(value: Any, fields: tuple[str, ...]) -> Any:
    """Follow a dotted path. Data of the model alone: no method, and nothing outside it, can be reached."""
    for field in fields:
        if value is None:
            return None
        if not isinstance(value, Struct) or not hasattr(type(value), field):
            raise RuleError(f"{type(value).__name__} has no field named {field}")
        value = getattr(value, field)
        if callable(value):
            raise RuleError(f"{field} is not a field")
    return tuple(value) if isinstance(value, list | frozenset) else value


def _wording(source: str, name: str, value: Any) -> str:
    if source == "growth":
        grown, seconds = value
        pace = f" ({units.count(grown / seconds)}/s)" if grown >= seconds / 10 else ""
        return f"{name} grew by {grown:,.0f} in {units.duration(seconds)}{pace}"
    if source != "model":
        return f"{name} = {readable(name, value)}"
    return f"{name.replace('.', ' ').replace('_', ' ').capitalize()}: {as_text(value)}"


def as_text(value: Any) -> str:
    if value is None:
        return units.UNKNOWN
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    if isinstance(value, str):
        return value
    return f"{len(value):,}" if isinstance(value, tuple | list | dict) else "present"
