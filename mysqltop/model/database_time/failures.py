"""Which errors statements fail with. The digests only count them."""

from collections.abc import Sequence

from msgspec import Struct

from mysqltop.model.rows import select
from mysqltop.model.section import Section, source_unavailable
from mysqltop.model.summaries import consumer_unavailable, rates
from mysqltop.model.topic import BaseSnapshot, topic
from mysqltop.parsing.digest_text import statement_key, without_execute

_NO_HISTORY = consumer_unavailable(
    "the server does not keep each session's last statement",
    "events_statements_current",
    "About 1% more CPU for short statements.",
)


class FailedStatement(Struct, frozen=True):
    """One recent call that failed."""

    number: int
    """The error's number, such as 1054."""
    message: str | None
    """It may quote user data, so redaction removes it."""
    text: str | None
    """The statement, if the server kept it."""
    key: str | None
    """The statement's key."""
    account: str | None
    """user@host, while its session lasts."""


class Failures(Section, frozen=True, kw_only=True):
    """Known only while statements fail."""

    recent: Sequence[FailedStatement] = ()
    """From each session's last ten statements."""
    rates: Sequence[tuple[int, str, float]] = ()
    """From MySQL 8: number, name and times a second of each error or warning, commonest first."""


@topic("failures", export={}, doctor=False)
def read_failures(snapshot: BaseSnapshot) -> Failures:
    frame = snapshot.frame
    accounts = {
        thread: f"{user}@{host}"
        for thread, user, host in select(frame, "sessions", "thread_id", "user", "host")
    }
    rows = select(frame, "failed_statements", "thread_id", "number", "message", "db", "text")
    recent = [
        FailedStatement(
            number, message, text, text and statement_key(db, without_execute(text)), accounts.get(thread)
        )
        for thread, number, message, db, text in rows
    ]
    raised = rates(frame, "error_counts", ("number", "name"), ("raised",), 10_000)
    unseen = source_unavailable(frame, "failed_statements") or (None if recent else _NO_HISTORY)
    return Failures(
        unavailable={"recent": unseen} if unseen else {},
        recent=recent,
        rates=sorted(
            ((number, name, rate) for (number, name), (rate,) in raised if number and rate),
            key=lambda each: -each[2],
        ),
    )
