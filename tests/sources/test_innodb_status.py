import pytest

from mysqltop.readings import Frame, Reading, Tick
from mysqltop.sources.innodb_status import SOURCES
from mysqltop.store.saved_status import status_reading
from tests.support.innodb_samples import sample

(SOURCE,) = SOURCES
MYSQL_57 = {"innodb_support_xa": "ON"}


def frame_of(variables, before, after, text=None):
    """Two ticks a second apart; InnoDB status was read in the first."""

    def tick(clock, status, *more):
        tables = {"status": status, "variables": variables}
        readings = [Reading(n, clock, clock, ("name", "value"), list(t.items())) for n, t in tables.items()]
        return Tick("db", clock, clock, (*readings, *more))

    return Frame.first(tick(0, before, status_reading(text or sample("8.4"), 0))).advance(tick(1, after))


def test_a_held_latch_is_followed_at_every_tick_unless_the_text_is_huge():
    held = sample("8.4-stuck-read")
    assert not SOURCE.trigger(frame_of({}, {}, {}))
    assert SOURCE.trigger(frame_of({}, {}, {}, held))
    assert not SOURCE.trigger(frame_of({}, {}, {}, held + " " * 1_000_000))


@pytest.mark.parametrize(
    ("variables", "written", "log_fsyncs", "asked"),
    [(MYSQL_57, 0, 0, False), (MYSQL_57, 512, 0, True), (MYSQL_57, 0, 1, True), ({}, 0, 0, True)],
)
def test_it_is_not_asked_where_it_would_hang_everybodys_show_status(variables, written, log_fsyncs, asked):
    pending = {"Innodb_data_pending_fsyncs": 1, "Innodb_os_log_pending_fsyncs": log_fsyncs}
    before, after = ({**pending, "Innodb_os_log_written": bytes} for bytes in (0, written))
    assert SOURCE.when(frame_of(variables, before, after)) == asked
