"""Themes: a few named colours in a YAML file, and the styles that they give to each role."""

import re
from collections.abc import Mapping
from functools import cache, reduce
from importlib import import_module
from operator import add
from pathlib import Path

from msgspec import Struct
from rich.style import Style

from mysqltop.config.paths import config_dir
from mysqltop.config.yaml_reader import load_yaml
from mysqltop.errors import UsageError

COLOURS = (
    *("background", "text", "dim", "bar", "cursor", "chart", "literal"),
    *("past", "ok", "info", "warning", "critical"),
    *("series1", "series2", "series3", "series4"),
)
_BASIC = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
TERMINAL_COLOURS = ("default", *_BASIC, *(f"bright_{name}" for name in _BASIC))


class Theme(Struct, frozen=True):
    name: str
    about: str
    dark: bool
    colours: Mapping[str, str]


def _yaml_files(directory: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted([*directory.glob("*.yaml"), *directory.glob("*.yml")])}


def builtin_themes() -> dict[str, Path]:
    return _yaml_files(Path(import_module("mysqltop.themes").__path__[0]))


def user_themes() -> dict[str, Path]:
    return _yaml_files(config_dir() / "themes")


def load_theme(name: str) -> Theme:
    known = builtin_themes() | user_themes()
    if name not in known:
        raise UsageError(f"there is no theme '{name}'; choose from {', '.join(known)}")
    return read_theme(known[name])


def read_theme(path: Path) -> Theme:
    """What the file leaves out comes from the built-in theme that it `extends`: dark, unless it says."""
    document = load_yaml(path)
    data = document.data
    if not isinstance(data, dict):
        raise document.error('a theme is a list of colours, as in critical: "#ff5555"')
    bases = builtin_themes()
    parent = str(data.get("extends", "dark")).strip().lower()
    if parent not in bases:
        raise document.error(f"extends must be one of {', '.join(bases)}", "extends")
    base = None if path in bases.values() else read_theme(bases[parent])
    colours = dict(base.colours) if base else {}
    for key, value in data.items():
        if key in COLOURS:
            colour = re.sub("[ -]", "_", str(value).strip().lower())
            if not (colour in TERMINAL_COLOURS or re.fullmatch("#[0-9a-f]{6}", colour)):
                hint = "; without quotes, # starts a comment" if value is None else ""
                raise document.error(f'{key} must be a colour such as "#ff5555" or bright_red{hint}', key)
            colours[key] = colour
        elif key not in ("about", "dark", "extends"):
            raise document.error(f"unknown setting {key!r}; the colours are {', '.join(COLOURS)}", key)
    dark = data.get("dark", base.dark if base else True)
    if not isinstance(dark, bool):
        raise document.error("dark must be true or false", "dark")
    return Theme(path.stem, str(data.get("about") or ""), dark, colours)


class Styles:
    """The style of each role. A role is some of these words, and later ones win."""

    def __init__(self, theme: Theme, *, colour: bool = True) -> None:
        named = {key: value for key, value in theme.colours.items() if colour and value != "default"}
        self._base = Style(color=named.get("text"), bgcolor=named.get("background"))
        self._words = {key: Style(color=named.get(key)) for key in COLOURS}
        self._words |= {
            "series0": Style(color=named.get("chart")),
            "strong": Style(bold=True),
            "underline": Style(underline=True),
            "reverse": Style(reverse=True, bold=True),
            # Where there is no colour to be had, an attribute does its work.
            "dim": Style(color=named["dim"]) if "dim" in named else Style(dim=True),
            "bar": Style(bgcolor=named.get("bar")),
            "cursor": Style(bgcolor=named["cursor"]) if "cursor" in named else Style(reverse=True),
        }
        if "critical" not in named:
            self._words["critical"] = Style(bold=True)
        self._solid = str.maketrans("▓▒▚░", "████") if colour else {}
        self.style = cache(self._style)
        self.fills = cache(self._fills)

    def text(self, text: str, role: str) -> str:
        """Draw a stacked chart's series in solid blocks, where colour tells them apart."""
        return text.translate(self._solid) if role.startswith("series") else text

    def _style(self, role: str) -> Style:
        return reduce(add, map(self._words.__getitem__, role.split()), self._base)

    def _fills(self, role: str) -> bool:
        """Whether a blank in this role can be seen."""
        style = self.style(role)
        return bool(style.reverse or style.underline or style.bgcolor != self._base.bgcolor)
