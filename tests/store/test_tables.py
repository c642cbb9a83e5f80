import msgspec
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mysqltop.readings import Frame, Reading, Tick
from mysqltop.store.recording.payload import PayloadReader, PayloadWriter, vital_code, vital_value
from mysqltop.store.recording.tables import Delta, diff, patch

CELLS = st.one_of(
    st.none(),
    st.integers(-3, 3),
    st.integers(),
    st.floats(allow_nan=False),
    st.sampled_from(
        ["", "0", "7", "007", "-1", "1.50", "٣", "²", "18446744073709551615", "\udcff", 0.25, 1.5]
    ),
    st.text(max_size=3),
)
TABLES = st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=6)


@settings(max_examples=300)
@given(st.lists(TABLES, min_size=1, max_size=4))
@example([[(1, 2**64 - 1, None)], [(1, 0, 0)], [(1, 2**70, "0")], [(1, "7", 5)]])
@pytest.mark.slow
def test_any_series_of_tables_comes_back(tables):
    writer, reader = PayloadWriter({}), PayloadReader("db", {})
    for clock, rows in enumerate(tables):
        tick = Tick(
            "db", clock + 1 / 3, clock, (Reading("s", clock / 7, clock, ("a", "b", "c"), rows, 1e-5),)
        )
        frame = reader.unpack(writer.pack(tick, {}), clock)
        assert isinstance(frame, Frame)
        assert list(frame.tick.readings[0].rows) == rows
        assert (frame.tick.wall, frame.latest["s"].wall, frame.latest["s"].took) == (
            tick.wall,
            clock / 7,
            1e-5,
        )


def test_a_change_costs_only_itself():
    old = [(f"Counter_{number}", str(10**12 + number)) for number in range(500)]
    new = [*old[:200], ("Counter_200", str(10**12 + 205)), *old[201:300], *old[301:]]
    numbers = []
    delta = diff(old, new, 2, numbers)
    assert numbers == [5]
    assert len(msgspec.msgpack.encode(delta)) < 24
    assert patch(old, delta, 2, iter(numbers)) == new
    assert patch(old, delta, 2, iter(numbers))[0] is old[0]


def test_a_few_bytes_cannot_ask_for_a_huge_table():
    with pytest.raises(ValueError, match="too many cells"):
        patch([], Delta([-1, 10**12]), 3, iter(()))


@given(st.floats(-1e18, 1e18))
def test_vitals_keep_three_digits(value):
    assert vital_value(vital_code(value)) == pytest.approx(value, rel=0.0051, abs=5.1e-7)


def test_small_counts_are_exact():
    assert [vital_value(vital_code(count)) for count in range(1001)] == list(range(1001))
