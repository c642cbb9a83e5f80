"""Moving the cursor, and between panels."""

from mysqltop.tui.app import Console


def go(console: Console, panel: str) -> None:
    console.navigator.switch(console.server)
    console.navigator.go(panel, fleet=len(console.playhead.moment) > 1)


def move(console: Console, lines: int) -> bool:
    console.panel_state.move(lines)
    return False


def turn(console: Console, pages: int) -> bool:
    return move(console, pages * console.panel_state.room)


def follow(console: Console) -> None:
    if link := console.panel_state.link:
        console.follow(link)


def evidence(console: Console) -> None:
    """Open the top finding, as Enter does while no row is selected."""
    if link := console.panel_state.page.link:
        console.follow(link)


def back(console: Console) -> None:
    state = console.panel_state
    if state.filter:
        state.filter = ""
    elif state.page.link and state.cursor is not None and console.navigator.at_home:
        state.hold(None)
    elif console.navigator.at_home and console.monitor:
        console.playhead.go_live()
    else:
        console.navigator.back()
