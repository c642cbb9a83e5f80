"""Finding a statement or a session in a past."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mysqltop.model.sessions import Session
from mysqltop.model.snapshot import Snapshot
from mysqltop.readings import Frame
from mysqltop.store.recording.past import StoredPast

_STRETCH = 60.0


class Hit(NamedTuple):
    server: str
    clock: float
    wall: float
    session: int
    statement: str | None


def search(
    past: StoredPast,
    text: str,
    clock: float,
    *,
    backwards: bool = False,
    servers: Sequence[str] | None = None,
    carry_on: Callable[[float], bool] = lambda clock: True,
) -> Iterator[Hit]:
    """Where a session starts to match, going from `clock`, nearest first. It may run in another thread.

    A number is a session's id. Other text is looked for in statements and accounts, whatever its case and
    spacing. `carry_on` is told each clock that is reached, and ends the search by answering False.
    """
    if past.span is None or not text.strip():
        return
    first, last = past.span
    # Ticks can only be read forwards, so the search goes a minute at a time in either direction.
    start = min(max(clock, first), last) // _STRETCH * _STRETCH
    while first - _STRETCH < start <= last:
        hits: list[Hit] = []
        for server in servers or past.servers:
            for frame, found in _new_matches(past, server, text, start):
                if not carry_on(frame.tick.clock):
                    return
                hits += (hit for hit in found if (hit.clock < clock if backwards else hit.clock > clock))
        yield from sorted(hits, key=lambda hit: hit.clock, reverse=backwards)
        edge = start if backwards else start + _STRETCH
        nearest = [
            past.step(server, edge - 1e-6, 0 if backwards else 1) for server in servers or past.servers
        ]
        if backwards:
            start = min(max(nearest) // _STRETCH * _STRETCH, start - _STRETCH)
        else:
            start = max(
                min((each for each in nearest if each >= edge), default=edge) // _STRETCH * _STRETCH, edge
            )


def _new_matches(past: StoredPast, server: str, text: str, start: float) -> Iterator[tuple[Frame, list[Hit]]]:
    """Each tick of one minute. The tick before is read too, to tell what is new in the first."""
    before: Mapping[int, Hit] = {}
    for frame, _ in past.entries_of(server, past.step(server, start - 1e-6, 0), start + _STRETCH - 1e-6):
        matches = _matches(frame, text)
        new = [
            hit for id, hit in matches.items() if id not in before or before[id].statement != hit.statement
        ]
        yield frame, new if frame.tick.clock >= start else []
        before = matches


def _matches(frame: Frame, text: str) -> dict[int, Hit]:
    tick, snapshot, wanted = frame.tick, Snapshot(frame), _plain(text)
    statements = {
        session.id: session.statement or session.last_statement
        for session in snapshot.sessions.all
        if _is_match(session, wanted)
    }
    if snapshot.sessions.missing:
        statements = {
            each.session: each.statement
            for each in snapshot.innodb_status.transactions
            if each.session is not None
            and (wanted == str(each.session) or wanted in _plain(each.statement or ""))
        }
    return {
        id: Hit(tick.server, tick.clock, tick.wall, id, statement) for id, statement in statements.items()
    }


def _is_match(session: Session, wanted: str) -> bool:
    if wanted.isdigit():
        return wanted == str(session.id)
    return wanted in _plain(f"{session.statement or session.last_statement or ''} {session.account}")


def _plain(text: str) -> str:
    return " ".join(text.lower().split())
