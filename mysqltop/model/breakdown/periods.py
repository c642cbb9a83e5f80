"""Summarize each period that ends in a server's frames."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from mysqltop.model.breakdown.percentiles import histogram_growth
from mysqltop.model.breakdown.summary import Summary, summarize
from mysqltop.model.database_time.read import read_period
from mysqltop.model.database_time.tracker import Tracker
from mysqltop.model.rows import select
from mysqltop.model.snapshot import Snapshot
from mysqltop.parsing.digest_text import statement_key, without_execute
from mysqltop.readings import Frame


class PeriodReader:
    """Is given one server's frames in order."""

    def __init__(self) -> None:
        self._tracker: Tracker | None = None
        self._frame: Frame | None = None

    def add(self, frame: Frame) -> Summary | None:
        """Return the summary of the period that ends with this frame, if one does."""
        if "period" not in frame.latest:
            frame = self._tracked(frame)
        else:
            self._tracker = self._frame = None
        if frame.age("period") != 0 or (period := read_period(Snapshot(frame))).missing:
            return None
        summary = summarize(replace(period, end=frame.tick.clock), frame.tick.wall)
        own = own_account(frame) if period.accounts else None
        return replace(summary, own_account=own, histograms=_new_histograms(frame))

    def _tracked(self, frame: Frame) -> Frame:
        """Add the readings that a recording of format 1 lacks."""
        if self._tracker is None or self._frame is None:
            self._tracker, self._frame = Tracker(), frame
        else:
            self._frame = self._frame.advance(self._tracker.extend(frame.tick, self._frame))
        return self._frame


def _new_histograms(frame: Frame) -> dict[str, dict[int, int]]:
    """Return the histograms' growth, by statement.

    Histograms are read less often, and go with the first period that ends after their reading.
    """
    reading, before = frame.latest.get("digest_histograms"), frame.previous.get("period")
    if reading is None or before is None or reading.clock <= before.clock:
        return {}
    grown = histogram_growth(frame)
    found: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for db, digest, text in select(frame, "digests", "db", "digest", "text"):
        if text and (db, digest) in grown:
            # Several digests can be one statement.
            found[statement_key(db, without_execute(text), digest)].update(grown[db, digest])
    return {key: dict(buckets) for key, buckets in found.items()}


def own_account(frame: Frame) -> str | None:
    own = frame.tick.own_sessions
    for id, user, host in select(frame, "sessions", "id", "user", "host"):
        if id in own:
            name, _, port = (host or "").rpartition(":")
            return f"{user}@{name if name and port.isdigit() else host}"
    return None
