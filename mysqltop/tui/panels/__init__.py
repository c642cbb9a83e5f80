"""Every panel. Each is a module here with `draw(view) -> Page`, and a `GLOSSARY` that `?` shows.

A topic's panel is declared with the topic, in model/. Only the others are listed here.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module

from mysqltop.model import topic
from mysqltop.model.topics import builtin_topics
from mysqltop.tui.page import Page, View


@dataclass(frozen=True)
class Panel(topic.Panel):
    listed: bool = True
    """False for one that is opened on a subject, such as a session."""
    whole_fleet: bool = False

    @property
    def first_mode(self) -> str:
        return self.modes[0] if self.modes else ""

    @property
    def glossary(self) -> Mapping[str, str]:
        glossary: Mapping[str, str] = getattr(import_module(f"{__name__}.{self.name}"), "GLOSSARY", {})
        return glossary

    def draw(self, view: View) -> Page:
        page: Page = import_module(f"{__name__}.{self.name}").draw(view)
        return page


_PANELS = (
    Panel("overview", "Overview", "0", "What is wrong, the key metrics and the sessions"),
    *(Panel(**vars(each.panel)) for each in builtin_topics() if each.panel),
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
    Panel("digest", "Statement", None, "One statement digest in full", listed=False),
    Panel("counter", "Chart", None, "One counter over time", ("auto", "rate", "value"), listed=False),
    Panel("group", "Sessions", None, "The sessions of one group", listed=False),
    Panel("finding", "Finding", None, "One finding with its evidence and fixes", listed=False),
    Panel("comparison", "Comparison", None, "What changed between two moments", listed=False),
    Panel("help", "Help", None, "The keys, and what the metrics mean", listed=False),
)
PANELS = {panel.name: panel for panel in _PANELS}
