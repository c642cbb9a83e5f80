"""Lines, tables and charts, and what they cost with many rows or servers."""

from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from mysqltop.model.vitals import read_vitals
from mysqltop.tui.drawing.charts import chart, gauge, sparkline
from mysqltop.tui.drawing.lines import Span, fit, fold, plain, width_of, wrap
from mysqltop.tui.drawing.sql import highlighted
from mysqltop.tui.drawing.stacked import FILLS, Level, stacked_chart
from mysqltop.tui.drawing.table import Column, Table, branches, grid, numeric
from mysqltop.tui.page import Page
from mysqltop.tui.panel_state import PanelState
from mysqltop.tui.panels import PANELS
from tests.tui.driving import captured_ticks, few_advisors, past_of, worst_clock

quick = settings(derandomize=True, max_examples=150, deadline=None)
texts = st.text(st.sampled_from("ab é注🙂\n\t\r\x1b\x9b\u202e[]'"), max_size=60)
series = st.lists(st.none() | st.floats(-1e3, 1e19), max_size=40)


@quick
@given(st.lists(texts, max_size=4), st.integers(0, 50))
def test_a_fitted_line_is_exactly_as_wide_as_asked_and_harmless(parts, width):
    line = plain(fit([Span(text, "dim") for text in parts], width))
    assert cell_len(line) == width
    assert line.isprintable()


@quick
@given(texts, st.integers(2, 30))
def test_wrapping_and_highlighting_lose_no_character_and_stay_within_the_width(text, width):
    whole = "".join(plain(text).split())
    for rows in (fold(text, width), [plain(line) for line in highlighted(text, width)]):
        assert all(cell_len(row) <= width for row in rows)
        assert "".join("".join(rows).split()) == whole


def test_a_paragraph_that_is_cut_short_says_so():
    assert list(map(plain, wrap("one two three four five", 12, lead="> ", limit=2))) == [
        "> one two",
        "  three fou…",
    ]


@quick
@given(st.lists(st.tuples(texts, st.integers(0, 10**6), texts), max_size=5), st.integers(40, 120))
def test_a_grid_stays_within_the_width(rows, width):
    columns = [
        Column("A", lambda row: row[0]),
        numeric("B", lambda row: row[1]),
        Column("C", lambda row: row[2], limit=0),
    ]
    assert max(map(width_of, grid(columns, rows, width))) <= width


@quick
@given(series, st.integers(20, 60), st.integers(2, 9))
def test_charts_keep_their_size_whatever_the_values(values, width, height):
    assert width_of(sparkline(values, width)) == width
    for lines in (
        chart("T", values, width, height),
        stacked_chart([(FILLS[0], values), (FILLS[1], values)], width, height, Level(2, "2 CPU")),
    ):
        assert len(lines) == height
        assert max(map(width_of, lines)) <= width


def test_an_unknown_value_is_a_hole_and_a_zero_is_not():
    assert sparkline([0, None, 10], 4).text == " ▁ ▇"
    assert plain(chart("T", [0, None, 10], 10, 2)[1]).endswith("▁ █")


def test_a_gauge_shows_its_marks_and_never_overflows():
    assert plain(gauge(0.3, 10, [0.75])) == "███░░░░┊░░"
    assert plain(gauge(7, 4, [1.5])) == "███┊"


def test_tree_lines():
    assert branches([0, 1, 2, 2, 1, 2, 0, 1]) == ["", "├ ", "│ ├ ", "│ └ ", "└ ", "  └ ", "", "└ "]
    assert max(map(len, branches(range(1000)))) == 8


def test_only_the_rows_in_view_are_formatted():
    formatted = []
    column = Column("N", lambda row: row, lambda value: formatted.append(value) or str(value))
    state = PanelState(PANELS["sessions"])
    state.show(Page(table=Table([column], range(10_000), key=lambda row: row)))
    state.move(5000)
    assert plain(state.lines(80, 21)[-1]).split() == ["›5000"]
    assert formatted == list(range(4981, 5001))


def test_vitals_are_the_snapshots_figures_and_none_while_it_is_stalled():
    past = past_of([tick for tick in captured_ticks() if tick.server == "db1"], few_advisors())
    now = past.window_at("db1", worst_clock(past)).now
    vitals = read_vitals(now)
    assert (vitals["lock_waiters"], vitals["activity.row lock"], vitals["semaphore_wait"]) == (4, 4, 0)
    assert vitals["history_list"] == now.purge.history_list_length
    assert "lag" not in vitals
    assert read_vitals(past.window_at("db1", past.span[1]).now) == {}
