"""Decides from all its cells how a column is read. One that stays in doubt is kept as it is typed."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from dates import to_date
from doubts import OPTIONS, Doubt, check_cells, choose_convention
from numerals import to_number
from survey import LONGEST_VALUE, Json, Survey, is_missing

# Names under which 1.10 and 612 345 678 are not amounts.
CODE_NAME = re.compile(
    r"(.*[\W_])?(version|release|(tele)?phone|telefon|tel|fax)([\W_]?(no|number))?\.?", re.IGNORECASE
)

# Exporters write `="01067"` to keep Excel from dropping the zero.
TEXT_FORMULA = re.compile(r'\A="([^"]*)"\Z')


@dataclass
class Column:
    name: str
    kind: str  # text, number or date
    read: Callable[[str], object]
    type: str = "TEXT"
    example: str = ""
    doubt: str = ""
    convention: str = ""


def read_columns(table: str, surveys: dict[str, Survey], args: Json, notes: list[str]) -> list[Column]:
    kinds = {name: chosen_kind(table, name, args) or guess_kind(name, survey) for name, survey in surveys.items()}
    # What the file's other columns show of its decimal mark and its order of dates.
    shown = {
        kind: {min(fits) for name in kinds if kinds[name] == kind and len(fits := surveys[name].conventions(kind)) == 1}
        for kind in OPTIONS
    }
    columns = []
    for name, survey in surveys.items():
        kind, column = kinds[name], text_column(name, survey, args["as_typed"])
        try:
            if kind != "text":
                if not chosen_kind(table, name, args):
                    check_cells(name, kind, survey)
                convention = choose_convention(kind, survey, args.get(OPTIONS[kind]), shown[kind])
                column = value_column(name, kind, survey, convention)
                notes += [f"{table}.{name}: {note}" for note in describe(column, survey)]
        except Doubt as doubt:
            column.doubt = f"{table}.{name} is ambiguous: {doubt}"
            notes.append(f"{column.doubt} Until then it can only be shown, as it is typed.")
        columns.append(column)
    return columns


def chosen_kind(table: str, name: str, args: Json) -> str | None:
    types = {key.lower(): kind for key, kind in args.get("types", {}).items()}
    return types.get(f"{table}.{name}".lower()) or types.get(name.lower()) or ("text" if args["as_typed"] else None)


def guess_kind(name: str, survey: Survey) -> str:
    kind = survey.kind()
    cells = [cell for form, (_, cell) in survey.examples.items() if form.kind == kind]
    # Whole numbers, and dates with a full year, are that under any name.
    is_clear = cells and all(re.search(r"^\d+$" if kind == "number" else r"\d{4}", cell) for cell in cells)
    return "text" if CODE_NAME.fullmatch(name) and not is_clear else kind


def text_column(name: str, survey: Survey, as_typed: bool) -> Column:
    def read(cell: str) -> str | None:
        text = cell.strip()
        if not text or text in survey.null_values:
            return None
        return cell if as_typed else TEXT_FORMULA.sub(r"\1", text)

    word = survey.example(lambda form: form.kind in ("word", "code"))
    return Column(name, "text", read, example=word or survey.example(lambda form: form.kind != "empty") or "''")


def value_column(name: str, kind: str, survey: Survey, convention: str) -> Column:
    forms = survey.forms(kind)
    convert: Callable[[str, str], object] = to_number if kind == "number" else to_date
    # ISO text is left alone if it is all written one way, since it then sorts.
    is_iso = kind == "date" and all(form.is_plain for form in forms) and len({form.style for form in forms} - {"-"}) < 2
    is_iso = is_iso and all(form.kind in (kind, "missing", "empty") for form in survey.examples)

    def read(cell: str) -> object:
        text = cell.strip()
        if not text or text in survey.null_values or is_missing(text) or len(text) > LONGEST_VALUE:
            return None
        return text if is_iso else convert(text, convention)

    is_real = any(isinstance(read(cell), float) for _, cell in survey.examples.values())
    sql_type = "TEXT" if kind == "date" else "REAL" if is_real else "INTEGER"
    return Column(name, kind, read, sql_type, convention=convention)


def describe(column: Column, survey: Survey) -> list[str]:
    """An example of each way in which the cells were changed or a doubt was settled."""
    notes: dict[str, str] = {}
    for form, (_, cell) in sorted(survey.examples.items(), key=lambda item: not item[0].is_ambiguous):
        value = column.read(cell)
        is_same = value == cell or (column.kind == "number" and form.is_plain and not form.is_ambiguous)
        if form.kind != "empty" and not is_same:
            shown = "NULL" if value is None else f"{value} in UTC" if form.unit == "zone" else value
            notes.setdefault(form.kind, f"cells such as {cell[:LONGEST_VALUE]!r} were read as {shown}.")
    return list(notes.values())
