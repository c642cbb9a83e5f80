"""What cannot be seen of a server, so that finding no incident does not pass for its being well."""

from mysqltop.capabilities import FOR_DIGESTS
from mysqltop.model.database_time.read import read_period
from mysqltop.model.instrumentation import instrumentation_unavailable
from mysqltop.model.snapshot import Snapshot

ERRORS_UNSEEN = "Errors are not counted."
"""For a server without performance_schema, as MariaDB is by default. Sampling still shows a slowdown."""


def blind_spots(now: Snapshot) -> list[str]:
    """Return those of "sessions", "locks" and "statements" that ought to be seen, and are not."""
    sections = {"sessions": now.sessions, "locks": now.locks}
    blind = [name for name, each in sections.items() if each.missing or "all" in each.unavailable]
    return [*blind, "statements"] if _hides_statements(now) else blind


def lacks_performance_schema(now: Snapshot) -> bool:
    return now.frame.variable("performance_schema") == "OFF"


def _hides_statements(now: Snapshot) -> bool:
    frame = now.frame
    return frame.enabled("performance_schema") and bool(
        instrumentation_unavailable(frame, *FOR_DIGESTS)
        or ("digests" in frame.failures and "digests" not in frame.latest)
        or read_period(now).estimated
    )
