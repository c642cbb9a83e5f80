"""Moving the cursor, and between panels."""

from mysqltop.tui.app import Console


def go(console: Console, panel: str) -> None:
    console.navigator.switch(console.server)
    console.navigator.go(panel, fleet=len(console.playhead.moment) > 1)


def move(console: Console, lines: int) -> bool:
    console.place.move(lines)
    return False


def turn(console: Console, pages: int) -> bool:
    return move(console, pages * console.place.room)


def follow(console: Console) -> None:
    if link := console.place.link:
        console.follow(link)


def evidence(console: Console) -> None:
    """What Enter does while no row is selected."""
    if link := console.place.page.link:
        console.follow(link)


def back(console: Console) -> None:
    place = console.place
    if place.filter:
        place.filter = ""
    elif place.page.link and place.cursor is not None and console.navigator.at_home:
        place.hold(None)
    elif console.navigator.at_home and console.monitor:
        console.playhead.go_live()
    else:
        console.navigator.back()
