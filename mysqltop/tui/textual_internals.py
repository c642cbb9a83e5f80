"""Every use of Textual's private members. A test names any that a new Textual has moved."""

import traceback
from collections.abc import Callable

from rich.segment import Segment, Segments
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


def paint_over(widget: Widget, render: Callable[[], list[Segment]]) -> bool:
    """Send segments straight to the terminal, unless something lies over the widget, which fills its screen.

    The compositor would have nothing to compose. It takes a tenth of the console's CPU, and comes some ten
    turns of the event loop later, which many servers make long.
    """
    app = widget.app
    if app.screen is not widget.screen or app._batch_count:
        return False
    app._display(widget.screen, Segments(render()))
    return True
