"""Every use of Textual's private members. A test names any that a new Textual has moved."""

import traceback

from rich.text import Text
from textual.app import App
from textual.driver import Driver
from textual.widget import Widget


class AppWithoutLocals(App[None], inherit_bindings=False):
    """An app whose crash report leaves out local variables: a password may be among them."""

    def _fatal_error(self) -> None:
        self.panic(Text(traceback.format_exc()))


def driver_of(app: App[None]) -> Driver | None:
    return app._driver


def paint_now(widget: Widget) -> None:
    """Paint the widget's changes at once.

    Textual would do it some ten turns of the event loop later, and many servers make each turn long.
    """
    screen = widget.screen
    if screen.is_active:
        screen._compositor.update_widgets({widget})
        screen._compositor_refresh()
