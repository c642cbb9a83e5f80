"""Which servers a check is for: "mysql >= 8.0.21 < 9, mariadb"."""

import operator
import re
from collections.abc import Callable

from mysqltop.advice.rules.values import RuleError
from mysqltop.model.server import Server

_BOUND = re.compile(r"\s*(<=|>=|<|>|==?|)\s*(\d{1,4}(?:\.\d{1,4}){0,2})(?![\d.])")
_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def compile_versions(text: str) -> Callable[[Server], bool]:
    """Compile a test of the version. A bound counts only its own places, so `<= 8.0` takes in 8.0.33."""
    ranges = []
    for part in text.lower().split(","):
        named = re.fullmatch(r"(mysql|mariadb)(.*)", part.strip(), re.DOTALL)
        if not named or _BOUND.sub("", named[2]):
            raise RuleError(
                f"cannot read the versions {part.strip()!r}; write them as in: mysql >= 8.0.21, mariadb"
            )
        bounds = [
            (_RELATIONS.get(sign, operator.eq), tuple(map(int, release.split("."))))
            for sign, release in _BOUND.findall(named[2])
        ]
        ranges.append((named[1], bounds))

    def applies(server: Server) -> bool:
        return any(
            server.flavor == flavor
            and all(server.release and holds(server.release[: len(bound)], bound) for holds, bound in bounds)
            for flavor, bounds in ranges
        )

    return applies
