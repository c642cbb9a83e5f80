"""From waits to a tree, in linear time and without recursion: a chain can be a thousand deep."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from msgspec.structs import replace

from mysqltop.model.locks.types import Blocker, LockNode, Locks, LockWait

_NAMES = {"global": "global read lock", "flush": "open table", "user": "user-level lock"}
_MAX_HOLDS = 4


def describe(wait: LockWait) -> str:
    """The lock in words: "row lock on shop.orders (PRIMARY)"."""
    name = _NAMES.get(wait.kind, f"{wait.kind} lock")
    if wait.object is None:
        return name
    joiner = " " if wait.kind in ("flush", "user") else " on "
    return f"{name}{joiner}{wait.object}" + (f" ({wait.index})" if wait.index else "")


def _holds(waits: Iterable[LockWait]) -> tuple[str, ...]:
    distinct = {(wait.kind, wait.object, wait.index): wait for wait in waits}
    return tuple(dict.fromkeys(map(describe, distinct.values())))[:_MAX_HOLDS]


def _parent(wait: LockWait) -> Hashable:
    if wait.blocker is not None:
        return wait.blocker
    if wait.detached:
        return "detached"
    return ("unknown", "row" if wait.kind == "gap" else wait.kind, wait.object)


def _heads(by_waiter: dict[int, LockWait]) -> dict[int, Hashable]:
    """The head of each waiter's chain. That of a cycle is its lowest session."""
    heads: dict[int, Hashable] = {}
    for start in by_waiter:
        path: dict[int, None] = {}
        at: Hashable = start
        while isinstance(at, int) and at in by_waiter and at not in heads and at not in path:
            path[at] = None
            at = _parent(by_waiter[at])
        if isinstance(at, int) and at in path:
            members = list(path)
            at = min(members[members.index(at) :])
        elif isinstance(at, int):
            at = heads.get(at, at)
        heads.update(dict.fromkeys(path, at))
    return heads


def build(waits: Sequence[LockWait], xid: str | None) -> Locks:
    """Arrange the waits as trees under their root blockers.

    A waiter hangs under the blocker of its first wait. `xid` names the detached transaction, if known.
    """
    first = {wait.waiter: wait for wait in reversed(waits)}
    heads = _heads(first)

    def rooted(wait: LockWait) -> LockWait:
        head = _parent(wait) if wait.blocker is None else heads.get(wait.blocker, wait.blocker)
        if isinstance(head, int):
            return replace(wait, root=head)
        return replace(wait, detached=True, xid=xid) if head == "detached" else wait

    waits = [rooted(wait) for wait in waits]
    by_waiter = {wait.waiter: wait for wait in reversed(waits)}
    children: dict[Hashable, list[LockWait]] = defaultdict(list)
    for wait in sorted(by_waiter.values(), key=lambda wait: (-wait.seconds, wait.waiter)):
        if heads[wait.waiter] != wait.waiter:
            children[wait.blocker if wait.blocker is not None else _parent(first[wait.waiter])].append(wait)
    further: dict[Hashable, list[LockWait]] = defaultdict(list)
    for wait in waits:
        if by_waiter[wait.waiter] is not wait and wait.root not in (None, heads[wait.waiter]):
            further[heads[wait.waiter]].append(wait)

    branches = [_branch(head, children, by_waiter, further[head]) for head in dict.fromkeys(heads.values())]
    branches.sort(key=lambda branch: (-len(branch[0].victims), -branch[0].seconds, branch[0].session or 0))
    tree = [node for _, nodes in branches for node in nodes]
    shown = {node.session for node in tree}
    tree += _further_roots(
        [wait for found in further.values() for wait in found if wait.root not in shown], tree
    )
    return Locks(
        waits=waits,
        by_waiter=by_waiter,
        roots=[blocker for blocker, _ in branches],
        tree=tree,
        blockers=frozenset(wait.blocker for wait in waits if wait.blocker is not None),
    )


def _branch(
    head: Hashable,
    children: dict[Hashable, list[LockWait]],
    by_waiter: dict[int, LockWait],
    further: list[LockWait],
) -> tuple[Blocker, list[LockNode]]:
    session = head if isinstance(head, int) else None
    own_wait = by_waiter.get(session) if session is not None else None
    direct = children[head] or ([own_wait] if own_wait else [])
    order: list[tuple[LockWait, int, bool]] = []
    stack = [(wait, 1, wait is direct[-1]) for wait in reversed(children[head])]
    while stack:
        order.append(entry := stack.pop())
        below = children.get(entry[0].waiter, [])
        stack += [(wait, entry[1] + 1, wait is below[-1]) for wait in reversed(below)]
    behind: dict[int | None, int] = defaultdict(int)
    for wait, _, _ in reversed(order):
        behind[wait.blocker] += 1 + behind[wait.waiter]

    lead = direct[0]
    probable = all(wait.probable for wait in direct)
    blocker = Blocker(
        session,
        lead.xid,
        direct,
        [wait.waiter for wait, _, _ in order],
        max((wait.seconds for wait, _, _ in order), default=lead.seconds),
        _holds(direct),
        probable,
        cycle=own_wait is not None,
        others=tuple(dict.fromkeys(wait.root for wait in further if wait.root is not None)),
        suspects=lead.suspects,
        detached=head == "detached",
    )
    nodes = [LockNode(session, 0, len(order), own_wait, blocker.holds, xid=lead.xid, probable=probable)]
    for wait, depth, last in order:
        holds = _holds(children[wait.waiter]) if behind[wait.waiter] else ()
        nodes.append(LockNode(wait.waiter, depth, behind[wait.waiter], wait, holds, last))
    return blocker, nodes


def _further_roots(waits: list[LockWait], tree: list[LockNode]) -> list[LockNode]:
    """Sessions that share a lock with a root. Those behind them are drawn once, under that root."""
    behind = {node.session: node.behind for node in tree}
    by_root: dict[int | None, list[LockWait]] = defaultdict(list)
    for wait in waits:
        by_root[wait.root].append(wait)
    return [
        LockNode(
            root, 0, sum(1 + behind[w.waiter] for w in found), holds=_holds(found), probable=found[0].probable
        )
        for root, found in by_root.items()
    ]
