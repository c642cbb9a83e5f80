"""How to declare an advisor."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from inspect import cleandoc

from mysqltop.advice.finding import Finding, Kind
from mysqltop.model.window import Window
from mysqltop.sources.source import Source


@dataclass(frozen=True, slots=True)
class Context:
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


def advisor(
    id: str,
    *,
    kind: Kind = "incident",
    thresholds: Mapping[str, float] | None = None,
    panel: str | None = None,
    sources: Sequence[Source] = (),
    when_unreachable: bool = False,
) -> Callable[[Examine], Advisor]:
    """Make a pure function an advisor. Its docstring is its entry in the catalogue.

    `panel` names the view that shows its evidence. It is skipped while the server is stalled or down,
    when the figures are old, unless `when_unreachable` is set.
    """

    def declare(examine: Examine) -> Advisor:
        about = cleandoc(examine.__doc__ or "")
        return Advisor(id, examine, about, kind, thresholds or {}, panel, tuple(sources), when_unreachable)

    return declare
