import copy
import random

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from mysqltop.export.document import document
from mysqltop.model.packed_rows import PackedRows
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.window import RECENT_TICKS, Window
from mysqltop.readings import Frame
from mysqltop.timeline import Diagnosis
from tests.tui.driving import captured_ticks

CELLS = st.none() | st.integers(-(2**80), 2**80) | st.floats(allow_nan=False) | st.text(st.characters())
TABLES = st.lists(st.tuples(st.text(), CELLS)) | st.lists(st.lists(CELLS, max_size=3).map(tuple))


@given(TABLES, st.slices(6))
def test_packed_rows_read_like_the_list(rows, part):
    packed = PackedRows(rows)
    assert repr(list(packed)) == repr(rows)  # Which tells 1 from 1.0.
    assert [packed[at] for at in range(-len(rows), len(rows))] == rows + rows
    assert packed[part] == rows[part] and list(reversed(packed)) == rows[::-1]
    assert packed == rows and rows == packed and packed == PackedRows(rows)
    assert packed != [*rows, ("more",)] and bool(packed) == bool(rows)


@given(st.integers(0, 2**32), st.sampled_from([0.0, 0.1, 1.0]))
@settings(max_examples=15, deadline=None)
def test_rows_that_are_packed_against_earlier_ones_read_the_same_in_less_room(seed, changing):
    chance, packed, room = random.Random(seed), None, 0
    rows = [(number, chance.randbytes(30).hex(), None) for number in range(100)]
    for _ in range(10):
        rows = [(n, chance.randbytes(30).hex() if chance.random() < changing else t, 0.5) for n, t, _ in rows]
        packed = PackedRows(rows, packed)
        room += len(packed._packed)
        assert list(packed) == rows
    assert room < 10 * len(PackedRows(rows)._packed) * (1.2 if changing == 1 else 0.7)


def figures(snapshot):
    return document({"db1": Diagnosis(Window((snapshot,)), ())})["servers"]


def test_a_window_packs_only_its_older_snapshots_and_they_tell_the_same():
    # Spread out, so that more of them are kept as older ones.
    captured = [tick for tick in captured_ticks() if tick.server == "db1"]
    ticks = [replace(tick, clock=tick.clock + 4 * number) for number, tick in enumerate(captured)]
    first, *rest = copy.deepcopy(ticks)
    window = Window.first(first)
    for tick in rest:
        window = window.advance(tick)

    frame, plain = Frame(ticks[0]), {}
    for tick in ticks:
        frame = plain[tick.clock] = frame.advance(tick)

    def is_packed(snapshot):
        return any(isinstance(each.rows, PackedRows) for each in snapshot.frame.latest.values())

    assert is_packed(window.snapshots[0])
    assert not any(map(is_packed, window.snapshots[-RECENT_TICKS:]))
    for snapshot in window.snapshots:
        assert snapshot.frame == plain[snapshot.clock]
        assert figures(Snapshot(snapshot.frame)) == figures(Snapshot(plain[snapshot.clock]))
