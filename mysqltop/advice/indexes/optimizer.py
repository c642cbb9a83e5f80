"""A small model of the server's optimizer, to compare a block's cost with and without an index.

Cost is rows examined. The server has statistics only for indexed columns, so the share of rows that any
other condition keeps is a guess by its kind. The guesses rank indexes, and are never shown as values.
"""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from mysqltop import units
from mysqltop.advice.indexes.advice import ServerTraits
from mysqltop.advice.indexes.blocks import Block, Condition, Ordering, Relation
from mysqltop.advice.indexes.keys import fitted, key_parts
from mysqltop.model.definitions import Index, KeyPart, TableDefinition

FEW_ROWS = 100
"""Examining fewer is no fault."""
WORTH_BUILDING = 4
"""How many times fewer rows the proposed indexes must examine, together."""
WORTH_KEEPING = 1.5
"""The same for each one of them, and for one that spares a join the scan of a whole table."""
STALE_FACTOR = 5
"""Two counts of a table's rows that differ by this much are not both estimates of today's."""

_SHARE = {"equal": 0.001, "in": 0.001, "null": 0.1, "between": 0.02, "range": 0.05}
_SHARE_OF_A_FLAG = 0.1
_FLAG_TYPES = frozenset({"tinyint", "bit", "enum", "set"})
_FLAG_NAMES = re.compile(r"(?:^|_)(?:status|state|type|kind)$|^(?:is|has)_")
_SOFT_DELETION = re.compile(r"delet|discard|archiv")
_SMALLEST_ROW = 20
_UNEVEN = 10
"""Rows that a filter keeps are rarely spread evenly along the index that gives the order."""
_JOIN_BUFFER_ROWS = 100
_DERIVED_ROWS = 100
_MAX_EQUALITIES = 4

Choice = tuple[TableDefinition, Index]


class Estimate(NamedTuple):
    rows: float
    uses: tuple[tuple[Relation, Index], ...] = ()
    ordered: bool = False


def is_flag(table: TableDefinition, column: str) -> bool:
    """Whether its type or its name suggests that it has few values."""
    found = table.column(column)
    return bool(found and found.type in _FLAG_TYPES) or bool(_FLAG_NAMES.search(column))


def stale_figure(table: TableDefinition) -> str | None:
    """The statistic that cannot be true of so many rows.

    InnoDB keeps the number of rows current, but counts pages and a key's values only when it analyzes.
    """
    rows, counted = table.rows or 0, table.primary_key.parts[-1].cardinality if table.primary_key else None
    if counted is not None and max(counted, rows) >= max(FEW_ROWS, STALE_FACTOR * min(counted, rows)):
        return f"{units.count(counted)} values of the primary key"
    # MySQL 5.7 scales those values with the rows, so there only the size tells.
    plain = table.engine == "InnoDB" and table.row_format != "Compressed"
    if plain and table.data_bytes and table.data_bytes * STALE_FACTOR < rows * _SMALLEST_ROW:
        return f"{units.size(table.data_bytes)} of data"
    return None


def _rows(relation: Relation) -> float:
    return max(relation.table.rows or 0, 1) if relation.table else _DERIVED_ROWS


def _distinct(table: TableDefinition, column: str) -> float | None:
    for index in table.indexes:
        if index.unique and index.columns == (column,):
            return max(table.rows or 0, 1)
    counts = (index.parts[0].cardinality for index in table.indexes if index.columns[0] == column)
    return None if stale_figure(table) else max(filter(None, counts), default=None)


def _share(relation: Relation, condition: Condition) -> float:
    table, column, comparison = relation.table, condition.column, condition.comparison
    if comparison == "null" and _SOFT_DELETION.search(column):
        return 1.0
    if table is None or comparison not in ("equal", "in"):
        return _SHARE[comparison]
    distinct = _distinct(table, column)
    if distinct is None and condition.partner and (other := condition.partner[0].table):
        distinct = _distinct(other, condition.partner[1])
    guess = _SHARE_OF_A_FLAG if is_flag(table, column) else _SHARE[comparison]
    return min(condition.values * (1 / distinct if distinct else guess), 1.0)


class _Filter(NamedTuple):
    comparison: str
    share: float


def _filters(relation: Relation, conditions: Sequence[Condition]) -> dict[str, _Filter]:
    """The tightest condition on each column, tightest first."""
    filters: dict[str, _Filter] = {}
    for condition in conditions:
        own, earlier = (
            _Filter(condition.comparison, _share(relation, condition)),
            filters.get(condition.column),
        )
        if earlier and earlier.comparison == own.comparison == "range":
            own = _Filter("between", _SHARE["between"])
        if earlier is None or own.share < earlier.share:
            filters[condition.column] = own
    return dict(sorted(filters.items(), key=lambda pair: pair[1].share))


def _fixed(filters: dict[str, _Filter]) -> list[str]:
    return [column for column, each in filters.items() if each.comparison in ("equal", "null")]


def _gives_order(parts: Sequence[KeyPart], fixed: Collection[str], order: Ordering) -> bool:
    wanted = [(column, descending) for column, descending in order.columns if column not in fixed]
    free = [part for part in parts if part.column not in fixed][: len(wanted)]
    if [(part.column, part.prefix) for part in free] != [(column, None) for column, _ in wanted]:
        return False
    return (
        len({part.descending != descending for part, (_, descending) in zip(free, wanted, strict=True)}) < 2
    )


def _examined(relation: Relation, parts: Sequence[KeyPart], filters: dict[str, _Filter]) -> float:
    rows = total = _rows(relation)
    trusted = relation.table is not None and not stale_figure(relation.table)
    for part in parts:
        if (found := filters.get(part.column or "")) is None:
            break
        trusted = trusted and found.comparison == "equal"
        rows = total / part.cardinality if trusted and part.cardinality else rows * found.share
        if found.comparison in ("range", "between"):
            break
    return max(rows, 1.0)


class Optimizer:
    """Plans blocks with the visible indexes and those in `extra`, or with any at all if that is None."""

    def __init__(self, server: ServerTraits, extra: Collection[Choice] | None) -> None:
        self._server, self._extra = server, extra

    def _candidates(
        self, table: TableDefinition, filters: dict[str, _Filter], order: Ordering | None
    ) -> Iterator[Index]:
        """Equalities first, since a range or a sort uses up the rest of an index. Then one of those two."""
        useful = {column: each for column, each in filters.items() if each.share < 1}
        equal = [KeyPart(column) for column in _fixed(useful)[:_MAX_EQUALITIES]]
        listed = [KeyPart(column) for column, each in useful.items() if each.comparison == "in"][:2]
        ranged = [KeyPart(c) for c, each in useful.items() if each.comparison in ("range", "between")]
        shapes = [[*equal, *listed, *ranged[:1]]]
        if order:
            free = [
                (column, descending) for column, descending in order.columns if KeyPart(column) not in equal
            ]
            mixed = len({descending for _, descending in free}) > 1
            if not mixed or self._server.since((8,), (10, 8)):
                shapes.append(
                    [*equal, *(KeyPart(column, descending=mixed and down) for column, down in free)]
                )
        yield from filter(None, (fitted(table, shape) for shape in shapes))

    def _indexes(
        self, relation: Relation, table: TableDefinition, filters: dict[str, _Filter], order: Ordering | None
    ) -> Iterator[Index]:
        for index in table.indexes:
            name = index.name.lower()
            hinted_away = name in relation.ignored or (
                relation.allowed is not None and name not in relation.allowed
            )
            shown = index.visible or self._extra is None or (table, index) in self._extra
            if shown and index.type == "BTREE" and not hinted_away:
                yield index
        if relation.allowed is not None:
            return
        if self._extra is not None:
            yield from (index for owner, index in self._extra if owner == table and not index.name)
        elif not any(
            not index.visible and _examined(relation, index.parts, filters) * 10 <= _rows(relation)
            for index in table.indexes
        ):
            yield from self._candidates(table, filters, order)

    def _accesses(
        self, relation: Relation, filters: dict[str, _Filter], order: Ordering | None = None
    ) -> Iterator[Estimate]:
        table, rows = relation.table, _rows(relation)
        # The server builds a key on a derived table when it needs one.
        yield Estimate(1.0 if table is None and _fixed(filters) else rows)
        if table is None:
            return
        for index in self._indexes(relation, table, filters, order):
            parts = key_parts(table, index)
            ordered = order is not None and _gives_order(parts, _fixed(filters), order)
            if ordered or parts[0].column in filters:
                yield Estimate(_examined(relation, parts, filters), ((relation, index),), ordered)

    def _merges(self, relation: Relation) -> Iterator[Estimate]:
        for branches in relation.alternatives:
            best = [min(self._accesses(relation, _filters(relation, each)), key=_rank) for each in branches]
            if all(each.uses for each in best):
                yield Estimate(sum(each.rows for each in best), sum((each.uses for each in best), ()))

    def _read(
        self, relation: Relation, waiting: Collection[Relation], order: Ordering | None = None
    ) -> tuple[list[Estimate], float]:
        """The ways to read a table before those that are waiting, and the rows that it then gives."""
        known = [each for each in relation.conditions if each.needs.isdisjoint(waiting)]
        usable = _filters(relation, [each for each in known if not each.obstacle])
        ways = [*self._accesses(relation, usable, order), *self._merges(relation)]
        kept = _rows(relation) * math.prod(each.share for each in _filters(relation, known).values())
        for branches in relation.alternatives:
            kept *= min(sum(min(_share(relation, each) for each in branch) for branch in branches), 1)
        return ways, max(min(kept, *(way.rows for way in ways)), 1e-3)

    def _join_rest(self, waiting: list[Relation], prefix: float) -> tuple[Estimate, float]:
        """Join the other tables, each time the cheapest that may come next."""
        total = Estimate(0)
        while waiting:
            steps = []
            for relation in [each for each in waiting if each.after.isdisjoint(waiting)] or waiting:
                ways, kept = self._read(relation, waiting)
                way = min(ways, key=_rank)
                rounds = prefix if way.uses else prefix / _JOIN_BUFFER_ROWS
                steps.append((way.rows * max(rounds, 1), kept, way, relation))
            rows, kept, way, relation = min(steps, key=lambda step: step[0] + prefix * step[1])
            total, prefix = Estimate(total.rows + rows, total.uses + way.uses), prefix * kept
            waiting = [each for each in waiting if each is not relation]
        return total, prefix

    def _plans(self, block: Block) -> Iterator[Estimate]:
        relations = block.relations
        for first in [each for each in relations if each.after.isdisjoint(relations)] or relations:
            order = block.order if block.order and block.order.relation is first else None
            ways, kept = self._read(first, relations, order)
            rest, result = self._join_rest([each for each in relations if each is not first], max(kept, 1))
            for way in ways:
                rows = way.rows + rest.rows
                if way.ordered and block.limit is not None:
                    filtered = result < way.rows * 0.9
                    rows *= min(max(block.limit, 1) * (_UNEVEN if filtered else 1) / result, 1)
                elif block.order and not way.ordered:
                    rows += result
                yield Estimate(rows, way.uses + rest.uses, way.ordered)

    def plan(self, block: Block) -> Estimate:
        return min(self._plans(block), key=_rank)


def _rank(estimate: Estimate) -> tuple[float, int]:
    """The fewest rows, and then the fewest indexes to build."""
    return round(estimate.rows, 3), sum(not index.name for _, index in estimate.uses)


def choose_indexes(
    block: Block, server: ServerTraits, chosen: Sequence[Choice]
) -> list[tuple[Relation, Index]]:
    """The fewest indexes to build or make visible, beyond those already chosen. New ones have no name."""

    def cost(uses: Sequence[tuple[Relation, Index]]) -> float:
        extra = [*chosen, *((relation.table, index) for relation, index in uses if relation.table)]
        return Optimizer(server, extra).plan(block).rows

    ideal = Optimizer(server, None).plan(block)
    wanted = [use for use in dict.fromkeys(ideal.uses) if not use[1].name or not use[1].visible]
    for use in reversed(wanted.copy()):
        others = [each for each in wanted if each != use]
        if cost(others) < max(cost(wanted) * WORTH_KEEPING, cost(wanted) + FEW_ROWS / 2):
            wanted = others
    now = Optimizer(server, chosen).plan(block)
    scanned = set(block.relations) - {relation for relation, _ in now.uses}
    spares_scan = len(block.relations) > 1 and any(
        relation in scanned and any(c.needs and c.column == index.columns[0] for c in relation.conditions)
        for relation, index in wanted
    )
    gain = WORTH_KEEPING if spares_scan else WORTH_BUILDING
    return wanted if now.rows >= max(cost(wanted) * gain, FEW_ROWS) else []
