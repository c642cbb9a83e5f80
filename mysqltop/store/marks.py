"""Keeping an episode's beginning when the ticks around it are left behind."""

from collections.abc import Iterable

from mysqltop.timeline import Mark


def unfinished(marks: Iterable[Mark]) -> list[Mark]:
    """The marks of the episodes that have not ended. Findings take their `since` from these."""
    episodes: dict[tuple[str, str, str], list[Mark]] = {}
    for mark in marks:
        name = (mark.server, mark.id, mark.key)
        if mark.kind == "began":
            episodes[name] = [mark]
        elif mark.kind == "worsened" and name in episodes:
            episodes[name].append(mark)
        elif mark.kind == "ended":
            episodes.pop(name, None)
    return [mark for episode in episodes.values() for mark in episode]
