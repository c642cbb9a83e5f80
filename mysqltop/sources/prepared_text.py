"""The text of running prepared statements, where performance_schema.threads lacks it."""

from mysqltop.capabilities import is_mariadb, is_mysql_80
from mysqltop.readings import Frame, columns
from mysqltop.sources.memo import once_per_answer
from mysqltop.sources.session_signals import knows_threads
from mysqltop.sources.source import PROCESS, Query, Source, safe

MAX_SESSIONS = 2000
"""On MySQL no session can end while information_schema.processlist is read."""


@once_per_answer("sessions")
def _none_shows_its_text(frame: Frame) -> bool:
    texts = [text for command, text in columns(frame, "sessions", "command", "info") if command == "Execute"]
    return bool(texts) and not any(texts)


def _is_needed(frame: Frame) -> bool:
    is_affordable = (frame.status("Threads_connected") or 0) <= MAX_SESSIONS
    may_lack_it = is_mariadb(frame) or (is_mysql_80(frame) and is_affordable)
    return may_lack_it and knows_threads(frame) and _none_shows_its_text(frame)


PREPARED_TEXT = Source(
    "prepared_text",
    (
        Query(
            "SELECT id, LEFT(info, 1024) AS info FROM information_schema.processlist"
            f" WHERE command = 'Execute' AND info IS NOT NULL LIMIT {MAX_SESSIONS}",
            grants=(PROCESS,),
        ),
    ),
    about="The text of running prepared statements, on MariaDB and MySQL 8.0",
    when=_is_needed,
    order=22,
    safe_columns=safe("id"),
    statement_columns=safe("info"),
)
