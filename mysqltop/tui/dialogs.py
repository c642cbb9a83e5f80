"""Questions to the user. A command awaits one with `console.ask(...)`; Escape always answers None."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Label, OptionList, Static

from mysqltop.tui.drawing.lines import Line, safe, spans
from mysqltop.tui.themes import Styles

T = TypeVar("T")


def line_input(value: str = "", *, example: str = "", secret: bool = False) -> Input:
    """A line to type in, with a cursor that does not blink."""
    line = Input(value, example, password=secret, compact=True, select_on_focus=False)
    line.cursor_blink = False
    return line


class Options(OptionList):
    """A list that pages by rows. Textual's pages by drawn lines, and fails while it has none."""

    def action_page_up(self) -> None:
        self._turn(-1)

    def action_page_down(self) -> None:
        self._turn(1)

    def _turn(self, pages: int) -> None:
        if self.option_count:
            self.highlighted = (self.highlighted or 0) + pages * max(self.size.height, 1)


class Dialog(ModalScreen[None], Generic[T]):
    """A question. The console hands it each key by `take_input`, and awaits its `answer`."""

    BINDINGS = [Binding("escape", "answer(None)", priority=True), Binding("enter", "submit", priority=True)]
    DEFAULT_CSS = """
    Dialog { align: center middle; }
    Dialog > .box {
        width: 80; max-width: 100%; height: auto; max-height: 90%;
        padding: 0 1; border: round $foreground; background: $background;
        border-title-style: bold; border-subtitle-align: left;
    }
    Dialog OptionList, Dialog OptionList:focus {
        height: auto; max-height: 70vh; border: none; padding: 0;
        background: $background; background-tint: transparent;
    }
    Dialog VerticalScroll { height: auto; max-height: 70vh; }
    Dialog Input, Dialog Input:focus { background: $panel; background-tint: transparent; }
    """

    def __init__(self) -> None:
        super().__init__()
        self.answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

    async def take_input(self, event: events.Key | events.Paste) -> None:
        """Act on a key before returning. Textual would queue it at a widget, where later keys overtake it."""
        if self.focused is None:  # A click beside the dialog takes the focus away.
            self.set_focus(next((each for each in self.query("*") if each.can_focus), None))
        line = self.focused if isinstance(self.focused, Input) else None
        before = line.value if line else ""
        if isinstance(event, events.Paste):
            text = "".join(event.text.splitlines()[:1])
        else:
            text = (event.character or "") if event.is_printable else ""
        if line and text:
            line.replace(safe(text), *line.selection)
        elif isinstance(event, events.Key) and (bound := self.active_bindings.get(event.key)):
            await self.app.run_action(bound.binding.action, bound.node)
        if line and line.value != before:
            self.edited(line.value)

    def take_mouse(self, event: events.MouseEvent) -> bool:
        """Act on the mouse over a list, whose rows a later key may change. False leaves it to Textual."""
        options = next(iter(self.query(OptionList)), None)
        if options is None or self.app.mouse_captured:
            return False
        if not options.scrollable_content_region.contains(event.x, event.y):
            return False
        if isinstance(event, events.MouseDown):
            index = self.get_style_at(event.x, event.y).meta.get("option")
            if index is not None and index < options.option_count:
                options.highlighted = index
                self.clicked()
        return not isinstance(event, events.MouseScrollUp | events.MouseScrollDown)

    def clicked(self) -> None:
        """Called when a click has highlighted a row of the dialog's list."""

    def edited(self, text: str) -> None:
        """Called when the text of the dialog's input has changed."""

    def box(self, title: str, keys: str, labels: Iterable[str] | None = None) -> Vertical:
        box = Vertical(classes="box")
        box.border_title, box.border_subtitle = Content(safe(title)), Content(keys)
        if labels is not None:
            box.styles.width = max(map(len, (title, keys, *labels))) + 10
        return box

    def action_answer(self, answer: T | None) -> None:
        if self.is_active and not self.answer.done():
            self.answer.set_result(answer)
            self.dismiss()


class Prompt(Dialog[str]):
    """One line of text, typed over the bottom line."""

    DEFAULT_CSS = """
    Prompt { background: transparent; }
    Prompt > Horizontal { dock: bottom; height: 1; background: $panel; }
    Prompt Label { padding: 0 1; text-style: bold; }
    Prompt Input { width: 1fr; }
    """

    def __init__(
        self,
        label: str,
        value: str = "",
        *,
        example: str = "",
        secret: bool = False,
        on_change: Callable[[str], object] | None = None,
    ) -> None:
        super().__init__()
        self._label, self._on_change = label, on_change
        self._input = line_input(value, example=example, secret=secret)

    def compose(self) -> ComposeResult:
        yield Horizontal(Label(Content(safe(self._label))), self._input)

    def on_mount(self) -> None:
        self._input.select_all()

    def edited(self, text: str) -> None:
        if self._on_change:
            self._on_change(text)

    def action_submit(self) -> None:
        self.action_answer(self._input.value)


class Choice(Dialog[str]):
    """One of `options`, which maps each answer to its label."""

    def __init__(self, title: str, options: Mapping[str, str], current: str | None = None) -> None:
        super().__init__()
        self._heading, self._labels, self._answers = title, options, list(options)
        self._list = Options(*(Content(safe(label)) for label in options.values()))
        self._list.highlighted = (
            self._answers.index(current) if current is not None and current in options else 0
        )

    def compose(self) -> ComposeResult:
        with self.box(self._heading, "enter choose  esc cancel", self._labels.values()):
            yield self._list

    def clicked(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        self.action_answer(self._answers[self._list.highlighted or 0])


class Checklist(Dialog[list[str]]):
    """Any number of `options`, in their order. Textual's SelectionList shows a selection by colour alone."""

    BINDINGS = [Binding("space", "select")]

    def __init__(self, title: str, options: Mapping[str, str], selected: Collection[str] = ()) -> None:
        super().__init__()
        self._heading, self._labels, self._selected = title, options, set(selected)
        self._list = Options(*map(self._row, options))

    def _row(self, answer: str) -> Content:
        return Content(f"[{'x' if answer in self._selected else ' '}] {safe(self._labels[answer])}")

    def compose(self) -> ComposeResult:
        with self.box(self._heading, "space select  enter done  esc cancel", self._labels.values()):
            yield self._list

    def clicked(self) -> None:
        self.action_select()

    def action_select(self) -> None:
        index = self._list.highlighted or 0
        answer = list(self._labels)[index]
        self._selected ^= {answer}
        self._list.replace_option_prompt_at_index(index, self._row(answer))

    def action_submit(self) -> None:
        self.action_answer([answer for answer in self._labels if answer in self._selected])


class Confirm(Dialog[bool]):
    """Only `y` agrees: Enter is too easily pressed twice."""

    BINDINGS = [Binding("y", "answer(True)", priority=True), Binding("n,q", "answer(False)", priority=True)]

    def __init__(self, title: str, lines: Sequence[Line], styles: Styles, yes: str = "yes") -> None:
        super().__init__()
        self._heading, self._yes = title, yes
        self._text = Text("\n").join(
            Text.assemble(*((span.text, styles.style(span.role)) for span in spans(line))) for line in lines
        )

    def compose(self) -> ComposeResult:
        with self.box(self._heading, f"y {self._yes}  esc cancel"), VerticalScroll():
            yield Static(self._text)
