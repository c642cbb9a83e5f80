"""What an error log file tells, as episodes in which repeats are counted."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from mysqltop.model.rows import select
from mysqltop.model.section import Section, Unavailable
from mysqltop.model.topic import BaseSnapshot, topic
from mysqltop.sources.error_log import EPISODES


class LogEpisode(Struct, frozen=True):
    """Messages of one kind that came close together, or a state from its first message to its last."""

    id: str
    """That of the finding which tells of it."""
    key: str
    title: str
    time: float
    """When it began, in Unix time."""
    seconds: float | None
    """How long it lasted in all; None if the log ends before it does."""
    count: int
    peak_per_minute: int
    remarks: tuple[str, ...]
    """Sentences of ours about it."""
    messages: tuple[str, ...]
    """The commonest, with their counts. Redaction leaves none."""
    statement: str | None


class LogEpisodes(Section, frozen=True, kw_only=True):
    all: Sequence[LogEpisode] = ()
    """The latest of each kind that have begun by now, oldest first."""
    ongoing: Sequence[LogEpisode] = ()


_NO_FILE = LogEpisodes(missing=Unavailable("no error log file was given"))
_SEVERAL = ("remarks", "messages")
COLUMNS = LogEpisode.__struct_fields__


def _lines(cell: str | None) -> Any:
    return tuple((cell or "").splitlines())


@topic("log_episodes", export={"log_episodes": "all"}, doctor=False)
def read_log_episodes(snapshot: BaseSnapshot) -> LogEpisodes:
    """Return the episodes of the error log file that was opened. A live server has none."""
    if EPISODES.name not in snapshot.frame.latest:
        return _NO_FILE
    episodes = [
        LogEpisode(
            *(_lines(cell) if name in _SEVERAL else cell for name, cell in zip(COLUMNS, row, strict=True))
        )
        for row in select(snapshot.frame, EPISODES.name, *COLUMNS)
    ]
    return LogEpisodes(
        all=episodes,
        ongoing=[e for e in episodes if e.seconds is None or snapshot.wall < round(e.time + e.seconds, 3)],
    )
