"""Why an index that exists is not used."""

import re
from collections.abc import Iterator, Sequence

from mysqltop import units
from mysqltop.advice.indexes.advice import PlanRow, Reason
from mysqltop.advice.indexes.blocks import Condition, Relation
from mysqltop.advice.indexes.optimizer import FEW_ROWS, stale_figure
from mysqltop.model.definitions import Index, TableDefinition

# MySQL's warning 1739, and MariaDB's note 1105.
_CONVERSION = re.compile(
    r"Cannot use \w+ access on index '(?P<index>.+)' due to type or collation conversion"
    r"|Cannot use key `(?P<key>.+?)` .*(?: of type | of collation )"
)


def _conditions(relation: Relation) -> list[Condition]:
    branches = (branch for alternative in relation.alternatives for branch in alternative)
    return [*relation.conditions, *(each for branch in branches for each in branch)]


def _searchable(relation: Relation) -> set[str | None]:
    return {each.column for each in _conditions(relation) if not each.obstacle}


def _sorted_indexes(table: TableDefinition) -> list[Index]:
    return [index for index in table.indexes if index.type == "BTREE"]


def obstacles(relation: Relation, table: TableDefinition) -> Iterator[Reason]:
    """Conditions written so that no index can serve them, whether or not there is one."""
    searchable = _searchable(relation)
    by_expression = any(
        name is None or ((column := table.column(name)) and column.generated)
        for index in table.indexes
        for name in index.columns
    )
    for condition in relation.conditions:
        obstacle = condition.obstacle
        if not obstacle or obstacle.kind == "unknown pattern" or condition.column in searchable:
            continue
        serving = (
            index
            for index in _sorted_indexes(table)
            if next((name for name in index.columns if name not in searchable), None) == condition.column
        )
        index = next(serving, None)
        # The other table of a join is often the one that is looked up.
        if index is None and condition.needs:
            continue
        unless = ", unless an index is on that very expression" * (
            by_expression and obstacle.kind == "function"
        )
        kept = f"index {index.name}" if index else "any index"
        then = "" if index or obstacle.kind == "leading wildcard" else ", and then index it"
        text = f"{obstacle.cause} keeps {kept} from being used{unless}: {obstacle.remedy}{then}"
        yield Reason(obstacle.kind, relation.alias, text, index.name if index else None)


def skipped_first_columns(relation: Relation, table: TableDefinition) -> Iterator[Reason]:
    searchable, compared = _searchable(relation), {each.column for each in _conditions(relation)}
    leading = {index.columns[0] for index in _sorted_indexes(table)}
    for index in _sorted_indexes(table):
        first, *later = index.columns
        column = next((name for name in later if name in searchable and name not in leading), None)
        if column and first and first not in compared:
            text = f"index {index.name} has {column}, but begins with {first}, which no condition gives"
            yield Reason("skipped first column", relation.alias, text, index.name)


def hints(relation: Relation, table: TableDefinition) -> Iterator[Reason]:
    searchable = _searchable(relation)
    fitting = [index for index in _sorted_indexes(table) if index.columns[0] in searchable]
    allowed = relation.allowed
    for index in fitting:
        if index.name.lower() in relation.ignored:
            yield Reason("hint", relation.alias, f"IGNORE INDEX rules out index {index.name}", index.name)
    if allowed is not None and searchable and not any(index.name.lower() in allowed for index in fitting):
        text = "USE INDEX or FORCE INDEX names no index that fits, and rules out all others: remove it"
        yield Reason("hint", relation.alias, text)


def stale_statistics(relation: Relation, table: TableDefinition) -> Iterator[Reason]:
    if figure := stale_figure(table):
        text = f"the statistics are stale: they count {figure}, for about {units.count(table.rows)} rows"
        yield Reason("stale statistics", relation.alias, text)


def few_values(relation: Relation, table: TableDefinition) -> Iterator[Reason]:
    """Yield a reason for each joined index whose statistics count almost no values.

    A join is planned by the count of an index's values alone, so a count from long ago can rule it out.
    """
    joined = {each.column for each in relation.conditions if each.partner and not each.obstacle}
    for index in _sorted_indexes(table):
        first = index.parts[0]
        if index.visible and first.column in joined and first.cardinality in (0, 1, 2):
            text = (
                f"the statistics make index {index.name} look useless: they count "
                f"{units.plural(first.cardinality or 0, 'value')} of {first.column}, "
                "and are stale if it has more"
            )
            yield Reason("stale statistics", relation.alias, text, index.name)


def is_scanned(row: PlanRow) -> bool:
    return row.type in ("ALL", "index") and (row.rows is None or row.rows >= FEW_ROWS)


def passed_over(relation: Relation, index: Index, warnings: Sequence[str], scanned: bool) -> Reason:
    """Say why an index that fits the text is not used, on a table that is `scanned` or much read."""
    refused = {found["index"] or found["key"] for text in warnings if (found := _CONVERSION.search(text))}
    if index.name in refused:
        cause = f"the server says that a conversion of type or collation rules out index {index.name}"
        return Reason("conversion", relation.alias, f"{cause}: give both sides the same", index.name)
    causes = "the values asked for may match too many rows, or the statistics may be stale"
    if any(each.unknown_type and each.column == index.columns[0] for each in relation.conditions):
        causes = f"a number may be sent for the string {index.columns[0]}, {causes}"
    seen = "is passed over" if scanned else "much of the table is examined"
    return Reason("passed over", relation.alias, f"index {index.name} fits, yet {seen}: {causes}", index.name)
