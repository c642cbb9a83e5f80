from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.model.window import REACH, Window, window_positions
from mysqltop.readings import Failure, Frame, Reading, Tick


def tick(clock, questions=0, started=0.0, **status):
    rows = [(name, str(value)) for name, value in {"Questions": questions, **status}.items()]
    return Tick(
        "db",
        clock,
        clock,
        (Reading("status", clock, clock, ("variable_name", "value"), rows),),
        started=started,
    )


def window_of(*ticks):
    window = Window.first(ticks[0])
    for each in ticks[1:]:
        window = window.advance(each)
    return window


@given(st.lists(st.sampled_from([0.25, 1.0, 1.01, 7.0, 61.0, 900.0]), min_size=1, max_size=150))
def test_playing_and_seeking_keep_the_same_ticks(steps):
    clocks = list(accumulate(steps, initial=1e9))
    played = window_of(*map(tick, clocks))
    assert [snapshot.clock for snapshot in played.snapshots] == [
        clocks[at] for at in window_positions(clocks)
    ]


def test_a_window_stays_small_and_reaches_back_five_minutes():
    window = window_of(*(tick(float(clock), clock * 7) for clock in range(2000)))
    assert len(window.snapshots) <= 25
    assert window.covers(300)
    assert not window.covers(REACH + 1)
    assert window.rate("Questions", 300) == 7


def test_nothing_is_carried_over_a_restart():
    window = window_of(tick(1.0, 100), tick(2.0, 200), tick(3.0, 900, started=2.5))
    assert window.now.server.queries_per_second is None
    assert window.rate("Questions", 60) is None
    assert not window.held(lambda snapshot: True, 1)


@pytest.mark.parametrize(
    ("before", "after", "rate"),
    [
        (2**64, 2**64 + 5, 5),
        (2**64 - 1, 3, None),
        (-7, -2, 5),
        ("", 4, None),
        ("NULL", 4, None),
        (1, "nan", None),
    ],
)
def test_an_odd_counter_costs_only_its_own_rate(before, after, rate):
    now = window_of(tick(1.0, before, Uptime=0), tick(2.0, after, Uptime=0, Threads_running=3)).now
    assert now.server.queries_per_second == rate
    assert (now.server.uptime, now.server.threads_running) == (0, 3)
    assert ("queries_per_second" in now.server.unavailable) == (rate is None)


def test_a_failed_source_keeps_its_last_answer_with_its_age():
    failed = Reading("status", 5.0, 5.0, failure=Failure("timed out"))
    frame = Frame.first(tick(1.0, 42)).advance(Tick("db", 5.0, 5.0, (failed,), started=0.0))
    assert (frame.status("Questions"), frame.age("status"), frame.failures["status"].message) == (
        42,
        4,
        "timed out",
    )
    assert frame.advance(tick(6.0)).failures == {}
