import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from mysqltop.readings import Reading
from mysqltop.sampling.inbox import Inbox


def status(uptime, clock):
    return Reading("status", clock, clock, ("variable_name", "value"), [("Uptime", str(uptime))])


@pytest.mark.parametrize(
    ("before", "after", "restarted"),
    [
        pytest.param((500, 1000, 9), (501, 1001, 9), False, id="the next tick"),
        pytest.param((0, 1000, 9), (0, 1000.3, 9), False, id="an uptime of 0"),
        pytest.param((500, 1000, 9), (800, 1300, 70), False, id="away for minutes"),
        pytest.param((500, 1000, 9), (4101, 1001, 9), False, id="its clock was set forward"),
        pytest.param((500, 1000, 9), (441, 1001, 9), False, id="its clock was set back"),
        pytest.param((500, 1000, 9), (2, 1010, 8), True, id="restarted"),
        pytest.param((500, 1000, 9), (2, 1010, 9), True, id="restarted, with the same connection id"),
        pytest.param((20, 1000, 9), (100, 1300, 70), True, id="restarted while away"),
        pytest.param((1, 1000, 14), (1, 1002, 8), True, id="restarted just after starting"),
        pytest.param((1, 1000, 8), (2, 1003.46, 10), True, id="the same, with a higher connection id"),
        pytest.param((1, 1000, 14), (2, 1001, None), False, id="told by the spare connection"),
        pytest.param((1, 1000, None), (2, 1001, 8), False, id="after the spare connection"),
        pytest.param((500, 1000, 9), (90000, 1002, None), True, id="the spare reached another server"),
        pytest.param((500, 1000, 9), (90000, 1002, 70), True, id="an older server took the address"),
    ],
)
def test_restarts_are_told_from_reconnections(before, after, restarted):
    inbox = Inbox("db")
    assert not inbox.restarted(status(*before[:2]), before[2])
    started = inbox.take().started
    assert inbox.restarted(status(*after[:2]), after[2]) is restarted
    assert (inbox.take().started != started) is restarted


@given(st.floats(0, 1), st.floats(0, 6), st.floats(0, 3), st.floats(0, 3), st.booleans())
def test_a_young_server_that_restarts_is_told_from_one_that_does_not(start, lived, down, since, restarts):
    seen = start + lived
    second_start = max(seen + down, start + 3) if restarts else start
    again = max(seen + down, second_start) + since
    inbox = Inbox("db")
    inbox.restarted(status(int(seen) - int(start), seen), 8)
    assert inbox.restarted(status(int(again) - int(second_start), again), 10) is restarts


@pytest.mark.parametrize("connection_id", [8, 9, 12])
@pytest.mark.parametrize(("times_asked", "restarted"), [(1, True), (2, True), (3, False)])
def test_a_restart_too_quick_for_the_uptime_shows_in_the_count_of_our_reads(
    connection_id, times_asked, restarted
):
    def counted(reading, count):
        return replace(reading, rows=[*reading.rows, ("Com_show_status", str(count))])

    inbox = Inbox("db")
    inbox.restarted(counted(status(1, 1000), 2), 8)
    assert (
        inbox.restarted(counted(status(2, 1001.5), times_asked), connection_id, reconnected=True) is restarted
    )
