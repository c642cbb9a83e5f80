"""Failures that the user sees as one line, each with its exit status."""

from collections.abc import Iterable


class MysqltopError(Exception):
    exit_status = 2


class UsageError(MysqltopError):
    """Wrong usage or configuration."""


class UnreadableError(MysqltopError):
    """A server or a file could not be read."""

    exit_status = 3


class ServerError(UnreadableError):
    """A server refused a login or a statement, or the link to it failed."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name; empty when nothing comes close."""
    from difflib import get_close_matches

    close = get_close_matches(word[:200], list(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""
