"""Every panel. Each is a module here with `draw(view) -> Page`, and a `GLOSSARY` that `?` shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module

from mysqltop.tui.page import Page, View


@dataclass(frozen=True)
class Panel:
    name: str
    """Of its module, and of the command that opens it. Advisors point to it by this name."""
    title: str
    key: str | None
    about: str
    modes: tuple[str, ...] = ()
    """Its ways of showing things, which one key goes through."""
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


_GROUPINGS = ("active", "all", "user", "host", "database", "state", "shape")

_PANELS = (
    Panel("overview", "Overview", "0", "What is wrong, the vital signs and the sessions"),
    Panel("sessions", "Sessions", "1", "The processlist, with transactions", _GROUPINGS),
    Panel("locks", "Lock waits", "2", "Who waits for whom", ("waits", "deadlock", "foreign key")),
    Panel("semaphores", "Latches", "3", "Long semaphore waits inside InnoDB"),
    Panel("purge", "Purge", "4", "History list length, and who holds purge back"),
    Panel("redo", "Redo log", "5", "Checkpoint age against the size of the redo log"),
    Panel("flushing", "Page cleaner", "6", "Dirty and free pages, and the flushing checklist"),
    Panel("replication", "Replication", "7", "Channels, workers, true lag and GTID sets"),
    Panel("memory", "Memory", "8", "By event, code area and session", ("event", "area", "session")),
    Panel("host", "Host", "9", "Swap, CPU, pressure and the data directory's disk"),
    Panel("statements", "Statements", "d", "Digests by what they cost now"),
    Panel("waits", "Where time goes", "a", "Sessions by what they wait for", ("sessions", "events")),
    Panel("io", "IO", "i", "Reads and writes by table and by file", ("table", "file")),
    Panel("ddl", "DDL", "o", "Progress of ALTER TABLE, with the time left"),
    Panel("errors", "Error log", "L", "Its last entries", ("all", "warnings", "errors")),
    Panel("users", "Users", "u", "Connections and work by user and host", ("user", "host", "account")),
    Panel(
        "variables",
        "Variables",
        "v",
        "Settings, status counters and InnoDB metrics",
        ("settings", "changed", "status", "metrics"),
    ),
    Panel("tables", "Tables", "b", "Sizes, unused and redundant indexes", ("sizes", "indexes", "checks")),
    Panel("engines", "Engines", "P", "The thread pool and MyRocks"),
    Panel("findings", "Findings", "f", "Incidents, checks and what has ended", ("now", "ended", "problems")),
    Panel("events", "Timeline", "M", "Findings, restarts, changed variables and actions"),
    Panel("cluster", "Cluster", "G", "Group Replication or Galera members and flow control"),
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
    Panel("digest", "Statement", None, "One shape of statement in full", listed=False),
    Panel("counter", "Chart", None, "One counter over time", ("auto", "rate", "value"), listed=False),
    Panel("group", "Sessions", None, "The sessions of one group", listed=False),
    Panel("finding", "Finding", None, "One finding with its evidence and fixes", listed=False),
    Panel("comparison", "Two moments", None, "What changed between two moments", listed=False),
    Panel("help", "Help", None, "The keys, and what the figures mean", listed=False),
)
PANELS = {panel.name: panel for panel in _PANELS}
