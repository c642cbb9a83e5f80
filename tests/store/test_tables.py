import random

import msgspec
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mysqltop.readings import Frame, Reading, Tick
from mysqltop.store.recording import statements
from mysqltop.store.recording.cells import CellReader, CellWriter, Streams
from mysqltop.store.recording.payload import PayloadReader, PayloadWriter, vital_code, vital_value
from mysqltop.store.recording.tables import Delta, diff, patch

CELLS = st.one_of(
    st.none(),
    st.integers(-3, 3),
    st.integers(),
    st.floats(allow_nan=False),
    st.sampled_from(
        [
            "",
            "0",
            "7",
            "007",
            "-1",
            "1.50",
            "1 2",
            "a 12",
            "٣",
            "²",
            "18446744073709551615",
            "\udcff",
            0.25,
            1.5,
        ]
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
    writer, reader = CellWriter(), CellReader()
    delta, streams = diff("s", old, new, 2, writer), writer.take()
    assert streams == ([5], [], b"")
    assert len(msgspec.msgpack.encode(delta)) < 24
    reader.begin(streams)
    patched = patch("s", old, delta, 2, reader)
    assert patched == new
    assert patched[0] is old[0]


def _round_trips(tables):
    """Return each table's payload, having checked that it gives the table back."""
    writer, reader, payloads = PayloadWriter({}), PayloadReader("db", {}), []
    for clock, rows in enumerate(tables):
        payloads.append(writer.pack(Tick("db", clock, clock, (Reading("s", 0, 0, ("a", "b"), rows),)), {}))
        assert list(reader.unpack(payloads[-1], clock).latest["s"].rows) == rows
    return payloads


PIECES = [" ", "7", "00", "1.5", "deadbeef", "0af3", "%", "%b", "\0", "\1", "ÿþý", "٣", "🙂", "SELECT"]


@pytest.mark.parametrize("most_shapes", [4, statements.MAX_SHAPES])
@pytest.mark.parametrize("seed", range(20))
def test_any_statements_come_back_whether_few_change_or_all(seed, most_shapes, monkeypatch):
    monkeypatch.setattr(statements, "MAX_SHAPES", most_shapes)
    chance, rows, tables = random.Random(seed), [(at, None) for at in range(120)], []

    def cell():
        if chance.random() < 0.1:
            return chance.choice([None, "", "\udcff", 5] if seed % 4 == 0 else [None, ""])
        return " " + "".join(chance.choices(PIECES, k=chance.randrange(6)))

    for _ in range(10):
        share = chance.choice([0.01, 0.5, 1])
        rows = [(at, cell() if chance.random() < share else text) for at, text in rows]
        tables.append(rows)
    _round_trips(tables)


def test_a_column_in_which_few_cells_change_comes_back():
    rows = [("idle now", str(at)) for at in range(200)]
    later = [("busy 12" if at == 77 else state, str(at + 1)) for at, (state, _) in enumerate(rows)]
    writer, reader = CellWriter(), CellReader()
    old, new = ([(at, *row) for at, row in enumerate(each)] for each in (rows, later))
    delta = diff("s", old, new, 3, writer)
    reader.begin(writer.take())
    assert delta.columns[1].at == [77]
    assert patch("s", old, delta, 3, reader) == new


def test_a_statement_of_a_known_shape_costs_little_more_than_its_digits():
    chance = random.Random(0)

    def statement():
        order, request = chance.randint(1000, 9999), chance.randbytes(4).hex()
        return f"SELECT note FROM orders WHERE id = {order} /* {request} */"

    *_, last = _round_trips([[(at, statement()) for at in range(100)] for _ in range(2)])
    assert len(last) < 100 * 9


def test_a_few_bytes_cannot_ask_for_a_huge_table():
    with pytest.raises(ValueError, match="too many cells"):
        patch("s", [], Delta([-1, 10**12]), 3, CellReader())


@pytest.mark.parametrize(
    ("shape", "complaint"),
    [(bytes(2**20), "too much text"), (b"\xff", "too few digits")],
    ids=["text", "digits"],
)
def test_a_few_bytes_cannot_ask_for_huge_statements(shape, complaint):
    reader = CellReader()
    reader.begin(Streams([2] * 1000, [shape], b""))
    with pytest.raises(ValueError, match=complaint):
        reader.column(("s", 0), (None,) * 1000, None)


@given(st.floats(-1e18, 1e18))
def test_vitals_keep_three_digits(value):
    assert vital_value(vital_code(value)) == pytest.approx(value, rel=0.0051, abs=5.1e-7)


def test_small_counts_are_exact():
    assert [vital_value(vital_code(count)) for count in range(1001)] == list(range(1001))
