"""Finds where a query does more with a file's column than show it, through aliases, stars and subqueries."""

from collections.abc import Iterator

import sqlglot
from sqlglot import exp
from sqlglot.errors import OptimizeError
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, find_all_in_scope, traverse_scope

Origin = tuple[str, str]  # A table and a column, in lower case.
# For each SELECT, by its id, the columns that each of its results passes on unchanged.
Results = dict[int, list[set[Origin]]]


def parse(sql: str, schema: dict[str, dict[str, str]]) -> exp.Expression:
    """The query with its stars, USING clauses and ORDER BY positions spelled out."""
    query = next(filter(None, sqlglot.parse(sql, dialect="sqlite")), None)
    if not isinstance(query, exp.Query):
        raise OptimizeError("It is not a SELECT")
    query = qualify(query, dialect="sqlite", schema=schema, validate_qualify_columns=False)
    if any(not isinstance(star.parent, exp.Count) for star in query.find_all(exp.Star)):
        raise OptimizeError("The columns of a * are unknown")
    return query


def find_uses(query: exp.Expression) -> Iterator[tuple[Origin, exp.Expression]]:
    """Each column that is computed on, with the node that stands for it."""
    results: Results = {}
    for scope in traverse_scope(query):  # Inner ones come first.
        select = scope.expression
        if isinstance(select, exp.SetOperation):
            sides = (results.get(id(side.unnest()), []) for side in (select.left, select.right))
            passed = [left | right for left, right in zip(*sides, strict=False)]
            compares = select.args.get("distinct") or select.args.get("order")
        elif isinstance(select, exp.Select):
            shown = [result.unalias() for result in select.selects]
            passed = [origins(node, scope, results) if isinstance(node, exp.Column) else set() for node in shown]
            compares = select.args.get("distinct") and not scope.is_root
        else:
            continue
        results[id(select)] = passed
        if compares or scope.is_subquery:
            node = select.parent if isinstance(select.parent, exp.Subquery) else select
            yield from ((origin, node) for result in passed for origin in result)
        for column in find_all_in_scope(select, exp.Column):
            is_shown = column.arg_key == "expressions" and column.parent is select
            if not is_shown and not (isinstance(column.parent, exp.Alias) and column.parent.parent is select):
                yield from ((origin, column) for origin in origins(column, scope, results))


def origins(column: exp.Column, scope: Scope, results: Results) -> set[Origin]:
    outer = scope
    while column.table not in outer.sources and outer.parent:
        outer = outer.parent
    # With no table, it names a result of its own SELECT, as in ORDER BY.
    source = outer.sources.get(column.table, scope)
    if isinstance(source, exp.Table):
        return {(source.name.lower(), column.name.lower())}
    select = source.expression
    passed = zip(source.outer_columns or select.named_selects, results.get(id(select), []), strict=False)
    return {origin for name, result in passed if name == column.name for origin in result}
