"""What the metrics of the panel in view mean, and every key."""

from itertools import groupby

from mysqltop.tui.commands import COMMANDS
from mysqltop.tui.drawing.lines import Line, Span, beside, restyle, strong, wrap
from mysqltop.tui.drawing.parts import heading, spaced
from mysqltop.tui.page import Page, View
from mysqltop.tui.panels import PANELS

KEY_WIDTH = 11
MIN_COLUMN_WIDTH = 60


def _keys(view: View, width: int) -> list[list[Line]]:
    order = list(dict.fromkeys(command.group for command in COMMANDS.values()))
    commands = sorted(COMMANDS.values(), key=lambda command: order.index(command.group))
    blocks = []
    for group, members in groupby(commands, key=lambda command: command.group):
        lines: list[Line] = [strong(group)]
        for command in members:
            key = view.keys.get(command.id)
            if key or command.in_palette:
                lead = (
                    Span(f"{key:>{KEY_WIDTH - 2}}  ", "strong")
                    if key
                    else Span("palette  ".rjust(KEY_WIDTH), "dim")
                )
                lines += [restyle(line, command=command.id) for line in wrap(command.about, width, lead=lead)]
        blocks.append(lines)
    return blocks


def _meanings(view: View, width: int) -> list[Line]:
    panel = PANELS[view.subject]
    glossary = {**panel.glossary, "?": "Not known. The panel says why, and how to fix it."}
    size = min(max(map(len, glossary)) + 2, width // 3)
    lines = [
        line
        for term, text in glossary.items()
        for line in wrap(text, width, lead=strong(term.ljust(size - 1) + " "))
    ]
    return [*heading(panel.title, panel.about)[1:], *lines]


def draw(view: View) -> Page:
    count = min(max(view.width // MIN_COLUMN_WIDTH, 1), 3)
    width = (view.width - 3 * (count - 1)) // count
    columns: list[list[Line]] = [[] for _ in range(count)]
    for block in (_meanings(view, width), *_keys(view, width)):
        shortest = min(columns, key=len)
        shortest[:] = spaced(shortest, block)
    return Page(beside(columns, [width] * count))
