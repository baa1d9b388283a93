"""Finds a column used as what it is not. SQLite would add text as 0, and compare dates letter by letter."""

import re

from columns import Column
from sqlglot import exp

ARITHMETIC = (exp.Sum, exp.Avg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Abs, exp.Round)
RANGES = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
EQUALITIES = (exp.EQ, exp.NEQ, exp.In, exp.Is)
COMPARISONS = (*RANGES, *EQUALITIES)
CONDITIONS = (exp.Where, exp.Having, exp.And, exp.Or, exp.Not, exp.If)
YES_OR_NO = re.compile(r"'(true|false|yes|no|wahr|falsch|vrai|faux)'", re.IGNORECASE)
# These hand a value on as it is.
CHOICES = (exp.Coalesce, exp.Nullif, exp.Min, exp.Max, exp.Case)
WRAPPERS = (*CHOICES, exp.Paren, exp.Distinct, exp.Trim, exp.TsOrDsToTimestamp)
DATE_FUNCTIONS = {"date", "datetime", "julianday", "strftime", "timetostr", "unixepoch"}
# Text that SQLite compares rightly with such a column. A word is no mistake, since it only fails to match.
LITERALS = {
    "number": re.compile(r"\D*|-?\d+(\.\d+)?([eE][+-]?\d+)?"),
    "date": re.compile(r"\D*|\d{4}(-\d\d){0,2}([T ].*)?|\d\d:\d\d[\d:.]*"),
}
ISO_PATTERN = re.compile(r"[\d%_:.TZ +-]*")
# Where the year, month, day, time, hour, minute and second begin.
ISO_POSITIONS = {"1", "6", "9", "11", "12", "15", "18"}


def misuse(column: Column, node: exp.Expression) -> str | None:
    """What is wrong with the expression that takes the column's value, and how to mend it."""
    while isinstance(node.parent, WRAPPERS) or (isinstance(node.parent, exp.If) and node.arg_key != "this"):
        if isinstance(node.parent, exp.Case) and node.arg_key == "this":
            return None
        node = node.parent
    if not (use := node.parent):
        return None
    mistake = {"text": of_text, "number": of_number, "date": of_date}[column.kind](column, use)
    return mistake and f"{column.name} {mistake}"


def of_text(column: Column, use: exp.Expression) -> str | None:
    if isinstance(use, CONDITIONS) or (isinstance(use, EQUALITIES) and lacks_quotes(column, use)):
        return f"is text, such as {column.example}. Compare it with text in quotes."
    is_ranked = isinstance(use, RANGES) and any(other.is_number for other in use.iter_expressions())
    if not (is_ranked or is_arithmetic(use) or function(use) in DATE_FUNCTIONS):
        return None
    kind = "date" if function(use) in DATE_FUNCTIONS else "number"
    return (
        f"is text, such as {column.example}, and the query takes it for a {kind}. "
        f'Set `types` to {{"{column.name}": "{kind}"}}, which makes any other cell NULL, or convert it in SQL.'
    )


def of_number(column: Column, use: exp.Expression) -> str | None:
    if function(use) in DATE_FUNCTIONS and not re.search("'(unixepoch|julianday|auto)'", use.sql("sqlite")):
        return "holds numbers, not dates. Add the modifier 'unixepoch' or 'julianday', or convert it."
    if isinstance(use, COMPARISONS) and (text := misfit(use, LITERALS["number"])):
        return f"holds numbers. Write {text} in the form 1250.5, or set `as_typed`."
    while column.convention == "," and isinstance(use, exp.Replace):
        if use.expression.name == ".":
            return "is a number already, and replace() would drop its point. Use it as it is."
        use = use.parent
    return None


def of_date(column: Column, use: exp.Expression) -> str | None:
    if is_arithmetic(use):
        return "holds dates, which SQLite does not add or subtract. Use julianday() or date()."
    if isinstance(use, exp.Substring) and column.convention and use.args.get("start", use).name not in ISO_POSITIONS:
        return "holds dates in the form '2024-03-04' already. Use it as it is, or set `as_typed`."
    pattern = ISO_PATTERN if isinstance(use, exp.Like) else LITERALS["date"]
    if isinstance(use, (*COMPARISONS, exp.Like)) and (text := misfit(use, pattern)):
        return f"holds dates. Write {text} in the form '2024-03-04', or set `as_typed`."
    return None


def lacks_quotes(column: Column, use: exp.Expression) -> bool:
    """SQLite reads `true` as 1 and `01067` as 1067, and neither equals the text."""
    is_yes_or_no = YES_OR_NO.match(column.example)
    return any(
        isinstance(other, exp.Boolean) or (other.is_number and (is_yes_or_no or re.match(r"0\d", other.name)))
        for other in use.iter_expressions()
    )


def misfit(use: exp.Expression, pattern: re.Pattern[str]) -> str | None:
    strings = (other for other in use.iter_expressions() if other.is_string)
    return next((repr(string.name) for string in strings if not pattern.fullmatch(string.name)), None)


def is_arithmetic(use: exp.Expression) -> bool:
    return isinstance(use, ARITHMETIC) or function(use) == "total"


def function(use: exp.Expression) -> str:
    return str(use.name if isinstance(use, exp.Anonymous) else use.key).lower()
