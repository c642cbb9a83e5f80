"""Filtering, sorting and grouping what a panel shows."""

from mysqltop.errors import UsageError
from mysqltop.tui.app import Console
from mysqltop.tui.dialogs import Checklist, Choice, Prompt
from mysqltop.tui.place import Place

ZOOMS = (1, 5, 30)


def _with_table(console: Console) -> Place:
    if console.place.page.table is None:
        raise UsageError("There is no table here.")
    return console.place


def _column_titles(place: Place) -> dict[str, str]:
    return {column.name: column.title for column in place.page.table.columns} if place.page.table else {}


async def filter_rows(console: Console) -> None:
    place = _with_table(console)

    def apply(text: str) -> None:
        if text != place.filter:
            place.filter = text
            place.hold(None)
            place.show(place.page)
            console.redraw(fresh=False)

    prompt = Prompt("Filter", place.filter, example="words to find; !word leaves rows out", on_change=apply)
    apply((await console.ask(prompt) or "").strip())


async def sort(console: Console, column: str | None = None) -> None:
    """Choosing the column that the rows are sorted by already turns them round."""
    place = _with_table(console)
    if column is None:
        options = {"": "(the panel's own order)", **_column_titles(place)}
        column = await console.ask(Choice("Sort by", options, place.sort))
    if column is not None:
        place.flipped = column == place.sort and not place.flipped
        place.sort = column or None


def reverse(console: Console) -> None:
    place = _with_table(console)
    if place.sort is None:
        raise UsageError(f"Sort first: press {console.keys.get('sort', 'a column heading')}.")
    place.flipped = not place.flipped


def next_mode(console: Console, steps: int, mode: str | None = None) -> None:
    place = console.place
    if place.panel.name == "overview":
        console.navigator.go("sessions", fleet=len(console.playhead.moment) > 1)
    elif modes := place.panel.modes:
        place.set_mode(mode or modes[(modes.index(place.mode) + steps) % len(modes)])


async def choose_columns(console: Console) -> None:
    place = _with_table(console)
    shown = place.columns(console.size.width, console.preferences.columns.get(place.table_name))
    title = "Columns (tick none to go by the screen's width)"
    chosen = await console.ask(Checklist(title, _column_titles(place), [column.name for column in shown]))
    if chosen is not None:
        console.preferences.choose_columns(place.table_name, chosen)


def zoom(console: Console) -> None:
    console.zoom = ZOOMS[(ZOOMS.index(console.zoom) + 1) % len(ZOOMS)]
    console.say(
        "Charts show every tick." if console.zoom == 1 else f"Charts show the peak of {console.zoom} ticks."
    )
