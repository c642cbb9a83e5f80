"""The index advice for one statement."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from mysqltop.advice.finding import Fix
from mysqltop.advice.indexes import fixes, unused
from mysqltop.advice.indexes.advice import IndexAdvice, PlanRow, Proposal, Reason, ServerTraits, cannot_tell
from mysqltop.advice.indexes.blocks import Block, CannotTell, Relation
from mysqltop.advice.indexes.keys import ENGINES, free_name
from mysqltop.advice.indexes.optimizer import (
    FEW_ROWS,
    STALE_FACTOR,
    Choice,
    Optimizer,
    choose_indexes,
    is_flag,
)
from mysqltop.model.definitions import Index, TableDefinition

Use = tuple[Relation, TableDefinition, Index]

_STATISTICS = ("stale statistics", "passed over")
_REWRITES = ("conversion", "function", "leading wildcard", "hint")


class Case(Struct, frozen=True):
    """All that is known of a statement."""

    statement: str
    schema: str | None
    tables: tuple[TableDefinition, ...]
    server: ServerTraits = ServerTraits()
    cut: bool = False
    """The text may be only its beginning."""
    plan: tuple[PlanRow, ...] = ()
    warnings: tuple[str, ...] = ()
    """EXPLAIN's."""
    rows_examined: int | None = None
    """By one call, as the server counted them."""

    @property
    def examines_many(self) -> bool:
        """Whether it was seen to examine a good part of its largest table."""
        largest = max((table.rows or 0 for table in self.tables), default=0)
        return self.rows_examined is not None and self.rows_examined >= max(largest / 4, FEW_ROWS)


def _tables(block: Block) -> Iterator[tuple[Relation, TableDefinition]]:
    return ((relation, relation.table) for relation in block.relations if relation.table)


def _correct_size(case: Case, blocks: Sequence[Block]) -> None:
    """Correct a lone table's row count from the rows examined.

    One pass over one table cannot examine many times its rows, so then its statistics are wrong.
    """
    only, *others = [relation for block in blocks for relation in block.relations] or [Relation("", None)]
    if only.table and not others and (case.rows_examined or 0) > STALE_FACTOR * (only.table.rows or 0):
        only.table = replace(only.table, rows=case.rows_examined)


def _plan_is_cheap(case: Case) -> bool:
    """The rows of a join multiply. A walk along an index is estimated at its LIMIT, however far it goes."""
    rows = math.prod(row.rows or 1 for row in case.plan)
    return bool(case.plan) and rows < FEW_ROWS and all(row.type != "index" for row in case.plan)


def _wanted_indexes(case: Case, blocks: Sequence[Block]) -> list[Use]:
    chosen: list[Choice] = []
    wanted: list[Use] = []
    for block in () if _plan_is_cheap(case) else blocks:
        for relation, index in choose_indexes(block, case.server, chosen):
            if relation.table and (relation.table, index) not in chosen:
                chosen.append((relation.table, index))
                name = index.name or free_name(relation.table, index, [use[2].name for use in wanted])
                wanted.append((relation, relation.table, replace(index, name=name)))
    return wanted


def _why_not_used(case: Case, block: Block, wanted: Sequence[Use]) -> Iterator[Reason]:
    estimate = Optimizer(case.server, ()).plan(block)
    for relation, table in _tables(block):
        if (table.rows or 0) < FEW_ROWS:
            continue
        rows = [row for row in case.plan if row.alias == relation.alias]
        scanned = any(map(unused.is_scanned, rows))
        fitting = next((index for user, index in estimate.uses if user is relation), None)
        if _plan_is_cheap(case) or (
            rows and not any(r.type == "index" or (r.rows or 0) >= FEW_ROWS for r in rows)
        ):
            continue
        suspect = scanned or (not case.plan and case.examines_many)
        explained = []
        if suspect or estimate.rows >= FEW_ROWS:
            explained += [*unused.obstacles(relation, table), *unused.hints(relation, table)]
        if any(use[0] is relation and use[2].visible for use in wanted):
            explained += unused.skipped_first_columns(relation, table)
        if fitting and (suspect or rows):
            explained += unused.stale_statistics(relation, table)
        if suspect and not explained:
            explained += unused.few_values(relation, table)
        yield from explained
        # In a join, the table that comes first is scanned whatever indexes it has for being looked up.
        filtered = fitting and any(
            not c.needs and c.column == fitting.columns[0] for c in relation.conditions
        )
        alone = scanned or (suspect and len(block.relations) == 1)
        if fitting and filtered and alone and not explained and not wanted:
            yield unused.passed_over(relation, fitting, case.warnings, scanned)


def _need(case: Case, relation: Relation, table: TableDefinition, index: Index) -> Reason:
    if not index.visible:
        hidden = "IGNORED" if case.server.mariadb else "invisible"
        return Reason("invisible", relation.alias, f"index {index.name} fits, but is {hidden}", index.name)
    names = fixes.column_names(table, index)
    return Reason("missing", relation.alias, f"missing index: none begins with {', '.join(names)}")


def _caveats(wanted: Sequence[Use]) -> Iterator[str]:
    for _, table, index in wanted:
        if index.visible and all(is_flag(table, column or "") for column in index.columns):
            names = ", ".join(fixes.column_names(table, index))
            yield f"{names} may have few values: the index helps only where the one asked for is rare."


def _fixes(case: Case, wanted: Sequence[Use], reasons: dict[Reason, TableDefinition]) -> Iterator[Fix]:
    stale = dict.fromkeys(table for reason, table in reasons.items() if reason.kind in _STATISTICS)
    yield from (fixes.analyze(table, case.server) for table in stale)
    for position, (_, table, index) in enumerate(wanted):
        if index.visible:
            yield fixes.add_index(table, index, case.server, then=position > 0, planned=bool(case.plan))
        else:
            yield fixes.make_visible(table, index, case.server, then=position > 0)
    for reason in reasons:
        if reason.kind in _REWRITES:
            yield Fix(f"Change the statement, since {reason.text}.")


def _without_a_cause(case: Case, blocks: Sequence[Block]) -> IndexAdvice:
    """Tell a statement that needs nothing from one about which too little is known."""
    if _plan_is_cheap(case):
        return IndexAdvice(evidence=("It needs no other index: its plan examines few rows.",))
    estimates = [Optimizer(case.server, ()).plan(block) for block in blocks]
    costly = [block for block, estimate in zip(blocks, estimates, strict=True) if estimate.rows >= FEW_ROWS]
    for relation in (relation for block in blocks if costly for relation in block.relations):
        for condition in relation.conditions:
            if condition.obstacle and condition.obstacle.kind == "unknown pattern":
                remedy = "an index serves it only if it does not begin with % or _"
                return cannot_tell(condition.obstacle.cause, remedy)
            if relation.table is None and not condition.needs:
                return cannot_tell(f"its condition on {condition.column} is on a derived table")
        if relation.table and relation.table.engine not in ENGINES:
            return cannot_tell(f"{relation.table.name} is a {relation.table.engine} table")
    if (case.rows_examined or 0) >= max(sum(each.rows for each in estimates), FEW_ROWS) * 10:
        return cannot_tell("it examines far more rows than the statistics suggest", "see its plan")
    if used := dict.fromkeys(index.name for estimate in estimates for _, index in estimate.uses):
        return IndexAdvice(evidence=(f"No new index would help much: it can use {', '.join(used)}.",))
    if not costly and not case.examines_many:
        return IndexAdvice(evidence=("It needs no index: by the statistics it examines few rows.",))
    return cannot_tell("it has no condition or order that an ordinary index is known to serve")


def _advise(case: Case) -> IndexAdvice:
    # Importing sqlglot takes a tenth of a second and some megabytes, which a healthy server should not cost.
    from mysqltop.advice.indexes.conditions import read_blocks
    from mysqltop.advice.indexes.parse import parse

    tree, whole = parse(case.statement, case.cut)
    blocks = read_blocks(tree, case.schema, case.tables, case.server)
    _correct_size(case, blocks)
    wanted = _wanted_indexes(case, blocks)
    if not whole:
        # An OR in the missing part would make the index useless.
        hints = [
            f"{table.name} ({', '.join(fixes.column_names(table, index))})" for _, table, index in wanted
        ]
        remedy = f"what there is of it would use an index on {' and '.join(hints)}" if hints else None
        return cannot_tell("the statement is cut short within its conditions", remedy)
    reasons: dict[Reason, TableDefinition] = {}
    for block in blocks:
        by_alias = {relation.alias: table for relation, table in _tables(block)}
        reasons |= {reason: by_alias[reason.alias] for reason in _why_not_used(case, block, wanted)}
    reasons |= {_need(case, *use): use[1] for use in wanted}
    if not reasons:
        return _without_a_cause(case, blocks)
    return IndexAdvice(
        evidence=(
            *(f"On {table.name}, {reason.text}." for reason, table in reasons.items()),
            *_caveats(wanted),
        ),
        fixes=tuple(_fixes(case, wanted, reasons)),
        reasons=tuple(reasons),
        proposals=tuple(
            Proposal(table.db, table.name, index.name, fixes.column_names(table, index))
            for _, table, index in wanted
            if index.visible
        ),
    )


@lru_cache(maxsize=64)
def advise(case: Case) -> IndexAdvice:
    """The indexes that the statement needs and the reasons why others go unused, or that it cannot tell."""
    try:
        return _advise(case)
    except CannotTell as reason:
        return cannot_tell(str(reason))
    except RecursionError:
        return cannot_tell("the statement is nested too deeply")
