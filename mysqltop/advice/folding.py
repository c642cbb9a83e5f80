"""Folding findings under their root causes, on one server and across servers."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from mysqltop.advice.finding import SEVERITY_RANK, Finding, FindingRef

_Effects = dict[int, dict[int, Finding]]
"""By position: what each finding explains, and whether it does so itself or through which consequence."""


def worst_first(finding: Finding) -> tuple[int, bool, str, str, str]:
    """A sort key that rests on no metric, so that findings do not swap places from sample to sample."""
    rank = -SEVERITY_RANK[finding.severity]
    return rank, finding.kind != "incident", finding.id, finding.key, finding.server


def fold(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """One server's root causes, worst first. Of findings that explain each other, the worst stays."""
    ordered = sorted(findings, key=worst_first)
    named = {id for finding in ordered for id in finding.explained_by}
    effects = {
        position: {other: cause for other, effect in enumerate(ordered) if explains(cause, effect)}
        for position, cause in enumerate(ordered)
        if cause.explains or cause.id in named
    }
    if not any(effects.values()):
        return tuple(ordered)
    return tuple(sorted((root for root, _ in _roots(ordered, effects)), key=worst_first))


def fold_across(roots: Mapping[str, Sequence[Finding]]) -> dict[str, tuple[Finding, ...]]:
    """Fold the root causes of several servers. Gives the findings of each server on which any changed.

    Each server keeps its own findings, with their order and severity. One that is explained from another
    server gets a `root_cause`.
    """
    ordered = sorted((finding for findings in roots.values() for finding in findings), key=worst_first)
    places: dict[tuple[str, str], list[tuple[int, Finding]]] = {}
    for position, root in enumerate(ordered):
        for finding in root.chain:
            places.setdefault((finding.server, finding.id), []).append((position, finding))

    def meant(refs: Sequence[FindingRef]) -> Iterator[tuple[int, Finding]]:
        return (each for ref in refs for each in places.get((ref.server, ref.id), ()) if ref.matches(each[1]))

    effects: _Effects = {}
    for position, root in enumerate(ordered):
        links = [(other, cause, position) for other, cause in meant(root.remote_causes)]
        for cause in root.chain:
            # What its own server explains stays there.
            links += ((position, cause, n) for n, found in meant(cause.remote_effects) if found is ordered[n])
        for holder, cause, effect in links:
            if cause.server != ordered[effect].server and _may_hide(cause, ordered[effect]):
                effects.setdefault(holder, {})[effect] = cause
    severities = {each.ref: each.severity for each in ordered}
    changed: dict[FindingRef, Finding] = {}
    for root, absorbed in _roots(ordered, effects) if effects else ():
        if absorbed:
            changed[root.ref] = replace(root, severity=severities[root.ref])
            changed |= {each.ref: replace(each, root_cause=root) for each in absorbed}
    return {
        server: tuple(changed.get(each.ref, each) for each in roots[server])
        for server in {ref.server for ref in changed}
    }


def explains(cause: Finding, effect: Finding) -> bool:
    """Whether an edge between two findings of one server applies to these two.

    A finding about sessions that the cause has nothing to do with is a second incident. A cause that names
    no session, such as a full disk, affects them all, but does not excuse a culprit.
    """
    if effect is cause or not (effect.id in cause.explains or cause.id in effect.explained_by):
        return False
    if not _may_hide(cause, effect):
        return False
    if not (cause.sessions or cause.victims):
        return not effect.sessions
    named = {*effect.sessions, *effect.victims}
    return not named or not named.isdisjoint((*cause.sessions, *cause.victims))


def _may_hide(cause: Finding, effect: Finding) -> bool:
    """Whether their kinds allow it: a check never hides an incident, nor makes one look worse."""
    return cause.kind == effect.kind or (cause.kind != "config" and worst_first(cause) < worst_first(effect))


def _roots(ordered: Sequence[Finding], effects: _Effects) -> Iterator[tuple[Finding, list[Finding]]]:
    """Each root cause with its consequences attached, and those consequences as they were given."""
    reach = [_reachable(position, effects) for position in range(len(ordered))]
    # Whatever is upstream of a finding reaches more than it does, so causes come first.
    by_reach = sorted(range(len(ordered)), key=lambda position: -len(reach[position]))
    taken: set[int] = set()
    for root in by_reach:
        if root in taken:
            continue
        pending = [each for each in by_reach if each in reach[root] and each not in taken and each != root]
        taken |= reach[root]
        # Of an effect's causes, the one that was placed last is the most direct.
        causes, linked = dict(effects.get(root, {})), {}
        while pending:
            effect = next(each for each in pending if each in causes)
            pending.remove(effect)
            linked[effect] = replace(ordered[effect], caused_by=causes[effect].ref)
            causes |= effects.get(effect, {})
        yield _absorb(ordered[root], list(linked.values())), [ordered[each] for each in linked]


def _reachable(start: int, effects: _Effects) -> set[int]:
    found, pending = {start}, [start]
    while pending:
        fresh = set(effects.get(pending.pop(), ())) - found
        found |= fresh
        pending.extend(fresh)
    return found


def _absorb(root: Finding, effects: Sequence[Finding]) -> Finding:
    if not effects:
        return root
    flat = [*root.consequences, *(each for effect in effects for each in effect.chain)]
    flat = [replace(each, evidence=each.own_evidence, consequences=(), folded=()) for each in flat]
    flat.sort(key=worst_first)

    direct: dict[FindingRef | None, list[Finding]] = {}
    for each in flat:
        direct.setdefault(each.caused_by, []).append(each)

    return replace(
        root,
        severity=max((each.severity for each in (root, *flat)), key=SEVERITY_RANK.__getitem__),
        evidence=(
            *root.own_evidence,
            *(f"{relation(each.kind, each.server, root.server)}: {each.title}" for each in flat),
        ),
        folded=tuple(dict.fromkeys(each.id for each in flat)),
        consequences=tuple(_depth_first(root, direct)),
    )


def _depth_first(cause: Finding, direct: Mapping[FindingRef | None, list[Finding]]) -> Iterator[Finding]:
    for effect in direct.get(cause.ref, ()):
        yield from (effect, *_depth_first(effect, direct))


def relation(kind: str, server: str, root_server: str) -> str:
    """The words that introduce a consequence of this kind, on this server."""
    if server != root_server:
        return f"On {server}"
    return "As a result" if kind == "incident" else "Related setting"
