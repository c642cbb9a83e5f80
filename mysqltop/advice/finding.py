"""What an advisor has to say."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

Severity = Literal["info", "warning", "critical"]
Kind = Literal["incident", "config"]

SEVERITY_RANK: dict[Severity, int] = {"info": 0, "warning": 1, "critical": 2}


class Fix(Struct, frozen=True):
    text: str
    """One that begins with "Then" is the next step of the fix before it. Any other is an alternative."""
    sql: str | None = None
    """One statement that runs as it stands on `server`."""
    risk: str | None = None
    undo: str | None = None
    server: str | None = None
    """The finding's own server, unless the advisor names another."""
    restart: bool = False
    manual: bool = False
    """Shown, but never run by a key: it can lose data, hide divergence, or rests on a guess."""

    @property
    def follows(self) -> bool:
        return self.text.startswith("Then ")

    def on(self, server: str) -> "Fix":
        """The same fix, for that server."""
        return replace(self, server=server)


class Finding(Struct, frozen=True, kw_only=True):
    severity: Severity
    title: str
    """What is happening and who causes it. The first screen has room for about 130 characters."""
    key: str = ""
    """Tells apart two findings of one advisor, and stays the same while the trouble lasts."""
    evidence: tuple[str, ...] = ()
    sessions: tuple[int, ...] = ()
    """The culprits alone."""
    victims: tuple[int, ...] = ()
    statement: str | None = None
    """What the culprit runs, or last ran."""
    fix: tuple[Fix, ...] = ()
    """Safest first."""
    since: float | None = None
    """Unix time, if the evidence tells. Otherwise it becomes the time when it was first seen."""
    explains: tuple[str, ...] = ()
    """Ids of findings that are this one's consequences, and are folded into its evidence."""
    explained_by: tuple[str, ...] = ()
    """The same from the other side: ids of findings that this one is folded into."""
    # Filled in by the engine. A finding may name a `panel` other than its advisor's.
    id: str = ""
    kind: Kind = "incident"
    panel: str | None = None
    folded: tuple[str, ...] = ()
    """Ids of the consequences that were found, and folded into `evidence`."""
