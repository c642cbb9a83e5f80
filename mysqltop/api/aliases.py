"""The former names of renamed members of the API, which keep working.

To rename a released member, add a line to one of the two tables. Nothing else may use a former name.
"""

from collections.abc import Callable, Mapping
from functools import wraps
from importlib import import_module
from typing import Any

from mysqltop.api.innodb import ChecklistLine, PurgeTrend
from mysqltop.model.section import RenamableStruct, Section
from mysqltop.model.snapshot import Snapshot
from mysqltop.sources.source import Source

NAMES: Mapping[str, Mapping[str, str]] = {
    "mysqltop.api": {"Gap": "Unavailable"},
    "mysqltop.api.checks": {
        "MOST_DEFINITIONS": "MAX_DEFINITIONS",
        "change": "set_variables_fix",
        "is_partial": "has_unread_tables",
        "shown": "variable_evidence",
    },
    "mysqltop.api.host": {"Arc": "ZfsArc", "Limits": "CgroupLimits"},
    "mysqltop.api.memory": {"Use": "MemoryUsage"},
    "mysqltop.api.replication": {
        "Absence": "AbsentMember",
        "fellows": "watched_members",
        "silence": "seconds_since_received",
        "unreceived_for": "receive_lag",
    },
}
"""By module, each former name and its present one."""

MEMBERS: Mapping[type, Mapping[str, str]] = {
    ChecklistLine: {"gap": "missing"},
    PurgeTrend: {"gaps": "unavailable"},
    Section: {"gaps": "unavailable"},
    Snapshot: {"shed": "drop_cached_sections"},
    Source: {"at_least_apart": "min_interval", "sooner": "trigger"},
}
"""By class, each former attribute and keyword. A Struct needs `metaclass=RenamableStruct` for the keyword."""

_FORMER = frozenset().union(*MEMBERS.values())


def install() -> None:
    """Add the former names to their modules and classes."""
    for path, renamed in NAMES.items():
        namespace = vars(import_module(path))
        namespace.update({old: namespace[new] for old, new in renamed.items()})
        namespace["__all__"] += renamed
    for cls, renamed in MEMBERS.items():
        for old, new in renamed.items():
            setattr(cls, old, _forward_to(new))
        if "__init__" in vars(cls):
            cls.__init__ = _accepting(renamed, vars(cls)["__init__"])  # type: ignore[misc]
    RenamableStruct.__call__ = _construct  # type: ignore[assignment]


def _forward_to(name: str) -> property:
    return property(lambda self: getattr(self, name))


def _translated(keywords: dict[str, Any], renamed: Mapping[str, str]) -> dict[str, Any]:
    # The former name wins, since `dataclasses.replace` passes the unchanged value under the present one.
    former = {new: keywords.pop(old) for old, new in renamed.items() if old in keywords}
    return keywords | former


def _accepting(renamed: Mapping[str, str], init: Callable[..., None]) -> Callable[..., None]:
    @wraps(init)
    def accept(self: object, /, *args: Any, **keywords: Any) -> None:
        init(self, *args, **_translated(keywords, renamed))

    return accept


def _construct(cls: RenamableStruct, /, *args: Any, **keywords: Any) -> Any:
    if not _FORMER.isdisjoint(keywords):
        renamed = {old: new for base in cls.__mro__ for old, new in MEMBERS.get(base, {}).items()}
        keywords = _translated(keywords, renamed)
    return super(RenamableStruct, cls).__call__(*args, **keywords)
