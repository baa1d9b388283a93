"""Finds the delimiter of a CSV, and its header below any title or metadata."""

import csv
import re
from collections.abc import Iterable, Iterator

Row = list[str]
Record = tuple[int, Row]  # A row, after the number of its first line.

DELIMITERS = ",;\t|"
MOST_ROWS_ABOVE = 50
VALUE = re.compile(r"\W*\d[^a-z]*|\d+\W+\w+\W+\d+|\W*(n/?a|null)|-", re.IGNORECASE)
YEAR = re.compile(r"(19|20)\d\d")
REMARK = re.compile(r"(#|//).*|.*:")

csv.field_size_limit(2**30)


def split(lines: Iterable[str], delimiter: str, first_line: int, strict: bool = True) -> Iterator[Record]:
    """The rows that are not blank."""
    reader = csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)
    line = first_line
    try:
        for row in reader:
            if "".join(row).strip():
                yield line, row
            line = first_line + reader.line_num
    except csv.Error as error:
        raise ValueError(f"Line {line}: {error}. Close each quote, and double one inside a field.") from None


def find_layout(sample: list[str], delimiter: str | None, may_have_title: bool) -> tuple[str, int]:
    """The delimiter that splits the most rows to the width of their header, and the count of lines above that."""
    tables: dict[str, list[Record]] = {}
    for candidate in delimiter or DELIMITERS:
        records = list(split(sample, candidate, 0, strict=False))
        tables[candidate] = records[find_header(records) if may_have_title else 0 :]
    fits = {candidate: fit(table) for candidate, table in tables.items() if table and len(table[0][1]) > 1}
    best = [candidate for candidate in fits if fits[candidate] == max(fits.values())]
    if len(best) > 1:
        raise ValueError(f"The CSV splits as well on {best[0]!r} as on {best[1]!r}. Set `delimiter`.")
    if best:
        delimiter = best[0]
    elif not delimiter:
        # One column, whose commas may be in numbers. Any other split leads to the error that names `skip_lines`.
        is_numeric = all(VALUE.fullmatch(row[0]) for _, row in tables[";"][1:])
        cells = {mark: sum(len(row) > 1 for _, row in table) for mark, table in tables.items()}
        common = [mark for mark in tables if cells[mark] * 2 >= len(tables[mark]) and not (is_numeric and mark == ",")]
        delimiter = max(common, key=cells.__getitem__, default=";" if is_numeric else ",")
    return delimiter, tables[delimiter][0][0] if tables[delimiter] else 0


def fit(table: list[Record]) -> tuple[int, int]:
    widths = [len(row) for _, row in table]
    return sum(1 if 1 < width <= widths[0] else -2 for width in widths), widths.count(widths[0])


def find_header(records: list[Record]) -> int:
    """The last row that can be a header with all the rows above it as a preamble, or else the first."""
    candidates = range(1, min(len(records) - 1, MOST_ROWS_ABOVE + 1))
    return max((index for index in candidates if starts_table(records, index)), default=0)


def starts_table(records: list[Record], index: int) -> bool:
    row = records[index][1]
    above = [cells for _, cells in records[:index]]
    below = [cells for _, cells in records[index + 1 : index + 21]]
    if not most(reach(cells) <= len(row) and (len(cells) > 1 or len(row) == 1) for cells in below):
        return False
    is_apart = has_gap(*records[index - 1 : index + 1]) and not has_gap(*records[index : index + 2])
    is_widest = all(reach(cells) < reach(row) for cells in above)
    if is_widest and all(len(filled(cells)) == 1 for cells in above):
        has_word = not all(map(VALUE.fullmatch, filled(row)))
        heads_years = any(YEAR.fullmatch(cell) for cell in below[0])
        return are_names(row, fewest_years=2 if heads_years else 1) or (has_word and (is_apart or len(filled(row)) > 2))
    if not are_names(row):
        return False

    columns = [position for position, name in enumerate(row) if name.strip()]
    heads_values = any(most(re.search(r"\d", "".join(cells[at : at + 1])) for cells in below) for at in columns)
    is_below_remarks = all(len(filled(cells)) == 1 or REMARK.fullmatch(filled(cells)[0]) for cells in above)
    if is_widest:
        return heads_values or is_apart or is_below_remarks
    # `key,value` lines look like a table of two columns, so it takes more to tell them from one.
    if is_apart:
        is_title = index == 1 and len(above[0]) != len(row)
        return heads_values and (is_title or is_below_remarks or all(len(filled(cells)) <= 2 for cells in above))
    return heads_values and is_below_remarks and any(REMARK.fullmatch(filled(cells)[0]) for cells in above)


def are_names(row: Row, fewest_years: int = 2) -> bool:
    values = [cell for cell in filled(row) if VALUE.fullmatch(cell)]
    return not values or (fewest_years <= len(values) < len(row) and all(map(YEAR.fullmatch, values)))


def has_gap(upper: Record, lower: Record) -> bool:
    """Whether a blank line parts the two."""
    return lower[0] - upper[0] > 1 + "".join(upper[1]).count("\n")


def filled(row: Row) -> Row:
    return [text for cell in row if (text := cell.strip())]


def reach(row: Row) -> int:
    """The width without the empty cells that a spreadsheet pads a row with."""
    return max(position for position, cell in enumerate(row, 1) if cell.strip())


def most(facts: Iterable[object]) -> bool:
    return sum(1 if fact else -1 for fact in facts) >= 0
