"""Every command: its keys, its line in the help and the palette, and the function that does it."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from msgspec import Struct

from mysqltop.tui.panels import PANELS


class Command(Struct, frozen=True):
    id: str
    keys: str
    """As Textual names them, or as they are typed, with commas between. Empty for the palette alone."""
    about: str
    function: str
    """"module:name", from this package and imported on first use. It takes the console, and may be async."""
    arguments: tuple[Any, ...] = ()
    group: str = "Actions"
    label: str = ""
    """A word for the bottom line, if not the id."""
    in_palette: bool = True

    def load(self) -> Callable[..., Any]:
        module, name = self.function.split(":")
        function: Callable[..., Any] = getattr(import_module(f".{module}", __name__), name)
        return function

    def __call__(self, console: object, *arguments: object) -> Any:
        return self.load()(console, *self.arguments, *arguments)


def _navigation(id: str, keys: str, about: str, function: str, *arguments: object) -> Command:
    return Command(id, keys, about, f"navigation:{function}", arguments, "Moving", in_palette=False)


def _table(id: str, keys: str, about: str, function: str, *arguments: object) -> Command:
    return Command(id, keys, about, f"tables:{function}", arguments, "Tables and charts")


def _time(id: str, keys: str, about: str, function: str, *arguments: object, label: str = "") -> Command:
    return Command(id, keys, about, f"rewind:{function}", arguments, "Time", label)


def _fleet(id: str, keys: str, about: str, function: str, *arguments: object, label: str = "") -> Command:
    return Command(id, keys, about, f"servers:{function}", arguments, "Servers", label)


_COMMANDS = (
    *(
        Command(
            name,
            panel.key or "",
            f"{panel.title}: {panel.about}",
            "navigation:go",
            (name,),
            "Panels",
        )
        for name, panel in PANELS.items()
        if panel.listed
    ),
    Command("fix", "x", "Run the finding's fix", ".actions.fix:run_safest"),
    Command("other-fix", "X", "Choose among the finding's fixes", ".actions.fix:choose"),
    Command("kill", "k", "Kill the selected query or session", ".actions.kill:selected"),
    Command("kill-listed", "K", "Kill all that match the filter", ".actions.kill:listed", label="kill all"),
    Command("kill-id", "ctrl+k", "Kill a query or a session by its id", ".actions.kill:by_id"),
    Command("enable", "e", "Turn on the counters that this panel lacks", ".actions.counters:enable"),
    Command("copy", "c", "Copy a statement, a fix or a finding", ".actions.clipboard:copy"),
    Command(
        "depth", "p", "Plan, tables, transaction and locks", ".actions.inspection:in_depth", label="plan"
    ),
    Command("read", "r", "Read now: table sizes, or this view again", ".actions.inspection:read_now"),
    Command("accept", "B", "Accept the present load as the baseline", "servers:accept_as_normal"),
    _navigation("up", "up", "Up a line", "move", -1),
    _navigation("down", "down", "Down a line", "move", 1),
    _navigation("page-up", "pageup", "Up a page", "turn", -1),
    _navigation("page-down", "pagedown", "Down a page", "turn", 1),
    _navigation("top", "home", "To the top", "move", -(10**9)),
    _navigation("bottom", "end", "To the bottom", "move", 10**9),
    _navigation("open", "enter", "Open what is selected, or the top finding", "follow"),
    _navigation("evidence", "", "Open the top finding", "evidence"),
    _navigation("back", "escape,backspace", "Clear the filter, or go back", "back"),
    _table("filter", "/", "Filter as you type; !word leaves rows out", "filter_rows"),
    _table("sort", "s", "Sort by a column", "sort"),
    _table("reverse", "S", "Reverse the sort", "reverse"),
    _table("mode", "g,right", "Next grouping or tab of this panel", "next_mode", 1),
    _table("previous-mode", "left", "Previous grouping or tab", "next_mode", -1),
    _table("columns", "C", "Choose the columns", "choose_columns"),
    _table("zoom", "z", "Zoom the charts; in the workload, choose the period", "zoom"),
    _time("pause", "space", "Pause, resume or play", "toggle"),
    _time("earlier", "[", "One sample back", "step", -1, label="rewind"),
    _time("later", "]", "One sample forward", "step", 1),
    _time("minute-earlier", "{", "A minute back", "skip", -60),
    _time("minute-later", "}", "A minute forward", "skip", 60),
    _time("live", "l", "Back to the present, or to the end of a recording", "go_live"),
    _time("faster", "+", "Play faster", "change_speed", 1),
    _time("slower", "-", "Play slower", "change_speed", -1),
    _time("next-finding", "n", "Jump to the next finding", "to_finding", 1, label="next finding"),
    _time("previous-finding", "N", "Jump to the previous finding", "to_finding", -1, label="last finding"),
    _time("jump", "t", "Jump to a time", "jump", label="time"),
    Command("search", "ctrl+f", "Search the past for a statement or a session", "search:search", (), "Time"),
    _time("mark", "m", "Mark this moment, to compare with", "mark"),
    _time("compare", "=", "Compare this moment or period with the marked one", "compare"),
    _time("utc", "Z", "Show times in UTC, or in local time", "toggle_utc"),
    Command("save", "w", "Save the recent past as a recording", "files:save", (), "Time"),
    _fleet("next-server", "tab", "Next server", "switch", 1, label="server"),
    _fleet("previous-server", "shift+tab", "Previous server", "switch", -1),
    _fleet("add-server", "A", "Watch another server", "add", label="add"),
    _fleet("remove-server", "delete", "Stop watching this server", "remove", label="remove"),
    _fleet("discover", "D", "Discover the rest of the topology", "discover"),
    Command("export", "E", "Export what is on screen", "files:export", (), "Console"),
    Command("theme", "T", "Choose a theme", "general:choose_theme", (), "Console"),
    Command("palette", ":,ctrl+p", "Search all commands", "general:palette", (), "Console", "more", False),
    Command("help", "?,f1", "Help: the keys, and what the metrics mean", "general:show_help", (), "Console"),
    Command("redraw", "ctrl+l", "Draw the screen again", "general:repaint", (), "Console"),
    Command("suspend", "ctrl+z", "Suspend to the shell", "general:suspend", (), "Console"),
    Command("quit", "q", "Quit", "general:quit_console", (), "Console"),
)
COMMANDS = {command.id: command for command in _COMMANDS}
