"""What the operators mean. None is "unknown", and spreads through them as NULL does in SQL."""

import math
import operator
from collections.abc import Callable
from typing import Any

_SWITCHES = {"ON": 1, "YES": 1, "TRUE": 1, "OFF": 0, "NO": 0, "FALSE": 0}
_EXACT = 1 << 64


class RuleError(Exception):
    """A mistake in a check, in words for its author."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.reason, self.line = message, line


def truth(value: Any) -> bool | None:
    if value is None:
        return None
    return bool(_SWITCHES.get(value.upper(), value) if isinstance(value, str) else value)


def negate(value: Any) -> bool | None:
    return None if value is None else not truth(value)


def equal(left: Any, right: Any) -> bool | None:
    """Whether two values are equal as the server has it: whatever their case, and with ON as 1."""
    if left is None or right is None:
        return None
    return bool(_comparable(left) == _comparable(right))


def _comparable(value: Any) -> Any:
    return _SWITCHES.get(value.upper(), value.upper()) if isinstance(value, str) else value


def member(item: Any, whole: Any) -> bool | None:
    """Whether the item is in the list. Text is a comma list of whole items: TLSv1 is not in TLSv1.2."""
    if item is None or whole is None:
        return None
    items = whole if isinstance(whole, list) else [each.strip() for each in str(whole).split(",")]
    return any(equal(str(item) if isinstance(each, str) else item, each) for each in items)


def numeric(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, giving unknown for anything but numbers, and never a number that is costly to hold."""

    def apply(*numbers: Any) -> Any:
        for each in numbers:
            if not isinstance(each, int | float):
                return None
        try:
            result = function(*numbers)
            if -_EXACT <= result <= _EXACT:
                return result
            return float(result) if math.isfinite(result) else None
        except (ArithmeticError, ValueError):
            return None

    return apply


def round_up(value: float, step: float = 1) -> float:
    return math.ceil(value / step) * step


ARITHMETIC = {
    "Add": numeric(operator.add),
    "Sub": numeric(operator.sub),
    "Mult": numeric(operator.mul),
    "Div": numeric(operator.truediv),
}

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": equal,
    "NotEq": lambda left, right: negate(equal(left, right)),
    "Lt": numeric(operator.lt),
    "LtE": numeric(operator.le),
    "Gt": numeric(operator.gt),
    "GtE": numeric(operator.ge),
    "In": member,
    "NotIn": lambda item, whole: negate(member(item, whole)),
}

FUNCTIONS: dict[str, tuple[Callable[..., Any], range]] = {
    "min": (numeric(min), range(2, 9)),
    "max": (numeric(max), range(2, 9)),
    "abs": (numeric(abs), range(1, 2)),
    "round_up": (numeric(round_up), range(1, 3)),
    "known": (lambda value: value is not None, range(1, 2)),
    "either": (lambda *values: next((each for each in values if each is not None), None), range(2, 9)),
    "count": (lambda items: len(items) if isinstance(items, list | tuple) else None, range(1, 2)),
    "contains": (
        lambda text, part: None if text is None or part is None else str(part).lower() in str(text).lower(),
        range(2, 3),
    ),
}
"""Each with how many arguments it takes."""
