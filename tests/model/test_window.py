from itertools import accumulate

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from mysqltop.model.window import REACH, Window, window_positions
from mysqltop.readings import Failure, Frame, Reading, Tick
from mysqltop.store.recording.payload import PayloadReader, PayloadWriter
from mysqltop.store.rewind import Rewind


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


def sampled(clocks, interval=1.0):
    return [replace(tick(1e9 + clock, round(clock * 100)), interval=interval) for clock in clocks]


def always(snapshot):
    return True


@pytest.mark.parametrize("pause", [11, 45, 65, 200, 3600])
@pytest.mark.parametrize("since", [0, 3, 30, 55])
def test_looking_back_stops_at_a_gap(pause, since):
    resumed = 99 + pause
    window = window_of(*sampled([*range(100), *range(resumed, resumed + since + 1)]))
    assert window.ago(300).clock == 1e9 + resumed
    assert window.held(always, since)
    assert not window.held(always, since + 1)
    assert (window.rate("Questions", 300) is None) == (since == 0)


def test_a_server_that_did_not_answer_for_a_while_was_still_sampled():
    stalled = [replace(each, readings=(), state="stalled") for each in sampled(range(20, 40))]
    window = window_of(*sampled(range(20)), *stalled, *sampled([40]))
    assert window.held(always, 10)
    assert window.rate("Questions", 5) == 100


def test_saved_text_has_no_gaps():
    window = window_of(*(replace(each, imported=True) for each in sampled([0, 240])))
    assert window.rate("Questions", 60) == 100


@pytest.mark.parametrize("interval", [0.1, 0.25, 1, 5, 30, 120])
@pytest.mark.parametrize("seconds", [3, 5, 10])
def test_a_stretch_is_about_as_long_as_asked_at_any_interval(interval, seconds):
    # Each tick is early or late by a thirtieth of the interval.
    ticks = sampled([interval * (n + (-1) ** n / 30) for n in range(330)], interval)
    window = window_of(*ticks[:300])
    for each in ticks[300:]:
        window = window.advance(each)
        assert window.covers(seconds)
        assert window.now.clock - window.ago(seconds).clock < seconds + max(interval * 1.1, 1.1)
        if interval == seconds:
            assert len(window.last(seconds)) == 2


@given(st.lists(st.sampled_from([0.25, 1.0, 1.0, 1.0, 11.0, 61.0, 900.0]), min_size=1, max_size=90))
@settings(max_examples=25, deadline=None, derandomize=True)
def test_a_gap_is_the_same_played_and_jumped_to(steps):
    ticks, past = sampled(accumulate(steps, initial=0)), Rewind(seconds=1e6)
    played = Window.first(ticks[0])
    past.add(played.now.frame, {})
    for each in ticks[1:]:
        played = played.advance(each)
        past.add(played.now.frame, {})
    jumped = past.window_at("db", played.now.clock)
    for seconds in (5, 60, 300):
        assert [each.clock for each in jumped.last(seconds)] == [each.clock for each in played.last(seconds)]


@pytest.mark.parametrize(("imported", "reason"), [(True, "not in this file"), (False, "not read yet")])
def test_only_the_mark_says_that_a_tick_is_from_saved_text(imported, reason):
    past = Rewind()
    past.add(Frame.first(replace(tick(1.0), imported=imported)), {})
    assert past.window_at("db", 1.0).now.host.missing.reason == reason


@pytest.mark.parametrize(("own", "imported"), [((), True), ((7,), False)])
def test_a_recording_without_the_mark_still_tells_saved_text(own, imported):
    payload = msgspec.msgpack.decode(PayloadWriter({}).pack(replace(tick(1.0), own_sessions=own), {}))
    del payload[0][6:]
    assert PayloadReader("db", {}).unpack(msgspec.msgpack.encode(payload), 1.0).tick.imported is imported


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
