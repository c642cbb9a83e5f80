"""The command palette: every panel, command and server, by a few letters of its name."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, cast

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from mysqltop.tui.commands import COMMANDS
from mysqltop.tui.drawing.lines import safe
from mysqltop.tui.drawing.table import Link

if TYPE_CHECKING:
    from mysqltop.tui.app import Console


class Everything(Provider):
    def _entries(self) -> Iterator[tuple[str, Content, Callable[[], object]]]:
        console = cast("Console", self.app)
        for command in COMMANDS.values():
            if command.in_palette:
                key = console.keys.get(command.id, "")
                label = Content.assemble((f"{key:>9}  ", "bold"), command.about)
                yield f"{command.id} {command.about}", label, partial(console.run_command, command.id)
        for server in console.playhead.moment:
            text = f"Server {safe(server)}"
            yield text, Content(f"{'':11}{text}"), partial(console.follow, Link("overview", server=server))

    async def discover(self) -> Hits:
        for text, label, run in self._entries():
            yield DiscoveryHit(label, run, text=text)

    async def search(self, query: str) -> Hits:
        """Whole words match, and the earlier the better: fuzzy matching finds any letters in a sentence."""
        words = query.lower().split()
        for text, label, run in self._entries():
            places = [text.lower().find(word) for word in words]
            if min(places, default=0) >= 0:
                yield Hit(1 / (1 + sum(places)), label, run, text=text)
