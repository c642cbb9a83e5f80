"""Two workloads side by side: what is new, gone, called more or slower."""

from typing import Literal, NamedTuple

from mysqltop.model.breakdown.slices import Filters, Row, Slice
from mysqltop.model.breakdown.workload import Workload

Verdict = Literal["new", "gone", "called more", "slower", "called less", "faster", "more", "less", "same"]
"""`more` and `less` are of time, where calls are not known."""
NOTICEABLE = 1.2


class Difference(NamedTuple):
    row: Row
    """In the period; a row that is gone has no time and no calls."""
    before: Row | None
    """In the other period, as it was; None for a new row."""
    added: float
    """The seconds that it adds, after allowing for the periods' lengths. Negative if it takes less."""
    verdict: Verdict


def _verdict(row: Row, before: Row, scale: float, is_logged: bool) -> Verdict:
    usual = before.seconds * scale
    if usual / NOTICEABLE <= row.seconds <= usual * NOTICEABLE:
        return "same"
    grew = row.seconds > usual
    if not (row.calls and before.calls and row.latency and before.latency):
        return "more" if grew else "less"
    calls, latency = row.calls / (before.calls * scale), row.latency / before.latency
    if is_logged and (calls > latency if grew else calls < latency):
        # A slow log also has more calls of a statement that has become slower.
        return "more" if grew else "less"
    if grew:
        return "called more" if calls > latency else "slower"
    return "called less" if calls < latency else "faster"


def differences(
    period: Workload, against: Workload, by: Slice = "statement", where: Filters | None = None
) -> list[Difference]:
    """Return every row of either workload, first the one that adds most time."""
    scale = period.seconds / against.seconds if against.seconds else 1.0
    earlier = {row.key: row for row in against.rows(by, where)}
    found = []
    for row in period.rows(by, where):
        if before := earlier.pop(row.key, None):
            added = row.seconds - before.seconds * scale
            verdict = _verdict(row, before, scale, period.logged or against.logged)
            found.append(Difference(row, before, added, verdict))
        else:
            found.append(Difference(row, None, row.seconds, "new"))
    for before in earlier.values():
        gone = before._replace(seconds=0.0, share=0.0, work=before.work and before.work.times(0))
        found.append(Difference(gone, before, -before.seconds * scale, "gone"))
    return sorted(found, key=lambda each: -each.added)
