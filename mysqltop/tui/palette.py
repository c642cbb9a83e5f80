"""The command palette: every panel, command and server, by a few letters of its name."""

from collections.abc import Sequence
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from mysqltop.tui.dialogs import Dialog, Options, line_input
from mysqltop.tui.drawing.lines import safe


class Entry(NamedTuple):
    command: str
    about: str
    key: str = ""
    server: str = ""
    """A server to open, in place of a command to run."""


def matching(entries: Sequence[Entry], query: str) -> list[Entry]:
    """The entries that hold every word, the earlier the better. Fuzzy matching would find any sentence."""
    words, found = query.lower().split(), []
    for entry in entries:
        positions = [f"{entry.command} {entry.about}".lower().find(word) for word in words]
        if -1 not in positions:
            found.append((sum(positions), entry))
    return [entry for _, entry in sorted(found, key=lambda pair: pair[0])]


class CommandPalette(Dialog[Entry]):
    """One of the entries. Textual's own palette searches in the background, and keys overtake it."""

    BINDINGS = [
        Binding("up", "list('cursor_up')", priority=True),
        Binding("down", "list('cursor_down')", priority=True),
        Binding("pageup", "list('page_up')", priority=True),
        Binding("pagedown", "list('page_down')", priority=True),
    ]
    DEFAULT_CSS = """
    CommandPalette { align: center top; }
    CommandPalette > .box { margin-top: 1; }
    CommandPalette OptionList { text-wrap: nowrap; text-overflow: ellipsis; }
    """

    def __init__(self, entries: Sequence[Entry]) -> None:
        super().__init__()
        self._entries = self._found = entries
        self._list = Options()
        self._list.can_focus = False

    def compose(self) -> ComposeResult:
        with self.box("Commands", "enter run  esc cancel"):
            yield line_input(example="Search panels, commands and servers")
            yield self._list

    def on_mount(self) -> None:
        self.edited("")

    def edited(self, text: str) -> None:
        self._found = matching(self._entries, text)
        self._list.set_options(
            Content.assemble((f"{entry.key:>9}  ", "bold"), safe(entry.about)) for entry in self._found
        )
        self._list.action_first()

    async def action_list(self, action: str) -> None:
        await self._list.run_action(action)

    def clicked(self) -> None:
        self.action_submit()

    def take_mouse(self, event: events.MouseEvent) -> bool:
        outside = not self.query_one(".box").region.contains(event.x, event.y)
        if outside and isinstance(event, events.MouseDown):
            self.action_answer(None)
            return True
        return super().take_mouse(event)

    def action_submit(self) -> None:
        if self._found:
            self.action_answer(self._found[self._list.highlighted or 0])
