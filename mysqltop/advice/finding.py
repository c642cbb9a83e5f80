"""What an advisor has to say."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

Severity = Literal["info", "warning", "critical"]
Kind = Literal["incident", "config"]

SEVERITY_RANK: dict[Severity, int] = {"info": 0, "warning": 1, "critical": 2}


class Fix(Struct, frozen=True):
    """One thing that the user can do about a finding."""

    text: str
    """What to do. One that begins with "Then" is the next step of the fix before it, not an alternative."""
    sql: str | None = None
    """One statement that runs as it stands on `server`."""
    risk: str | None = None
    """What it can cost or break."""
    undo: str | None = None
    """One statement that takes it back."""
    server: str | None = None
    """The finding's own server, unless the advisor names another."""
    restart: bool = False
    """Whether it needs a restart of the server."""
    manual: bool = False
    """Shown, but never run by a key: it can lose data, hide divergence, or rests on a guess."""

    @property
    def follows(self) -> bool:
        return self.text.startswith("Then ")

    def on(self, server: str) -> "Fix":
        """The same fix, for that server."""
        return replace(self, server=server)


class Finding(Struct, frozen=True, kw_only=True):
    """One problem on one server."""

    severity: Severity
    """"info", "warning" or "critical"."""
    title: str
    """What is happening and who causes it. The first screen has room for about 130 characters."""
    key: str = ""
    """Tells apart two findings of one advisor, and stays the same while the trouble lasts."""
    evidence: tuple[str, ...] = ()
    """Lines that prove it, the most telling first."""
    sessions: tuple[int, ...] = ()
    """Ids of the sessions that cause it."""
    victims: tuple[int, ...] = ()
    """Ids of the sessions that suffer from it."""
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
