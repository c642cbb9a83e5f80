"""What went wrong with a plugin, and where."""

import logging
import traceback

from msgspec import Struct

from mysqltop.advice.rules.values import RuleError
from mysqltop.text import abridged, one_line

# A plugin that calls sys.exit() must not take the console with it. Ctrl-C still gets through.
PLUGIN_FAILURES = (Exception, SystemExit, GeneratorExit)


class Problem(Struct, frozen=True):
    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return abridged(f"{place}: {self.message}")


def problem_from(error: BaseException, file: str, line: int | None = None, subject: str = "") -> Problem:
    """The error at the last line of `file` that it passed through, or else at `line`."""
    logging.getLogger(__name__).debug("plugin %s failed", file, exc_info=error)
    if isinstance(error, RuleError):
        return Problem(file, error.line or line, f"{subject}: {error}")
    for frame, number in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename == file:
            line = number
    if isinstance(error, SyntaxError) and error.filename and error.filename != "<unknown>":
        file, line, detail = error.filename, error.lineno, error.msg
    else:
        detail = traceback.format_exception_only(error)[0].partition(": ")[2]
    message = f"{type(error).__name__}: {one_line(detail, 300)}".removesuffix(": ")
    return Problem(file, line, f"{subject}: {message}" if subject else message)
