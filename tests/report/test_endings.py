"""What a report says ended an episode."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from mysqltop.advice.loader import load_advisors
from mysqltop.pipeline import Pipeline
from mysqltop.report.build import build_report
from mysqltop.store.open import open_past
from mysqltop.store.rewind import Rewind

RECORDING = Path(__file__).parents[1] / "gauntlet" / "recordings" / "row-lock-wait@8.4.mysqltop"


@pytest.mark.parametrize("late_by", [0, 1, 2])
def test_a_commit_is_seen_though_the_transactions_are_read_after_the_waiters_have_gone(late_by):
    ticks = list(open_past(RECORDING).ticks())
    advisors, past = load_advisors(user=False), Rewind()
    pipeline = Pipeline(advisors)
    updates = [pipeline.add(tick) for tick in ticks]
    blocked = [each for each in updates if any(found.id == "row-lock-wait" for found in each.found)]
    last, pipeline = blocked[-1].tick, Pipeline(advisors)
    for tick in ticks[: len(ticks) - sum(each.clock > last.clock for each in ticks)]:
        past.append(pipeline.add(tick))
    # The waiters go on, and the culprit stays connected.
    (culprit,) = next(found for found in blocked[-1].found if found.id == "row-lock-wait").sessions
    frame = blocked[-1].diagnosis.now.frame
    calm = updates[-1].diagnosis.now.frame.latest
    for step in range(4):
        at = {"clock": last.clock + (step + 1) / 4, "wall": last.wall + (step + 1) / 4}
        sessions = frame.latest["sessions"]
        readings = [
            replace(calm["status"], **at),
            replace(sessions, rows=[row for row in sessions.rows if row[0] == culprit], **at),
            *([replace(frame.latest["transactions"], rows=[], **at)] if step >= late_by else []),
        ]
        past.append(pipeline.add(replace(last, readings=tuple(readings), dropped=(), **at)))
    (episode,) = build_report(past, advisors, *past.span).episodes
    assert episode.ended_by.text == f"session {culprit} ended its transaction"
    assert episode.ended_by.time == episode.end
