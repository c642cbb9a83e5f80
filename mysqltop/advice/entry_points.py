"""The plugins that installed packages announce."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mysqltop.advice.problem import Problem

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "mysqltop.advisors"


def installed_plugins() -> "Iterator[EntryPoint | Problem]":
    """importlib.metadata is slow, so it is asked only about the packages that have some."""
    seen: set[str] = set()
    for listing in _listings():
        with suppress(OSError):
            if f"[{GROUP}]".encode() not in listing.read_bytes():
                continue
            from importlib.metadata import PathDistribution

            try:
                entries = PathDistribution(listing.parent).entry_points.select(group=GROUP)
            except (ValueError, TypeError):
                yield Problem(str(listing), None, "not a list of entry points")
                continue
            yield from (entry for entry in entries if entry.value not in seen)
            seen.update(entry.value for entry in entries)


def _listings() -> Iterator[Path]:
    # `python -m` and `python -c` put the current directory on the path, and anybody may have written there.
    for directory in map(Path, sys.path):
        with suppress(OSError):
            installed = directory.name in ("site-packages", "dist-packages")
            if directory.is_absolute() and (installed or not directory.samefile(os.curdir)):
                for name in sorted(entry.name for entry in directory.iterdir()):
                    if name.endswith((".dist-info", ".egg-info")):
                        yield directory / name / "entry_points.txt"
