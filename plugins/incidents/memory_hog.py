from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units
from mysqltop.api.memory import SessionMemory, session_memory
from mysqltop.api.sessions import Session

from ._sessions import end_session

_MEANINGS = {
    "user_var_entry": "user variables",
    "filesort": "sort buffers",
    "join_cache": "join buffers",
    "hash_join": "hash joins",
    "temptable": "temporary tables",
    "hp_ptrs": "MEMORY tables",
    "main_mem_root": "a statement's or a prepared statement's working memory",
    "string::value": "long strings",
}
_MEGABYTE = 2**20


def _evidence(now: Snapshot, hog: SessionMemory) -> Iterator[str]:
    for event in hog.events[:3]:
        meaning = next(
            (f" ({words})" for fragment, words in _MEANINGS.items() if fragment in event.name.lower()), ""
        )
        yield f"{units.size(event.bytes)} is in {event.name}{meaning}."
    if not hog.events and (missing := now.memory.unavailable.get("events")):
        yield f"What it holds is unknown, because {missing}."
    if hog.growth_per_second and hog.growth_per_second > _MEGABYTE:
        yield f"It grows by {units.size(hog.growth_per_second)} a second."
    if now.host.mysqld_resident:
        yield f"mysqld takes {units.size(now.host.mysqld_resident)} of {units.size(now.host.usable_memory)}."


def _statement_holds_it(session: Session, hog: SessionMemory) -> bool:
    """Whether cancelling the statement would free the memory.

    Variables and MEMORY tables outlive a cancelled statement, and a brief one has not gathered much.
    """
    lasting = any(
        fragment in use.name.lower() for use in hog.events[:1] for fragment in ("user_var", "hp_ptrs")
    )
    return not session.idle and session.seconds >= 3 and not lasting


@advisor("memory-hog", thresholds={"megabytes": 500}, panel="memory")
def memory_hog(window: Window, context: Context) -> Iterator[Finding]:
    """One session holds more than `megabytes` of memory.

    It names the session and the memory event. MySQL 5.7 shows this only with its memory instruments on,
    and MariaDB names the event only with performance_schema on.
    """
    now, limit = window.now, context.thresholds["megabytes"] * _MEGABYTE
    reading = now.frame.latest.get("memory_sessions")
    if reading is None or all(float(row[1] or 0) < limit for row in reading.rows[:1]):
        return
    for hog in session_memory(now.frame):
        # The list of sessions is fresher than that of their memory.
        session = now.sessions.by_id.get(hog.id)
        if hog.bytes < limit or session is None:
            continue
        where = f" in {hog.events[0].name}" if hog.events else ""
        fix = end_session(now, session)
        if session.killable and _statement_holds_it(session, hog):
            risk = "The statement fails. Variables and temporary tables stay until the session ends."
            fix = (Fix("Cancel its statement.", f"KILL QUERY {hog.id}", risk), *fix)
        yield Finding(
            severity="warning",
            key=str(hog.id),
            title=f"Session {hog.id} ({session.account}) holds {units.size(hog.bytes)} of memory{where}",
            sessions=(hog.id,),
            statement=session.last_statement,
            evidence=tuple(_evidence(now, hog)),
            fix=fix,
        )
