"""Moving through time."""

from mysqltop import units
from mysqltop.config.durations import read_duration
from mysqltop.errors import UsageError
from mysqltop.model.breakdown.slices import SLICES
from mysqltop.store.times import parse_time
from mysqltop.tui.app import Console
from mysqltop.tui.commands.workload import compare_periods
from mysqltop.tui.dialogs import Prompt
from mysqltop.tui.drawing.table import Link

DEFAULT_COMPARISON_SECONDS = 60.0


def toggle(console: Console) -> None:
    console.playhead.toggle()


def step(console: Console, ticks: int) -> None:
    console.playhead.step(console.server, ticks)


def skip(console: Console, seconds: float) -> None:
    console.playhead.skip(console.server, seconds)


def go_live(console: Console) -> None:
    console.playhead.go_live()


def change_speed(console: Console, steps: int) -> None:
    if console.playhead.live:
        raise UsageError(f"The present has one speed. Go back first: press {console.keys.get('earlier')}.")
    console.playhead.change_speed(steps)


def to_finding(console: Console, direction: int) -> None:
    playhead, everywhere = console.playhead, console.panel_state.panel.whole_fleet
    ahead = [
        mark
        for mark in playhead.marks
        if mark.kind in ("began", "worsened", "restart", "failover")
        and (everywhere or mark.server == console.server)
        and (mark.clock - playhead.position) * direction > 0
    ]
    if not ahead:
        raise UsageError(f"No {'later' if direction > 0 else 'earlier'} finding.")
    mark = min(ahead, key=lambda mark: mark.clock * direction)
    playhead.playing = False
    playhead.seek(mark.clock)
    console.show_notice(f"{mark.server}: {mark.text}" if everywhere else mark.text)


async def jump(console: Console) -> None:
    zone = "UTC" if console.preferences.utc else "local time"
    text = await console.ask(Prompt("Jump to", example=f"14:02:11 or 2026-03-01T14:02 in {zone}; -5m; +30s"))
    if not text or not (text := text.strip()):
        return
    playhead = console.playhead
    if text[0] in "+-":
        playhead.skip(console.server, read_duration(text[1:]) * (1 if text[0] == "+" else -1))
    else:
        playhead.seek(parse_time(text, playhead.past, utc=console.preferences.utc))


def mark(console: Console) -> None:
    console.playhead.require_whole_moment()
    console.marked = console.playhead.moment
    time = console.view.time(console.view.now.wall)
    console.show_notice(
        f"Marked {time}. Go to another moment and press {console.keys.get('compare')} to compare."
    )


def compare(console: Console) -> None:
    if console.panel_state.panel.opens_at and console.panel_state.mode in SLICES:
        compare_periods(console)
        return
    playhead, other = console.playhead, console.marked
    if other is None:
        first = playhead.past.span[0] if playhead.past.span else 0.0
        clock = max(playhead.position - DEFAULT_COMPARISON_SECONDS, first)
        other = playhead.other_moment(clock, console.server)
        ago = units.duration(round(playhead.position - clock))
        console.show_notice(
            f"Compared with {ago} earlier. Mark another moment with {console.keys.get('mark')}."
        )
    if console.panel_state.panel.name == "comparison":
        console.navigator.back()
    console.navigator.follow(Link("comparison", other, console.server))


def toggle_utc(console: Console) -> None:
    console.preferences.utc = not console.preferences.utc
    console.show_notice("Times are in UTC." if console.preferences.utc else "Times are local.")
