"""Which server and panel are open, and the way back."""

from mysqltop.tui.drawing.table import Link
from mysqltop.tui.panel_state import PanelState
from mysqltop.tui.panels import PANELS


class Navigator:
    def __init__(self, server: str, *, fleet: bool) -> None:
        self.server = server
        self._states: dict[str, PanelState] = {}
        self._stack = [self._state_of("fleet" if fleet else "overview")]

    @property
    def panel_state(self) -> PanelState:
        return self._stack[-1]

    @property
    def at_home(self) -> bool:
        return len(self._stack) == 1

    @property
    def back_to(self) -> str | None:
        """The panel that `back` leads to."""
        return None if self.at_home else self._stack[-2].panel.name

    def go(self, panel: str, *, fleet: bool) -> None:
        """Open a panel from the top, so that the way back leads through the first screens alone."""
        homes = ["fleet"] if fleet or panel == "fleet" else []
        homes += [] if PANELS[panel].whole_fleet else ["overview"]
        self._stack = [self._state_of(name) for name in dict.fromkeys([*homes, panel])]
        self.panel_state.forget_widths()
        if (tab := PANELS[panel].opens_at) and self.panel_state.mode != tab:
            self.panel_state.set_mode(tab)
        if panel == "overview":
            self.panel_state.hold(None)  # So that Enter opens the top finding again.

    def follow(self, link: Link) -> None:
        """Open a panel on top of this one. A panel that is about one thing gets a place of its own."""
        if link.server:
            self.switch(link.server)
        panel = PANELS[link.panel]
        state = (
            self._state_of(link.panel) if panel.listed else PanelState(panel, link.subject, panel.first_mode)
        )
        if link.mode is not None:
            state.set_mode(link.mode)
        if panel.listed and link.subject is not None:
            state.filter, state.subject = "", link.subject
            state.hold(link.subject)
        self._stack = [*(earlier for earlier in self._stack if earlier is not state), state]

    def back(self) -> None:
        if not self.at_home:
            self._stack.pop()

    def switch(self, server: str) -> None:
        """Change the server, and drop cursors and detail panels: their ids mean nothing there."""
        if server != self.server:
            self.server = server
            self._stack = [state for state in self._stack if state.panel.listed]
            for state in self._states.values():
                if not state.panel.whole_fleet:
                    state.hold(None)

    def _state_of(self, name: str) -> PanelState:
        if name not in self._states:
            self._states[name] = PanelState(PANELS[name], mode=PANELS[name].first_mode)
        return self._states[name]
