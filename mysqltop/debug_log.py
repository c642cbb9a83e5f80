"""The file that `--debug-log` writes. Any module adds to it through `logging.getLogger(__name__)`."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from mysqltop import __version__
from mysqltop.errors import UsageError
from mysqltop.text import one_line, printable

_LOGGERS = ("mysqltop", "asyncio")
_passwords: set[str] = set()

# Without a handler, logging would write warnings across the console's screen.
logging.getLogger("mysqltop").addHandler(logging.NullHandler())


def keep_secret(password: str) -> None:
    """Have this password masked in logged tracebacks."""
    if password and logging.getLogger("mysqltop").isEnabledFor(logging.DEBUG):
        _passwords.update((password, repr(str(password))[1:-1]))


class _Handler(logging.StreamHandler):  # type: ignore[type-arg]
    def handleError(self, record: logging.LogRecord) -> None:
        """Drop a line that cannot be written: a full disk must not disturb the screen."""


class _Formatter(logging.Formatter):
    """Writes one printable line for each record, then its traceback, all without passwords."""

    def __init__(self, hide: Callable[[str], str]) -> None:
        super().__init__()
        self._hide = hide

    def format(self, record: logging.LogRecord) -> str:
        from mysqltop.parsing.sql_text import remove_passwords

        message = one_line(remove_passwords(self._hide(record.getMessage())))
        line = f"{self.formatTime(record)} {record.name.removeprefix('mysqltop.')}: {message}"
        if not record.exc_info:
            return line
        traceback = self._hide(self.formatException(record.exc_info))
        for password in sorted(_passwords, key=len, reverse=True):
            traceback = traceback.replace(password, "***")
        return "\n    ".join([line, *printable(remove_passwords(traceback)).split("\n")])


@contextmanager
def writing_to(path: str, hide: Callable[[str], str] = str) -> Iterator[None]:
    """Append the log to a file that only its owner can read. `hide` masks the command line's passwords."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    except OSError as error:
        raise UsageError(f"--debug-log {path}: {error.strerror}") from None
    handler = _Handler(os.fdopen(descriptor, "a", encoding="utf-8"))
    handler.setFormatter(_Formatter(hide))
    ours = logging.getLogger("mysqltop")
    ours.setLevel(logging.DEBUG)
    for name in _LOGGERS:
        logging.getLogger(name).addHandler(handler)
    ours.debug("mysqltop %s on Python %s", __version__, sys.version)
    try:
        yield
    except Exception:
        ours.debug("the command failed", exc_info=True)
        raise
    finally:
        ours.setLevel(logging.NOTSET)
        for name in _LOGGERS:
            logging.getLogger(name).removeHandler(handler)
        _passwords.clear()
        with suppress(OSError):
            handler.stream.close()
