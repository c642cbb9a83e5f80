"""Build HTML in which text cannot become markup: all is escaped, except what was built here."""

from collections.abc import Iterable
from html import escape

from mysqltop.text import printable


class Html(str):
    __slots__ = ()


Content = str | None | Iterable["Content"]


def join(*content: Content) -> Html:
    return Html("".join(map(_markup, content)))


def tag(name: str, /, *content: Content, **attributes: object) -> Html:
    """Build an HTML element. `class_` gives class, and `aria_label` aria-label."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(printable(str(value)))}"'
        for key, value in attributes.items()
    )
    return Html(f"<{name}{pairs}>{join(*content)}</{name}>")


def _markup(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Html) else escape(printable(content))
    return join(*content) if content else ""
