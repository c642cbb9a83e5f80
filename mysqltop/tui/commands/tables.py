"""Filtering, sorting and grouping what a panel shows."""

from collections.abc import Awaitable

from mysqltop.errors import UsageError
from mysqltop.tui.app import Console
from mysqltop.tui.commands.workload import choose_period
from mysqltop.tui.dialogs import Checklist, Choice, Prompt
from mysqltop.tui.panel_state import PanelState

ZOOMS = (1, 5, 30)


def _with_table(console: Console) -> PanelState:
    if console.panel_state.page.table is None:
        raise UsageError("There is no table here.")
    return console.panel_state


def _column_titles(state: PanelState) -> dict[str, str]:
    return {column.name: column.title for column in state.page.table.columns} if state.page.table else {}


async def filter_rows(console: Console) -> None:
    state = _with_table(console)

    def apply(text: str) -> None:
        if text != state.filter:
            state.filter = text
            state.hold(None)
            state.show(state.page)
            console.redraw(fresh=False)

    prompt = Prompt("Filter", state.filter, example="words to find; !word leaves rows out", on_change=apply)
    apply((await console.ask(prompt) or "").strip())


async def sort(console: Console, column: str | None = None) -> None:
    """Sort by a column. Choosing the same one again reverses the order."""
    state = _with_table(console)
    if column is None:
        options = {"": "(default order)", **_column_titles(state)}
        column = await console.ask(Choice("Sort by", options, state.sort))
    if column is not None:
        state.flipped = column == state.sort and not state.flipped
        state.sort = column or None


def reverse(console: Console) -> None:
    state = _with_table(console)
    if state.sort is None:
        raise UsageError(f"Sort first: press {console.keys.get('sort', 'a column heading')}.")
    state.flipped = not state.flipped


def next_mode(console: Console, steps: int, mode: str | None = None) -> None:
    state = console.panel_state
    if state.panel.name == "overview":
        console.navigator.go("sessions", fleet=len(console.playhead.moment) > 1)
    elif modes := state.panel.modes:
        state.set_mode(mode or modes[(modes.index(state.mode) + steps) % len(modes)])


async def choose_columns(console: Console) -> None:
    state = _with_table(console)
    shown = state.columns(console.size.width, console.preferences.columns.get(state.table_name))
    title = "Columns (select none to follow the screen's width)"
    chosen = await console.ask(Checklist(title, _column_titles(state), [column.name for column in shown]))
    if chosen is not None:
        console.preferences.choose_columns(state.table_name, chosen)


def zoom(console: Console) -> Awaitable[None] | None:
    if console.panel_state.panel.has_period:
        return choose_period(console)
    console.zoom = ZOOMS[(ZOOMS.index(console.zoom) + 1) % len(ZOOMS)]
    console.show_notice(
        "Charts show every sample."
        if console.zoom == 1
        else f"Charts show the peak of {console.zoom} samples."
    )
    return None
