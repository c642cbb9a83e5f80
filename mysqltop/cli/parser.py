"""An argument parser with the mysql client's habits, whose errors are one line and hold no password."""

import argparse
import contextlib
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from mysqltop import __version__
from mysqltop.connect.address import hide_password
from mysqltop.errors import UsageError, suggestion
from mysqltop.text import abridged


class Secret(str):
    """Text that may hold a password, and so stays out of a dump of local variables."""

    def __repr__(self) -> str:
        return "'***'"


def warn(message: str) -> None:
    with contextlib.suppress(OSError):
        if sys.stderr:
            print(f"mysqltop: {abridged(message)}", file=sys.stderr)


def hide_passwords(text: str, words: Sequence[str]) -> str:
    """The text, with every word of the command line that holds a password masked."""
    for word in sorted(words, key=len, reverse=True):
        for part in (word, word.partition("=")[2]):
            if (hidden := hide_password(part)) != part:
                # As a path, a URL loses one of its slashes.
                for form in (part, repr(str(part))[1:-1], re.sub("/+", "/", part).rstrip("/")):
                    text = text.replace(form, hidden)
    return text


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(add_help=False, allow_abbrev=False, formatter_class=formatter, **settings)
        self.add_argument("-?", "-I", "--help", action="help", help="show this help")
        self.add_argument(
            "-V", "--version", action="version", version=f"mysqltop {__version__}", help="show the version"
        )

    def error(self, message: str) -> NoReturn:
        if message.startswith("argument -h/--host: expected"):
            message = "-h needs a host"
        raise UsageError(f"{message.removeprefix('argument ')} (see {self.prog} --help)")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        """Refuse a value that is no choice. argparse would show its repr, which for a `Secret` is stars."""
        if action.choices is not None and value not in action.choices:
            choices = [*map(str, action.choices)]
            advice = suggestion(str(value).lower(), choices) or f"; choose from {', '.join(choices)}"
            raise argparse.ArgumentError(action, f"invalid choice {hide_password(str(value))}{advice}")

    def is_switch(self, word: str) -> bool:
        """Whether this option is known to leave the next word alone."""
        action = self._option_string_actions.get(self._respell(word))
        return action is not None and action.nargs == 0

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        end = words.index("--") if "--" in words else len(words)
        args, extra = self.parse_known_intermixed_args([*map(self._respell, words[:end]), *words[end:]])
        if unknown := next((word for word in extra if word.startswith("-") and len(word) > 1), None):
            self._refuse_option(unknown)
        if extra:
            self.error(f"unexpected argument {hide_password(extra[0])}")
        return args

    def _respell(self, word: str) -> str:
        if given := re.fullmatch(r"(?s)-p(.+)|--password=(.*)", word):
            return f"--password-is={given[1] or given[2]}"
        if not word.startswith("--"):
            return word
        name, equals, value = word.partition("=")
        return name.replace("_", "-") + equals + value

    def _refuse_option(self, word: str) -> NoReturn:
        # Its value may be a password behind a mistyped name.
        name = word.partition("=")[0] if word.startswith("--") else word[:2]
        name = "--password" if name.startswith("--password") and not self.is_switch("-p") else name
        shown = (
            flag for flag, action in self._option_string_actions.items() if action.help != argparse.SUPPRESS
        )
        self.error(f"unknown option {name}{suggestion(name, shown) if len(name) > 2 else ''}")
