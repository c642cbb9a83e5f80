"""Wording for findings about the statements of one digest."""

import re
from collections.abc import Iterable

from mysqltop.api import Fix, sql_name
from mysqltop.api.sessions import Session
from mysqltop.api.statements import normalize, tables_of

_WHERE = re.compile(r"\bWHERE (.*?)(?: (?:GROUP BY|ORDER BY|LIMIT|FOR UPDATE)\b|$)", re.IGNORECASE)
_COMPARED = re.compile(r"(?:^|\bAND )`?(\w+)`? ?(=|IN\b|[<>]=?|BETWEEN\b) ?\(?[?.]", re.IGNORECASE)
_MAX_GROUPED = 200


def by_digest(sessions: Iterable[Session]) -> list[tuple[str, list[Session]]]:
    """Group sessions by digest, the commonest first. A sample is enough where there are very many."""
    digests: dict[str, list[Session]] = {}
    for number, session in enumerate(s for s in sessions if s.statement):
        if number < _MAX_GROUPED:
            digests.setdefault(normalize(session.statement or ""), []).append(session)
    return sorted(digests.items(), key=lambda pair: (-len(pair[1]), pair[0]))


def index_advice(digest: str, db: str | None) -> Fix:
    """Suggest an index for a statement.

    The columns are a reading of its WHERE clause, so this is never run by a key.
    """
    tables, where = tables_of(digest, db), _WHERE.search(digest)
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
