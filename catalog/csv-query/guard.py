"""Refuses a query to which SQLite would give a wrong answer without a word."""

import re

from columns import Column
from sqlglot import exp
from sqlglot.errors import SqlglotError
from tables import Table
from uses import find_uses, parse

ARITHMETIC = (exp.Sum, exp.Avg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Abs, exp.Round)
RANGES = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
COMPARISONS = (*RANGES, exp.EQ, exp.NEQ, exp.In)
# These hand a value on as it is.
WRAPPERS = (
    exp.Paren,
    exp.Distinct,
    exp.Coalesce,
    exp.Nullif,
    exp.Trim,
    exp.Min,
    exp.Max,
    exp.Case,
    exp.TsOrDsToTimestamp,
)
DATE_FUNCTIONS = {"date", "datetime", "julianday", "strftime", "timetostr", "unixepoch"}
# Text that SQLite compares rightly with such a column. A word is no mistake, since it only fails to match.
LITERALS = {
    "number": re.compile(r"\D*|-?\d+(\.\d+)?([eE][+-]?\d+)?"),
    "date": re.compile(r"\D*|\d{4}(-\d\d){0,2}([T ].*)?|\d\d:\d\d[\d:.]*"),
}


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


def misuse(column: Column, node: exp.Expression) -> str | None:
    while isinstance(node.parent, WRAPPERS) or (isinstance(node.parent, exp.If) and node.arg_key != "this"):
        if isinstance(node.parent, exp.Case) and node.arg_key == "this":
            return None
        node = node.parent
    if not (use := node.parent):
        return None
    function = (use.name if isinstance(use, exp.Anonymous) else use.key).lower()
    literals = [other for other in use.iter_expressions() if isinstance(other, exp.Literal)]
    is_added = isinstance(use, ARITHMETIC) or function == "total"

    if column.kind == "text":
        is_ranked = isinstance(use, RANGES) and any(other.is_number for other in use.iter_expressions())
        if is_added or is_ranked or function in DATE_FUNCTIONS:
            kind = "date" if function in DATE_FUNCTIONS else "number"
            return (
                f"{column.name} is text, such as {column.example}, and the query takes it for a {kind}. "
                f'Set `types` to {{"{column.name}": "{kind}"}}, which makes any other cell NULL, or convert it in SQL.'
            )
        return None
    if column.kind == "date" and is_added:
        return f"{column.name} holds dates, which SQLite does not add or subtract. Use julianday() or date()."
    if column.kind == "number" and function in DATE_FUNCTIONS and not re.search("unixepoch|auto|julianday'", use.sql()):
        return f"{column.name} holds numbers, not dates. Add the modifier 'unixepoch' or 'julianday', or convert it."
    for literal in literals if isinstance(use, COMPARISONS) else []:
        if literal.is_string and not LITERALS[column.kind].fullmatch(literal.name):
            spelling = "1250.5" if column.kind == "number" else "'2024-03-04'"
            return (
                f"{column.name} holds {column.kind}s. Write {literal.sql()} in the form {spelling}, or set `as_typed`."
            )
    while column.convention == "," and isinstance(use, exp.Replace):
        if use.expression.name == ".":
            return f"{column.name} is a number already, and replace() would drop its point. Use it as it is."
        use = use.parent
    return None


def is_aggregated(node: exp.Expression) -> bool:
    call = node.find_ancestor(exp.AggFunc, exp.Anonymous)
    return isinstance(call, exp.Sum | exp.Avg | exp.Max | exp.Min) or bool(call and call.name.lower() == "total")
