"""Group running statements by their digest."""

from collections.abc import Iterable

from mysqltop.api.sessions import Session
from mysqltop.api.statements import normalize

_MAX_GROUPED = 200


def by_digest(sessions: Iterable[Session]) -> list[tuple[str, list[Session]]]:
    """Group sessions by digest, the commonest first. A sample is enough where there are very many."""
    digests: dict[str, list[Session]] = {}
    for number, session in enumerate(s for s in sessions if s.statement):
        if number < _MAX_GROUPED:
            digests.setdefault(normalize(session.statement or ""), []).append(session)
    return sorted(digests.items(), key=lambda pair: (-len(pair[1]), pair[0]))
