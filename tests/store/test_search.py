import pytest

from mysqltop.model.window import Window
from mysqltop.readings import Reading, Tick
from mysqltop.store.rewind import Rewind
from mysqltop.store.search import search

START = 1_772_373_600
COLUMNS = ("id", "user", "host", "db", "command", "state", "time", "info")
LATER = 400_000


@pytest.fixture(scope="module")
def past():
    past, window = Rewind(seconds=10**9), None
    for second in (*range(200), *range(LATER, LATER + 5)):
        rows = [(5, "app", "h:1", "shop", "Query", "", 0, f"SELECT {second}")]
        if second in (10, 11, 119, 120, 121, LATER + 2):
            rows.append((812, "batch", "h:2", "shop", "Query", "", 0, "DELETE\n  FROM orders"))
        clock = float(START + second)
        tick = Tick("db", clock, clock, (Reading("sessions", clock, clock, COLUMNS, rows, query="show"),))
        window = window.advance(tick) if window else Window.first(tick)
        past.add(window.now.frame, {})
    return past


def seconds(hits):
    return [hit.clock - START for hit in hits]


@pytest.mark.parametrize("text", ["delete from", "812", "BATCH@"])
def test_each_appearance_is_found_once_and_nearest_first(past, text):
    assert seconds(search(past, text, START)) == [10, 119, LATER + 2]
    assert seconds(search(past, text, START + 10)) == [119, LATER + 2]
    assert seconds(search(past, text, START + LATER + 2, backwards=True)) == [119, 10]


def test_a_number_is_a_whole_id_and_blank_text_finds_nothing(past):
    assert seconds(search(past, "81", START)) == seconds(search(past, " ", START)) == []


def test_a_search_can_be_cancelled(past):
    assert seconds(search(past, "812", START, carry_on=lambda clock: clock < START + 100)) == [10]
