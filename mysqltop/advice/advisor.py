"""How to declare an advisor."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from inspect import cleandoc

from mysqltop.advice.finding import Finding, Kind
from mysqltop.model.window import Window
from mysqltop.sources.source import Source


@dataclass(frozen=True, slots=True)
class Context:
    """What an advisor is given besides the window."""

    thresholds: Mapping[str, float]
    """The advisor's own, with the user's changes for this server."""
    peers: Mapping[str, Window]
    """Every watched server by name, this one included."""


Examine = Callable[[Window, Context], Iterable[Finding]]


@dataclass(frozen=True)
class Advisor:
    id: str
    examine: Examine
    about: str
    kind: Kind
    thresholds: Mapping[str, float]
    panel: str | None
    sources: tuple[Source, ...]
    when_unreachable: bool
    slow: bool = False
    file: str = ""
    line: int | None = None
    details: Callable[[], Mapping[str, str]] = dict
    """For the catalogue: a YAML check's condition, versions and severity, as they were written."""
    explains: Sequence[str] = ()
    """Ids of the advisors whose findings can be consequences of this one's."""
    explained_by: Sequence[str] = ()
    """Ids of the advisors whose findings can be the cause of this one's."""
    needs_seconds: float = 0
    """For how many seconds a server must have been watched before it can judge."""
    bare_names: Callable[[], Sequence[str]] = tuple
    """The variables and counters that a YAML check names without `variable()` or `status()`."""


def advisor(
    id: str,
    *,
    kind: Kind = "incident",
    thresholds: Mapping[str, float] | None = None,
    panel: str | None = None,
    sources: Sequence[Source] = (),
    when_unreachable: bool = False,
    slow: bool = False,
    explains: Sequence[str] = (),
    explained_by: Sequence[str] = (),
    needs_seconds: float = 0,
) -> Callable[[Examine], Advisor]:
    """Make a pure function an advisor. Its docstring is its entry in the catalogue.

    `panel` names the view that shows its evidence. It is skipped while the server is stalled or down,
    when the values are old, unless `when_unreachable` is set. A `slow` advisor costs a fraction as
    much: it sees no peers, and only one snapshot in ten seconds, plus the last that brought a change
    in the variables or in one of its `sources`. `explains` and `explained_by` hold the ids of advisors
    whose findings can be its consequences or its cause. Until a server has been watched for `needs_seconds`,
    the advisor's silence is reported as "not judged".
    """

    def declare(examine: Examine) -> Advisor:
        code = getattr(examine, "__code__", None)
        return Advisor(
            id,
            examine,
            cleandoc(examine.__doc__ or ""),
            kind,
            thresholds or {},
            panel,
            tuple(sources),
            when_unreachable,
            slow,
            file=code.co_filename if code else "",
            line=code.co_firstlineno if code else None,
            explains=explains,
            explained_by=explained_by,
            needs_seconds=needs_seconds,
        )

    return declare
