import time

import pytest

from mysqltop.errors import UsageError
from mysqltop.readings import Frame, Tick
from mysqltop.store.rewind import Rewind
from mysqltop.store.times import parse_range, parse_time

MIDNIGHT = 1_772_409_600  # 2026-03-02T00:00:00Z


@pytest.fixture
def past(monkeypatch):
    """23:59:00 to 00:00:59 UTC, seen from two hours further east, with a clock that is 100 s out."""
    past = Rewind()
    for second in range(-60, 60):
        past.add(Frame.first(Tick("db", MIDNIGHT + second + 0.25, MIDNIGHT + second + 100.25)), {})
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield past
    time.tzset()


def second_of(past, clock):
    return past.window_at("db", clock).now.wall - MIDNIGHT - 0.25


@pytest.mark.parametrize(
    ("text", "utc", "second"),
    [
        ("02:00:05", False, 5),
        (" 1:59:30 ", False, -30),
        ("02:00", False, 0),
        ("23:59:00", True, -60),
        ("00:00:59", True, 59),
        ("23:59:58z", False, -2),
        ("2026-03-02T00:00:07Z", False, 7),
        ("2026-03-02 02:00:07", False, 7),
        ("2026-03-01T19:00:07-05:00", True, 7),
        ("2026-03-02T00:00:07.250Z", False, 7),
        ("2026-03-02T00:00:07.249Z", False, 6),
    ],
)
def test_a_time_finds_the_tick_that_shows_it(past, text, utc, second):
    assert second_of(past, parse_time(text, past, utc=utc)) == second


@pytest.mark.parametrize(
    "text", ["", "noon", "25:00:00", "1:2", "2026-13-01", "0001-01-01", "\x1b[2J", "9" * 999]
)
def test_what_is_no_time_is_refused(past, text):
    with pytest.raises(UsageError, match=r"is not a time|outside") as refusal:
        parse_time(text, past)
    assert str(refusal.value).isprintable()


def test_a_time_outside_is_refused_with_the_range(past):
    with pytest.raises(UsageError, match="runs from 2026-03-02 01:59:00 to 2026-03-02 02:00:59"):
        parse_time("14:00:00", past)


def test_a_range_takes_in_both_its_seconds_and_may_overhang(past):
    assert len(list(past.ticks(*parse_range("02:00:05", "02:00:09", past)))) == 5
    assert parse_range("01:00", "03:00", past) == parse_range(None, None, past) == past.span
    with pytest.raises(UsageError, match="before --since"):
        parse_range("02:00:09", "02:00:05", past)
