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


class FindingRef(Struct, frozen=True):
    """Names a finding on some server."""

    server: str
    """The server's name, as in `context.peers`."""
    id: str
    """The id of the finding's advisor."""
    key: str | None = None
    """The finding's key. None stands for any."""
    sessions: tuple[int, ...] = ()
    """Session ids. If any, they must include half of the finding's culprits, or failing those its victims."""

    def matches(self, finding: "Finding") -> bool:
        """Whether this names the finding."""
        if (self.server, self.id) != (finding.server, finding.id) or self.key not in (None, finding.key):
            return False
        named = set(finding.sessions or finding.victims)
        return not self.sessions or 2 * len(named.intersection(self.sessions)) >= max(len(named), 1)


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
    """Ids of this server's findings that are its consequences, beside those that its advisor declares."""
    explained_by: tuple[str, ...] = ()
    """The same from the other side: ids of findings that this one is a consequence of."""
    unrelated: tuple[str, ...] = ()
    """Ids in its advisor's `explains` or `explained_by` that do not apply this time."""
    remote_causes: tuple[FindingRef, ...] = ()
    """Findings on other servers that explain this one, if they are raised."""
    remote_effects: tuple[FindingRef, ...] = ()
    """Findings on other servers that this one explains."""
    # Filled in by the engine. A finding may name a `panel` other than its advisor's.
    id: str = ""
    kind: Kind = "incident"
    panel: str | None = None
    server: str = ""
    """The name of the server on which it was found."""
    consequences: tuple["Finding", ...] = ()
    """Of a root cause: all that it explains, directly or not, in depth-first order."""
    folded: tuple[str, ...] = ()
    """Ids of the consequences, worst first. The last lines of `evidence` name one consequence each."""
    caused_by: FindingRef | None = None
    """Of a consequence: its direct cause, which is the root cause or another of its consequences."""
    root_cause: "Finding | None" = None
    """The finding on another server that has this one among its consequences."""
    magnitude: float = 0.0
    """How bad it is now, in any unit, such as seconds of lag. An episode is told from where this peaks."""
    cause_known: bool = True
    """False if it shows only a symptom. An episode is then told from a moment that names a cause."""

    @property
    def ref(self) -> FindingRef:
        """What names this finding and no other."""
        return FindingRef(self.server, self.id, self.key)

    @property
    def chain(self) -> tuple["Finding", ...]:
        """This finding, then its consequences."""
        return (self, *self.consequences)

    @property
    def worst_severity(self) -> Severity:
        """The worst in its chain. Unlike `severity`, it counts consequences on other servers."""
        return max((each.severity for each in self.chain), key=SEVERITY_RANK.__getitem__)

    @property
    def badness(self) -> tuple[bool, int, float, int]:
        """Orders the moments of one episode: the highest is the one to tell it by."""
        return self.cause_known, SEVERITY_RANK[self.worst_severity], self.magnitude, len(self.victims)

    def outline(self) -> list[tuple[int, "Finding"]]:
        """Each consequence with its depth in the chain, which is 1 for a direct one."""
        depths: dict[FindingRef | None, int] = {}
        for each in self.consequences:
            depths[each.ref] = depths.get(each.caused_by, 0) + 1
        return [(depths[each.ref], each) for each in self.consequences]

    @property
    def own_evidence(self) -> tuple[str, ...]:
        """The evidence without the lines that name consequences."""
        return self.evidence[: len(self.evidence) - len(self.consequences)]
