"""Help, themes, the palette and quitting."""

import inspect

from mysqltop.errors import UsageError
from mysqltop.tui.app import Console
from mysqltop.tui.commands import COMMANDS
from mysqltop.tui.dialogs import Choice
from mysqltop.tui.drawing.table import Link
from mysqltop.tui.palette import CommandPalette, Entry
from mysqltop.tui.themes import builtin_themes, load_theme, user_themes


def show_help(console: Console) -> None:
    if console.panel_state.panel.name == "help":
        console.navigator.back()
    else:
        console.navigator.follow(Link("help", console.panel_state.panel.name))


async def palette(console: Console) -> None:
    entries = [
        *(
            Entry(id, each.about, console.keys.get(id, ""))
            for id, each in COMMANDS.items()
            if each.in_palette
        ),
        *(Entry("server", f"Server {name}", server=name) for name in console.playhead.moment),
    ]
    if (chosen := await console.ask(CommandPalette(entries))) is None:
        return
    if chosen.server:
        console.follow(Link("overview", server=chosen.server))
    elif inspect.isawaitable(outcome := COMMANDS[chosen.command](console)):
        await outcome


async def choose_theme(console: Console) -> None:
    options = {}
    for name in builtin_themes() | user_themes():
        try:
            options[name] = f"{name:<15} {load_theme(name).about}"
        except UsageError:
            options[name] = f"{name:<15} (has a mistake: choose it to see where)"
    if chosen := await console.ask(Choice("Theme", options, console.preferences.theme.name)):
        theme = load_theme(chosen)
        console.apply_theme(theme)
        console.preferences.choose_theme(theme)


def repaint(console: Console) -> None:
    console.repaint()


def suspend(console: Console) -> None:
    console.action_suspend_process()


async def quit_console(console: Console) -> None:
    try:
        while console.before_quit:
            await console.before_quit.pop()()
    finally:
        console.exit()
