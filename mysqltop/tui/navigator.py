"""Which server and panel are open, and the way back."""

from mysqltop.tui.drawing.table import Link
from mysqltop.tui.panels import PANELS
from mysqltop.tui.place import Place


class Navigator:
    def __init__(self, server: str, *, fleet: bool) -> None:
        self.server = server
        self._kept: dict[str, Place] = {}
        self._trail = [self._place("fleet" if fleet else "overview")]

    @property
    def place(self) -> Place:
        return self._trail[-1]

    @property
    def at_home(self) -> bool:
        return len(self._trail) == 1

    @property
    def back_to(self) -> str | None:
        """The panel that `back` leads to."""
        return None if self.at_home else self._trail[-2].panel.name

    def go(self, panel: str, *, fleet: bool) -> None:
        """Open a panel from the top, so that the way back leads through the first screens alone."""
        homes = ["fleet"] if fleet or panel == "fleet" else []
        homes += [] if PANELS[panel].whole_fleet else ["overview"]
        self._trail = [self._place(name) for name in dict.fromkeys([*homes, panel])]
        self.place.forget_widths()
        if panel == "overview":
            self.place.hold(None)  # So that Enter opens the top finding again.

    def follow(self, link: Link) -> None:
        """Open a panel on top of this one. A panel that is about one thing gets a place of its own."""
        if link.server:
            self.switch(link.server)
        panel = PANELS[link.panel]
        place = self._place(link.panel) if panel.listed else Place(panel, link.subject, panel.first_mode)
        if link.mode is not None:
            place.set_mode(link.mode)
        if panel.listed and link.subject is not None:
            place.filter, place.subject = "", link.subject
            place.hold(link.subject)
        self._trail = [*(earlier for earlier in self._trail if earlier is not place), place]

    def back(self) -> None:
        if not self.at_home:
            self._trail.pop()

    def switch(self, server: str) -> None:
        """Session ids and the like mean nothing on another server, so cursors and details are let go."""
        if server != self.server:
            self.server = server
            self._trail = [place for place in self._trail if place.panel.listed]
            for place in self._kept.values():
                if not place.panel.whole_fleet:
                    place.hold(None)

    def _place(self, name: str) -> Place:
        if name not in self._kept:
            self._kept[name] = Place(PANELS[name], mode=PANELS[name].first_mode)
        return self._kept[name]
