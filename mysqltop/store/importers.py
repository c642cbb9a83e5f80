"""The kinds of text that can be opened like a recording. A new kind is a row of a table here."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from mysqltop.parsing.slow_log import is_slow_log
from mysqltop.readings import Tick
from mysqltop.store import error_log, pasted_output, pt_stalk, pt_summary, slow_log
from mysqltop.store.text_file import Import, TextFile


class Importer(NamedTuple):
    name: str
    """For messages: "an error log"."""
    recognises: Callable[[str], bool]
    """Whether a file that begins with this text is of its kind."""
    read: Callable[[Sequence[TextFile], Import], Iterable[Tick]]
    """The ticks of all the files of its kind, which come in the user's order. Oldest first."""
    is_log: bool = False


IMPORTERS = (
    Importer("a slow log", is_slow_log, slow_log.read, is_log=True),
    Importer("an error log", error_log.recognises, error_log.read, is_log=True),
    Importer("the output of SHOW statements", pasted_output.recognises, pasted_output.read),
)
"""The first that recognises a file reads it."""

DIRECTORY_IMPORTERS: tuple[Callable[[Path, Import], Sequence[Tick]], ...] = (
    pt_summary.read,
    pt_stalk.read,
)
"""The first that gives ticks for a directory reads it."""
