"""Wording for findings about a shape of statement."""

import re
from collections.abc import Iterable

from mysqltop.api import Fix, sql_name
from mysqltop.api.sessions import Session
from mysqltop.api.statements import normalize, tables_of

_WHERE = re.compile(r"\bWHERE (.*?)(?: (?:GROUP BY|ORDER BY|LIMIT|FOR UPDATE)\b|$)", re.IGNORECASE)
_COMPARED = re.compile(r"(?:^|\bAND )`?(\w+)`? ?(=|IN\b|[<>]=?|BETWEEN\b) ?\(?[?.]", re.IGNORECASE)
_MAX_SHAPED = 200


def by_shape(sessions: Iterable[Session]) -> list[tuple[str, list[Session]]]:
    """The commonest first. A sample is enough where there are very many."""
    shapes: dict[str, list[Session]] = {}
    for number, session in enumerate(s for s in sessions if s.statement):
        if number < _MAX_SHAPED:
            shapes.setdefault(normalize(session.statement or ""), []).append(session)
    return sorted(shapes.items(), key=lambda pair: (-len(pair[1]), pair[0]))


def index_advice(shape: str, db: str | None) -> Fix:
    """The columns are a reading of its WHERE clause, so this is never run by a key."""
    tables, where = tables_of(shape, db), _WHERE.search(shape)
    compared = _COMPARED.findall(where[1]) if where and " OR " not in where[1].upper() else []
    if len(tables) != 1 or not compared:
        return Fix("Check its join conditions and its plan (EXPLAIN), and index what it searches by.")
    equal = [column for column, operator in compared if operator.upper() in ("=", "IN")]
    ranged = [column for column, _ in compared if column not in equal][:1]
    columns = ", ".join(map(sql_name, dict.fromkeys(equal + ranged)))
    return Fix(
        f"Add an index, after a look at its plan with EXPLAIN: "
        f"ALTER TABLE {sql_name(*filter(None, tables[0]))} ADD INDEX ({columns}).",
        risk="Building it reads the whole table, and needs a brief metadata lock.",
        manual=True,
    )
