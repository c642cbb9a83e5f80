"""One cause makes one finding: its consequences become its evidence."""

from collections.abc import Sequence

from msgspec.structs import replace

from mysqltop.advice.finding import SEVERITY_RANK, Finding


def worst_first(finding: Finding) -> tuple[int, bool, str, str]:
    """An order that rests on no figure, so that findings do not swap places from tick to tick."""
    return -SEVERITY_RANK[finding.severity], finding.kind != "incident", finding.id, finding.key


def explains(cause: Finding, effect: Finding) -> bool:
    """A finding about sessions that the cause has nothing to do with is a second incident."""
    if effect is cause or not (effect.id in cause.explains or cause.id in effect.explained_by):
        return False
    # A check never hides an incident, and never makes one look worse than it is.
    if cause.kind != effect.kind and (cause.kind == "config" or worst_first(effect) < worst_first(cause)):
        return False
    named = {*effect.sessions, *effect.victims}
    return not named or not named.isdisjoint((*cause.sessions, *cause.victims))


def fold(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """The root causes, worst first. Of findings that explain each other in a circle, the worst stays."""
    ordered = sorted(findings, key=worst_first)
    causes = {id for finding in ordered for id in finding.explained_by}
    effects = {
        position: [other for other, effect in enumerate(ordered) if explains(cause, effect)]
        for position, cause in enumerate(ordered)
        if cause.explains or cause.id in causes
    }
    if not any(effects.values()):
        return tuple(ordered)
    reach = [_reachable(position, effects) for position in range(len(ordered))]
    # Whatever is upstream of a finding reaches more than it does, so causes come first.
    by_reach = sorted(range(len(ordered)), key=lambda position: -len(reach[position]))
    taken: set[int] = set()
    roots = []
    for position in by_reach:
        if position not in taken:
            consequences = sorted(reach[position] - taken - {position})
            taken |= reach[position]
            roots.append(_absorb(ordered[position], [ordered[other] for other in consequences]))
    return tuple(sorted(roots, key=worst_first))


def _reachable(start: int, effects: dict[int, list[int]]) -> set[int]:
    found, pending = {start}, [start]
    while pending:
        fresh = set(effects.get(pending.pop(), ())) - found
        found |= fresh
        pending.extend(fresh)
    return found


def _absorb(cause: Finding, consequences: Sequence[Finding]) -> Finding:
    if not consequences:
        return cause
    return replace(
        cause,
        severity=max((each.severity for each in (cause, *consequences)), key=SEVERITY_RANK.__getitem__),
        evidence=(
            *cause.evidence,
            *(
                f"{'As a result' if each.kind == 'incident' else 'Related setting'}: {each.title}"
                for each in consequences
            ),
        ),
        folded=tuple(dict.fromkeys(each.id for each in consequences)),
    )
