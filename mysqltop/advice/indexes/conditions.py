"""Turning a statement's tree into blocks: its tables, how they are joined, and the conditions on each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from mysqltop.advice.indexes.advice import ServerTraits
from mysqltop.advice.indexes.blocks import Block, CannotTell, Condition, Ordering, Relation
from mysqltop.advice.indexes.comparisons import conditions_of
from mysqltop.model.definitions import Column, TableDefinition, find_definition

MAX_RELATIONS = 12
UNKNOWN_LIMIT = 20
"""What LIMIT ? is taken for: a page."""


@dataclass
class _Scope:
    outer: "_Scope | None" = None
    relations: list[Relation] = field(default_factory=list)

    def resolve(self, node: exp.Column) -> tuple[Relation, Column | None]:
        named = [each for each in self.relations if node.table.lower() in ("", each.alias)]
        for relation in named:
            if relation.table and (column := relation.table.column(node.name)):
                return relation, column
        if derived := next((each for each in named if each.table is None), None):
            return derived, None
        if self.outer is None:
            raise CannotTell(f"no table of the statement is known to have a column {node.name}")
        return self.outer.resolve(node)


@dataclass
class _OuterJoin:
    inner: list[Relation]
    """The tables whose columns are NULL where nothing matches."""
    conditions: list[exp.Expr]


def _terms(node: exp.Expr | None, connector: type[exp.Connector]) -> list[exp.Expr]:
    terms, left = [], [node] if node else []
    while left:
        term = left.pop().unnest()
        if isinstance(term, connector):
            left += (term.expression, term.this)
        else:
            terms.append(term)
    return terms


def _where(query: exp.Expr) -> list[exp.Expr]:
    where = query.args.get("where")
    return _terms(where and where.this, exp.And)


def _aggregates(query: exp.Expr) -> bool:
    return any(each.find(exp.AggFunc, exp.Window) for each in query.expressions)


def _is_plain(query: exp.Expr) -> bool:
    """Whether each of its rows is one row of its tables."""
    return not any(map(query.args.get, ("group", "having"))) and not _aggregates(query)


def _add_alternatives(branches: Sequence[exp.Expr], scope: _Scope) -> Iterator[tuple[Relation, Condition]]:
    """Note an OR whose every branch restricts one table. Over a single column it is one condition."""
    found = [
        [pair for term in _terms(branch, exp.And) for pair in conditions_of(term, scope.resolve)]
        for branch in branches
    ]
    for relation in scope.relations:
        own = [[c for r, c in branch if r is relation and not c.needs] for branch in found]
        usable = [[c for c in branch if not c.obstacle] for branch in own]
        if not all(own):
            continue
        if not all(usable):
            yield from ((relation, c) for branch in own for c in branch if c.obstacle)
            continue
        shared = [c.column for c in usable[0] if all(any(o.column == c.column for o in b) for b in usable)]
        for column in dict.fromkeys(shared):
            kinds = {c.comparison for branch in usable for c in branch if c.column == column}
            listed = not kinds & {"range", "between"}
            comparison = "in" if listed else "range" if "range" in kinds else "between"
            yield relation, Condition(column, comparison, values=len(branches) if listed else 1)  # type: ignore[arg-type]
        if not shared:
            relation.alternatives.append(usable)


def _conditions(terms: Sequence[exp.Expr], scope: _Scope) -> Iterator[tuple[Relation, Condition]]:
    for term in terms:
        if isinstance(term, exp.Or):
            yield from _add_alternatives(_terms(term, exp.Or), scope)
        else:
            yield from conditions_of(term, scope.resolve)


def _spread_constants(block: Block) -> None:
    """From a.x = b.x AND a.x = 1 the server infers b.x = 1."""
    for relation in block.relations:
        for joined in list(relation.conditions):
            if joined.partner and joined.comparison == "equal" and not joined.obstacle:
                other, column = joined.partner
                relation.conditions += [
                    replace(each, column=joined.column)
                    for each in other.conditions
                    if (each.column, each.comparison) == (column, "equal")
                    and not (each.needs or each.obstacle)
                ]


def _ordering(query: exp.Expr, scope: _Scope) -> Ordering | None:
    order = query.args.get("order")
    if not order or not _is_plain(query):
        return None
    aliases = {each.alias.lower(): each.this for each in query.expressions if isinstance(each, exp.Alias)}
    relations, columns = set(), []
    for ordered in order.expressions:
        key = ordered.this
        if key.is_int and 0 < int(key.to_py()) <= len(query.expressions):
            key = query.expressions[int(key.to_py()) - 1].unalias()
        elif isinstance(key, exp.Column) and not key.table:
            key = aliases.get(key.name.lower(), key)
        if not isinstance(key, exp.Column) or key.is_star:
            return None
        relations.add(scope.resolve(key)[0])
        columns.append((key.name.lower(), bool(ordered.args.get("desc"))))
    return Ordering(relations.pop(), tuple(columns)) if len(relations) == 1 else None


def _limit(query: exp.Expr) -> int | None:
    if not query.args.get("limit"):
        return None
    clauses = filter(None, (query.args["limit"], query.args.get("offset")))
    counts = [each for clause in clauses for each in (clause.expression, clause.args.get("offset")) if each]
    return sum(int(each.to_py()) if each.is_int else UNKNOWN_LIMIT for each in counts)


def _extreme(query: exp.Expr, scope: _Scope) -> Ordering | None:
    """Return the ordering that a lone MIN() or MAX() amounts to.

    It is the first row in its column's order, if the other columns have only equalities.
    """
    if len(query.expressions) != 1 or len(scope.relations) != 1 or query.args.get("group"):
        return None
    selected = query.expressions[0].unalias()
    if not isinstance(selected, exp.Min | exp.Max) or not isinstance(selected.this, exp.Column):
        return None
    column = selected.this.name.lower()
    for term in _where(query):
        own = [c for relation, c in conditions_of(term, scope.resolve) if relation in scope.relations]
        if not any(not c.obstacle and (c.comparison in ("equal", "null") or c.column == column) for c in own):
            return None
    return Ordering(scope.resolve(selected.this)[0], ((column, False),))


class _Reader:
    def __init__(
        self, tree: exp.Expr, schema: str | None, tables: Sequence[TableDefinition], server: ServerTraits
    ) -> None:
        self._schema, self._tables, self._server = schema, tables, server
        self._ctes = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
        self._joined: set[int] = set()
        self.blocks: list[Block] = []

    def visit(self, node: exp.Expr, outer: _Scope | None) -> None:
        """Add a block for each query at or under `node`."""
        is_query = exp.Select | exp.Update | exp.Delete
        for query in node.walk(prune=lambda each: isinstance(each, is_query)):
            if isinstance(query, is_query) and id(query) not in self._joined:
                self._read(query, outer)

    def _read(self, query: exp.Expr, outer: _Scope | None) -> None:
        block = Block()
        self.blocks.append(block)
        scope = self._fill(block, query, outer)
        if len(block.relations) > MAX_RELATIONS:
            raise CannotTell(f"it joins more than {MAX_RELATIONS} tables")
        _spread_constants(block)
        if extreme := _extreme(query, scope):
            block.order, block.limit = extreme, 1
        else:
            block.order, block.limit = _ordering(query, scope), _limit(query)

    def _relation(self, source: exp.Expr) -> Relation:
        alias = source.alias_or_name.lower()
        if not isinstance(source, exp.Table) or not isinstance(source.this, exp.Identifier):
            return Relation(alias, None)
        if not source.db and source.name.lower() in (*self._ctes, "dual"):
            return Relation(alias, None)
        table = find_definition(self._tables, source.db or self._schema, source.name)
        if table is None or not table.complete:
            raise CannotTell(f"the definition of {source.name} is not known")
        if table.engine is None:
            raise CannotTell(f"{source.name} is a view")
        relation = Relation(alias, table)
        for hint in source.args.get("hints") or ():
            names = frozenset(each.name.lower() for each in hint.expressions)
            if str(hint.this).upper() == "IGNORE":
                relation.ignored |= names
            else:
                relation.allowed = (relation.allowed or frozenset()) | names
        return relation

    def _join(
        self,
        source: exp.Expr,
        joins: Sequence[exp.Join],
        scope: _Scope,
        terms: list[exp.Expr],
        outer_joins: list[_OuterJoin],
    ) -> list[Relation]:
        """Add a FROM clause's tables to the scope, and its ON conditions to `terms` or `outer_joins`."""
        inside = source.this if isinstance(source, exp.Subquery) else None
        if isinstance(inside, exp.Table | exp.Subquery) and not source.alias:
            relations = self._join(inside, (), scope, terms, outer_joins)
        else:
            relations = [self._relation(source)]
            scope.relations += relations
        for join in (*(source.args.get("joins") or ()), *joins):
            if join.method:
                raise CannotTell("a NATURAL JOIN does not name its columns")
            on: list[exp.Expr] = []
            added = self._join(join.this, (), scope, on, outer_joins)
            on += _terms(join.args.get("on"), exp.And)
            for name in join.args.get("using") or ():
                sides = (_Scope(None, each).resolve(exp.column(name.name))[0] for each in (relations, added))
                left, right = (exp.column(name.name, side.alias) for side in sides)
                on.append(exp.EQ(this=left, expression=right))
            if join.side:
                outer_joins.append(_OuterJoin(added if join.side == "LEFT" else relations, on))
            else:
                terms += on
            for relation in added if join.kind == "STRAIGHT_JOIN" else ():
                relation.after.update(relations)
            relations = relations + added
        return relations

    def _fill(self, block: Block, query: exp.Expr, outer: _Scope | None) -> _Scope:
        scope, terms = _Scope(outer), _where(query)
        outer_joins: list[_OuterJoin] = []
        source = query.args["from_"].this if query.args.get("from_") else query.args.get("this")
        if source := next(iter(query.args.get("using") or ()), source):
            self._join(source, query.args.get("joins") or (), scope, terms, outer_joins)
        block.relations += scope.relations
        if any(each.name.upper() == "STRAIGHT_JOIN" for each in query.args.get("operation_modifiers") or ()):
            for position, relation in enumerate(scope.relations):
                relation.after.update(scope.relations[:position])
        found = list(_conditions(terms, scope))
        for join in reversed(outer_joins):
            found = self._with_outer_join(found, join, scope)
        for term in terms:
            found += self._semijoin(block, term, query, scope)
        for relation, condition in found:
            if relation in block.relations:
                relation.conditions.append(self._as_rewritten(condition))
        for child in query.iter_expressions():
            self.visit(child, scope)
        return scope

    def _as_rewritten(self, condition: Condition) -> Condition:
        """From 11.1 MariaDB itself turns DATE(column) and YEAR(column) into a range."""
        around_date = condition.obstacle and condition.obstacle.cause.startswith(("DATE()", "YEAR()"))
        if around_date and condition.comparison in ("equal", "range") and self._server.since(None, (11, 1)):
            return replace(condition, comparison="between", obstacle=None)
        return condition

    def _with_outer_join(
        self, found: list[tuple[Relation, Condition]], join: _OuterJoin, scope: _Scope
    ) -> list[tuple[Relation, Condition]]:
        on = list(_conditions(join.conditions, scope))
        # A condition that no row of NULLs can meet makes it an inner join.
        if any(r in join.inner and c.comparison != "null" and not c.obstacle for r, c in found):
            return found + on
        others = [each for each in scope.relations if each not in join.inner]
        needed = {each for relation, c in on for each in (relation, *c.needs) if each in others}
        for relation in join.inner:
            relation.after |= needed or set(others[:1])
        kept = [(r, c) for r, c in found if r not in join.inner or c.obstacle]
        return kept + [(r, c) for r, c in on if r in join.inner]

    def _semijoin(
        self, block: Block, term: exp.Expr, query: exp.Expr, scope: _Scope
    ) -> Iterator[tuple[Relation, Condition]]:
        """Join the tables of an IN or EXISTS subquery to the block, where the server does."""
        inner = term.args.get("query") if isinstance(term, exp.In) else term.this
        if not isinstance(term, exp.In | exp.Exists) or inner is None:
            return
        inner = inner.unnest()
        if not isinstance(inner, exp.Select) or not _is_plain(inner) or inner.args.get("limit"):
            return
        if not isinstance(query, exp.Select) and not self._server.since((8, 0, 21), (11, 1)):
            return
        if isinstance(term, exp.Exists) and not self._server.since((8, 0, 16), (10,)):
            return
        self._joined.add(id(inner))
        inner_scope = self._fill(block, inner, scope)
        if isinstance(term, exp.In):
            left, right = term.this.copy(), inner.expressions[0].unalias().copy()
            outside = {id(each) for each in left.find_all(exp.Column)}
            yield from conditions_of(
                exp.EQ(this=left, expression=right),
                lambda node: (scope if id(node) in outside else inner_scope).resolve(node),
            )


def read_blocks(
    tree: exp.Expr, schema: str | None, tables: Sequence[TableDefinition], server: ServerTraits
) -> list[Block]:
    reader = _Reader(tree, schema, tables, server)
    reader.visit(tree, None)
    return [block for block in reader.blocks if block.relations]
