"""Help, themes, the palette and quitting."""

from mysqltop.errors import UsageError
from mysqltop.tui.app import Console
from mysqltop.tui.dialogs import Choice
from mysqltop.tui.drawing.table import Link
from mysqltop.tui.themes import builtin_themes, load_theme, user_themes


def show_help(console: Console) -> None:
    if console.panel_state.panel.name == "help":
        console.navigator.back()
    else:
        console.navigator.follow(Link("help", console.panel_state.panel.name))


def palette(console: Console) -> None:
    console.action_command_palette()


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
