"""Every panel. Each is a module here with `draw(view) -> Page`, and a `GLOSSARY` that `?` shows.

A topic's panel is declared with the topic, in model/. Only the others are listed here.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from mysqltop.model import topic
from mysqltop.model.breakdown.slices import SLICES
from mysqltop.model.topics import builtin_topics
from mysqltop.tui.page import Page, View


@dataclass(frozen=True)
class Panel(topic.Panel):
    listed: bool = True
    """False for one that is opened on a subject, such as a session."""
    whole_fleet: bool = False
    all_windows: bool = False
    """It looks into every server's window, and so has to wait for those of a fleet's past."""
    opens_at: str = ""
    """Set for the workload view, which has several keys: the tab that this one opens."""

    @property
    def first_mode(self) -> str:
        return self.opens_at or (self.modes[0] if self.modes else "")

    @property
    def has_period(self) -> bool:
        return bool(self.opens_at) or self.name == "digest"

    @property
    def _module(self) -> ModuleType:
        return import_module(f"{__name__}.{'workload' if self.opens_at else self.name}")

    @property
    def glossary(self) -> Mapping[str, str]:
        glossary: Mapping[str, str] = getattr(self._module, "GLOSSARY", {})
        return glossary

    def draw(self, view: View) -> Page:
        page: Page = self._module.draw(view)
        return page


def _workload(name: str, key: str, tab: str, about: str) -> Panel:
    return Panel(name, "Workload", key, about, (*SLICES, "events"), opens_at=tab)


_PANELS = (
    Panel("overview", "Overview", "0", "What is wrong, the key metrics, the workload and the sessions"),
    *(Panel(**vars(each.panel)) for each in builtin_topics() if each.panel),
    _workload("statements", "d", "statement", "Statements, by the time that they take"),
    _workload("waits", "a", "wait", "Active sessions by state, and wait events"),
    _workload("users", "u", "user", "Users and hosts, with their connections"),
    Panel("workload", "Workload", None, "One part of it", SLICES, listed=False, opens_at="statement"),
    Panel("findings", "Findings", "f", "Incidents, checks and what has ended", ("now", "ended", "problems")),
    Panel("events", "Timeline", "M", "Findings, restarts, changed variables and actions"),
    Panel("fleet", "Fleet", "F", "Every server, as the replication tree", whole_fleet=True),
    Panel(
        "differences",
        "Variables compared",
        "V",
        "Variables that differ between the servers",
        ("important", "all"),
        whole_fleet=True,
        all_windows=True,
    ),
    Panel("session", "Session", None, "One session in full", listed=False),
    Panel(
        "depth",
        "In depth",
        None,
        "A session or a statement, as read on request",
        ("plan", "tables", "transaction", "locks", "client"),
        listed=False,
    ),
    Panel("digest", "Statement", None, "One statement over time", listed=False),
    Panel("counter", "Chart", None, "One counter over time", ("auto", "rate", "value"), listed=False),
    Panel("group", "Sessions", None, "The sessions of one group", listed=False),
    Panel("finding", "Finding", None, "One finding with its evidence and fixes", listed=False),
    Panel("comparison", "Comparison", None, "What changed between two moments", listed=False),
    Panel("help", "Help", None, "The keys, and what the metrics mean", listed=False),
)
PANELS = {panel.name: panel for panel in _PANELS}
