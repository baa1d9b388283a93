"""Finds the rows below the data: totals that add up, and remarks."""

import math
import re
from collections.abc import Callable, Iterable

from csv_header import Record, Row, filled, has_gap
from numerals import to_number
from survey import LONGEST_VALUE, TOTAL, TOTAL_WORDS

MOST_ROWS = 20
# These may as well be data, so they count only if the row adds up.
MAYBE_TOTAL = re.compile(rf".{{0,40}}\b({TOTAL_WORDS}|all|overall)\b.*", re.IGNORECASE)
STATISTIC = re.compile(r"(average|avg|mean|median|count|min(imum)?|max(imum)?)\W*", re.IGNORECASE)
REMARK = re.compile(
    r"[*#©] |(sources?|notes?|quelle|stand) ?:"
    r"|(\w+ )?(generated|exported|printed|created|downloaded)( on| by| at|:| \d)"
    r"|end of |page \d|\(?\d+ (rows?|records?)\b",
    re.IGNORECASE,
)


def find_footer(tail: list[Record], cells_of: Callable[[int], Iterable[str]]) -> list[Record]:
    """The end of `tail` that is not data. `cells_of` gives a whole column."""
    end = len(tail)
    if end < 2 or len(tail[0][1]) < 2:
        return []
    sums: dict[tuple[int, str], float] = {}

    def adds_up(index: int, tolerance: float) -> bool:
        for position, cell in enumerate(tail[index][1]):
            for decimal in ".,":
                if value := amount(cell, decimal):
                    if (position, decimal) not in sums:
                        sums[position, decimal] = math.fsum(amount(other, decimal) for other in cells_of(position))
                    below = sum(amount(row[position], decimal) for _, row in tail[index:])
                    if math.isclose(sums[position, decimal] - below, value, rel_tol=tolerance):
                        return True
        return False

    for index in range(len(tail) - 1, 0, -1):
        row = tail[index][1]
        label = filled(row)[0]
        if MAYBE_TOTAL.fullmatch(label) and adds_up(index, 1e-3):  # The cells may be rounded.
            end = index
        elif not row[0].strip() and index > 1 and has_no_words(row) and all(cells[0] for _, cells in tail[:index]):
            if adds_up(index, 1e-9):
                end = index
        elif len(filled(row)) <= 2 and (REMARK.match(label) or is_lone_line(tail, index)):
            end = index if end == index + 1 else end
        elif not (len(filled(row)) == 1 or TOTAL.fullmatch(label) or STATISTIC.fullmatch(label)):
            break
    return tail[end:]


def is_lone_line(tail: list[Record], index: int) -> bool:
    """Whether it is a phrase with only such lines between it and a blank one above."""
    if len(filled(tail[index][1])) > 1 or index == 0 or has_no_words(tail[index][1]):
        return False
    return has_gap(tail[index - 1], tail[index]) or is_lone_line(tail, index - 1)


def has_no_words(row: Row) -> bool:
    return all(len(cell) <= LONGEST_VALUE and to_number(cell, ".") is not None for cell in filled(row))


def amount(cell: str, decimal: str) -> float:
    return (len(cell) <= LONGEST_VALUE and to_number(cell.strip(), decimal)) or 0
