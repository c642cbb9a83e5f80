"""Choosing the workload's period, and comparing it with another."""

from math import inf

from mysqltop.errors import UsageError
from mysqltop.store.times import parse_time
from mysqltop.tui.app import Console
from mysqltop.tui.dialogs import Choice, Prompt
from mysqltop.tui.drawing.table import Link
from mysqltop.tui.panels.workload_rows import Focus

LENGTHS: dict[str, float | None] = {
    "10 seconds": 9.5,
    "1 minute": 60,
    "5 minutes": 300,
    "15 minutes": 900,
    "1 hour": 3600,
    "6 hours": 6 * 3600,
    "24 hours": 24 * 3600,
    "All that is kept": inf,
    "Since the server started": None,
}
_TYPED = "Between two times…"


async def choose_period(console: Console) -> None:
    current = next((name for name, length in LENGTHS.items() if length == console.period), _TYPED)
    options = {name: name for name in (*LENGTHS, _TYPED)}
    answer = await console.ask(Choice("Period, up to this moment", options, current))
    if answer == _TYPED:
        await _ask_times(console)
    elif answer:
        console.period = LENGTHS[answer]
        if console.period == inf:
            console.playhead.go_live()


async def _ask_times(console: Console) -> None:
    playhead, utc, clocks = console.playhead, console.preferences.utc, []
    for label in ("From", "To"):
        example = f"14:02 or 2026-03-01T14:02 in {'UTC' if utc else 'local time'}"
        if not (text := (await console.ask(Prompt(label, example=example)) or "").strip()):
            return
        clocks.append(parse_time(text, playhead.past, utc=utc))
    start, end = clocks
    if end <= start:
        raise UsageError("The period must end after it begins.")
    console.period, playhead.playing = end - start, False
    playhead.seek(end)


def compare_periods(console: Console) -> None:
    """Compare the open slice with the period up to the marked moment, or else with the one before."""
    state, marked = console.panel_state, (console.marked or {}).get(console.server)
    focus = state.subject if isinstance(state.subject, Focus) else Focus()
    if focus.compared:
        console.navigator.back()
    against = marked.now.clock if marked else None
    console.navigator.follow(
        Link("workload", focus._replace(compared=True, against=against), mode=state.mode)
    )
