import pytest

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
        pytest.param((500, 1000, 9), (90000, 1002, 70), True, id="an older server took the address"),
    ],
)
def test_restarts_are_told_from_reconnections(before, after, restarted):
    inbox = Inbox("db")
    assert not inbox.restarted(status(*before[:2]), before[2])
    started = inbox.take().started
    assert inbox.restarted(status(*after[:2]), after[2]) is restarted
    assert (inbox.take().started != started) is restarted
