"""What is concluded from a slow log, and what is not."""

import random
import re

import pytest

from mysqltop.advice.episodes import episodes_at
from mysqltop.store.open import open_past
from tests.support.slow_logs import START, Entry, write_log

LOOKUP, REPORT = "SELECT * FROM orders WHERE customer_id = 7", "SELECT SUM(total) FROM order_lines"
ONSET, END, LENGTH = 120, 480, 1200


def stream(sql, start, end, rate, seconds, **details):
    """Calls at random, from `start` to `end` seconds after 14:00."""
    chance = random.Random(f"{sql}{start}")
    while (start := start + chance.expovariate(rate)) < end:
        took = seconds * chance.uniform(1, 1.3)
        yield Entry(start + took, sql, took, **details)


def background(length=LENGTH):
    return [Entry(-600, REPORT), *stream(REPORT, -600, length, 1 / 40, 1.0)]


@pytest.fixture
def episodes(tmp_path, monkeypatch):
    def of(*streams, periods=70):
        monkeypatch.setattr("mysqltop.store.call_buckets.MAX_BUCKETS", periods)
        past = open_past(write_log(tmp_path / "slow.log", [each for one in streams for each in one]))
        found = episodes_at(past.marks, past.span[1])
        return [each for each in (*found.ended, *found.ongoing) if each.id != "slow-log-only"]

    return of


def test_a_statement_that_first_appears_may_be_old(episodes):
    [found] = episodes(background(), stream(LOOKUP, ONSET, END, 2, 1.5, examined=200_000))
    assert (found.id, found.severity) == ("logged-slowdown", "warning")
    assert found.title.startswith(f"{LOOKUP[:-1]}? became slow, or is new, at 14:02 UTC")
    assert found.start == pytest.approx(START + ONSET, abs=3)
    assert found.end == pytest.approx(START + END, abs=61)


def test_a_statement_whose_logged_calls_take_longer_became_slow(episodes):
    usual = [*stream(LOOKUP, -600, ONSET, 1, 0.002), *stream(LOOKUP, END, LENGTH, 1, 0.002)]
    [found] = episodes(background(), usual, stream(LOOKUP, ONSET, END, 1, 0.8))
    assert found.severity == "warning"
    assert "? became slow at 14:02 UTC" in found.title


@pytest.mark.parametrize("periods", [70, 400])
def test_the_statement_that_reads_more_is_named_before_those_that_wait_for_it(episodes, periods):
    writes = [stream(f"UPDATE t{n} SET a = 1", ONSET, END, 1, 4, lock=3.9) for n in range(4)]
    [found] = episodes(
        background(), stream(REPORT, ONSET, END, 0.5, 2, examined=10**6), *writes, periods=periods
    )
    assert found.title.startswith(f"{REPORT} became slow at 14:02 UTC: it examines")


@pytest.mark.parametrize(("lock", "words"), [(0, "The log does not tell why"), (1.9, "waiting for locks")])
def test_no_statement_is_blamed_when_all_are_slow(episodes, lock, words):
    stalled = [stream(f"UPDATE t{n} SET a = 1", ONSET, END, 0.5, 2, lock=lock) for n in range(6)]
    [found] = episodes(background(), *stalled)
    assert found.title.startswith("6 statements began to fill the log together")
    assert words in found.title


def test_long_periods_give_no_false_precision(episodes):
    usual = stream(LOOKUP, -10_000, ONSET, 0.02, 1)
    [found] = episodes(usual, stream(LOOKUP, ONSET, 900, 0.5, 5))
    assert re.search("became slow between 14:0[0-2] and 14:05 UTC", found.title)


def test_one_costly_call_is_a_note_from_when_it_began(episodes):
    [found] = episodes(background(), [Entry(END, "DELETE FROM orders", END - ONSET)])
    assert (found.severity, found.start) == ("info", pytest.approx(START + ONSET, abs=1))


def test_a_lower_long_query_time_is_no_warning(episodes):
    [found] = episodes(background(), stream(LOOKUP, ONSET, 240, 10, 0.12))
    assert found.severity == "info"
    assert "was long_query_time lowered?" in found.title


@pytest.mark.parametrize(
    "streams",
    [
        lambda: [stream(f"SELECT c{n} FROM t", -600, LENGTH, 1 / 2**n, 2) for n in range(12)],
        lambda: [background(), stream(LOOKUP, -600, ONSET, 1, 2)],
        lambda: [background(), stream(LOOKUP, ONSET + 25, ONSET + 27, 5, 1)],
        lambda: [stream(LOOKUP, at, at + 60, 5, 0.2) for at in (0, 1500)] + [[Entry(1, REPORT, 0.0001)]],
        lambda: [stream(LOOKUP, 0, 600, 1, 2), [Entry(1, REPORT, 900)]],
    ],
    ids=["steady", "calls that stop", "a burst", "a log that was off", "a call from before the log"],
)
def test_nothing_is_concluded_from(episodes, streams):
    assert episodes(*streams()) == []
