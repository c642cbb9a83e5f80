"""The plugins that installed packages announce."""

import os
import sys
from collections.abc import Iterator
from importlib.metadata import EntryPoint, distributions

from mysqltop.advice.problem import Problem

GROUP = "mysqltop.advisors"


def installed_plugins() -> Iterator[EntryPoint | Problem]:
    seen: set[str] = set()
    for package in distributions(path=list(filter(_is_trusted, sys.path))):
        try:
            entries = package.entry_points.select(group=GROUP)
        except (ValueError, TypeError, OSError):
            yield Problem(f"package {package.name}", None, "its entry points cannot be read")
            continue
        yield from (entry for entry in entries if entry.value not in seen)
        seen.update(entry.value for entry in entries)


def _is_trusted(directory: str) -> bool:
    # `python -m` and `python -c` put the current directory on the path, and anybody may have written there.
    installed = directory.endswith(("site-packages", "dist-packages"))
    return directory.startswith("/") and (installed or os.path.realpath(directory) != os.path.realpath("."))
