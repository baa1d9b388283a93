"""Refuses a query to which SQLite would give a wrong answer without a word."""

from misuse import misuse
from sqlglot import exp
from sqlglot.errors import SqlglotError
from tables import Table
from uses import find_uses, parse


def check(sql: str, tables: list[Table]) -> None:
    columns = {(table.name.lower(), column.name.lower()): column for table in tables for column in table.columns}
    try:
        query = parse(sql, {table.name: {column.name: column.type for column in table.columns} for table in tables})
        uses = list(find_uses(query))
    except (SqlglotError, RecursionError):
        # SQLite understands more than sqlglot, and such a query may compute on any column that it can reach.
        for (_, name), column in columns.items():
            if column.doubt and (name in sql.lower() or "*" in sql):
                raise ValueError(column.doubt) from None
        return

    for origin, node in uses:
        if origin in columns and (mistake := columns[origin].doubt or misuse(columns[origin], node)):
            raise ValueError(mistake)
    for table in tables:
        check_totals(table, [(column, node) for (name, column), node in uses if name == table.name.lower()])


def check_totals(table: Table, uses: list[tuple[str, exp.Expression]]) -> None:
    # A query that looks at the labels is taken to know of the totals.
    knows_totals = {column for column, _ in uses} & set(map(str.lower, table.totals))
    for _, node in uses:
        if table.totals and not knows_totals and is_aggregated(node):
            raise ValueError(next(iter(table.totals.values())))
        if isinstance(node.parent, exp.EQ) and (label := node.parent.expression.name) in table.footer_labels:
            raise ValueError(f"The row {label!r} was left out of {table.name}. To keep it, set `footer_rows` to 0.")


def is_aggregated(node: exp.Expression) -> bool:
    call = node.find_ancestor(exp.AggFunc, exp.Anonymous)
    return isinstance(call, exp.Sum | exp.Avg | exp.Max | exp.Min) or bool(call and call.name.lower() == "total")
