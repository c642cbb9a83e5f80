"""Questions to the user. A command awaits one with `console.ask(...)`; Escape always answers None."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Label, OptionList, Static

from mysqltop.tui.drawing.lines import Line, safe, spans
from mysqltop.tui.themes import Styles

T = TypeVar("T")

# As priority bindings, like Enter, so that keys which arrive in one burst keep their order.
_LIST_KEYS = [
    Binding(key, f"focused.{action}", priority=True)
    for key, action in (("up", "cursor_up"), ("down", "cursor_down"), ("home", "first"), ("end", "last"))
]


class Dialog(ModalScreen[T | None]):
    BINDINGS = [Binding("escape", "answer(None)", priority=True)]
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
    """

    def box(self, title: str, keys: str, labels: Iterable[str] | None = None) -> Vertical:
        box = Vertical(classes="box")
        box.border_title, box.border_subtitle = Content(safe(title)), Content(keys)
        if labels is not None:
            box.styles.width = max(map(len, (title, keys, *labels))) + 10
        return box

    def action_answer(self, answer: T | None) -> None:
        if self.is_active:
            self.dismiss(answer)


class Prompt(Dialog[str]):
    """One line of text, typed over the bottom line."""

    BINDINGS = [Binding("enter", "submit", priority=True)]
    DEFAULT_CSS = """
    Prompt { background: transparent; }
    Prompt > Horizontal { dock: bottom; height: 1; background: $panel; }
    Prompt Label { padding: 0 1; text-style: bold; }
    Prompt Input, Prompt Input:focus { width: 1fr; background: $panel; background-tint: transparent; }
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
        self._input = Input(value, example, password=secret, compact=True)
        self._input.cursor_blink = False

    def compose(self) -> ComposeResult:
        yield Horizontal(Label(Content(safe(self._label))), self._input)

    def on_mount(self) -> None:
        self.set_focus(self._input)

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._on_change and self.is_active:
            self._on_change(event.value)

    async def action_submit(self) -> None:
        # Keys that came in one burst with this Enter are still in the input's queue.
        caught_up = asyncio.Event()
        if self._input.call_later(caught_up.set):
            await caught_up.wait()
        self.action_answer(self._input.value)


class Choice(Dialog[str]):
    """One of `options`, which maps each answer to its label."""

    BINDINGS = [Binding("enter", "submit", priority=True), *_LIST_KEYS]

    def __init__(self, title: str, options: Mapping[str, str], current: str | None = None) -> None:
        super().__init__()
        self._heading, self._labels, self._answers = title, options, list(options)
        self._list = OptionList(*(Content(safe(label)) for label in options.values()))
        self._list.highlighted = (
            self._answers.index(current) if current is not None and current in options else 0
        )

    def compose(self) -> ComposeResult:
        with self.box(self._heading, "enter choose  esc cancel", self._labels.values()):
            yield self._list

    def on_mount(self) -> None:
        self.set_focus(self._list)

    def on_option_list_option_selected(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        self.action_answer(self._answers[self._list.highlighted or 0])


class Checklist(Dialog[list[str]]):
    """Any number of `options`, in their order. Textual's SelectionList shows a tick by colour alone."""

    BINDINGS = [
        Binding("enter", "submit", priority=True),
        Binding("space", "tick", priority=True),
        *_LIST_KEYS,
    ]

    def __init__(self, title: str, options: Mapping[str, str], ticked: Collection[str] = ()) -> None:
        super().__init__()
        self._heading, self._labels, self._ticked = title, options, set(ticked)
        self._list = OptionList(*map(self._row, options))

    def _row(self, answer: str) -> Content:
        return Content(f"[{'x' if answer in self._ticked else ' '}] {safe(self._labels[answer])}")

    def compose(self) -> ComposeResult:
        with self.box(self._heading, "space select  enter done  esc cancel", self._labels.values()):
            yield self._list

    def on_mount(self) -> None:
        self.set_focus(self._list)

    def on_option_list_option_selected(self) -> None:
        self.action_tick()

    def action_tick(self) -> None:
        index = self._list.highlighted or 0
        answer = list(self._labels)[index]
        self._ticked ^= {answer}
        self._list.replace_option_prompt_at_index(index, self._row(answer))

    def action_submit(self) -> None:
        self.action_answer([answer for answer in self._labels if answer in self._ticked])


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
