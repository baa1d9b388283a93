"""Finds the rows below the data: totals that add up, and remarks."""

import math
import re
from collections.abc import Callable, Iterable
from functools import cache

from csv_header import Record, filled, has_gap
from numerals import to_number
from survey import LONGEST_VALUE, TOTAL, TOTAL_WORDS

MOST_ROWS = 20
ONLY_TOTAL = re.compile(rf"({TOTAL_WORDS})( general| général| geral)?\W*", re.IGNORECASE)
MAYBE_TOTAL = re.compile(rf".{{0,40}}\b({TOTAL_WORDS}|all|overall)\b.*", re.IGNORECASE)
STATISTIC = re.compile(r"(average|avg|mean|median|count|min(imum)?|max(imum)?)\W*", re.IGNORECASE)
REMARK = re.compile(
    r"[*#©] |```$|(sources?|notes?|quelle|stand) ?:|end of (report|file|data)|page \d+ of|\(?\d+ (rows?|records?)\b"
    r"|(\w+ )?(generated|exported|printed|created|downloaded)( on\b| by\b| at\b|:| \d)",
    re.IGNORECASE,
)

# The sum of a whole column, by its position and a decimal mark.
Sums = Callable[[int, str], float]


def find_footer(tail: list[Record], cells_of: Callable[[int], Iterable[str]]) -> list[Record]:
    """The end of `tail` that is not data. `cells_of` gives a whole column."""

    @cache
    def sums(position: int, decimal: str) -> float:
        return math.fsum(amount(cell, decimal) for cell in cells_of(position))

    start = len(tail)
    for index in range(len(tail) - 1, 0, -1):
        cells = filled(tail[index][1])
        if len(tail[index][1]) < 2:
            break
        if is_total(tail, index, sums) or (start == index + 1 and is_remark(tail, index)):
            start = index
        # These go only with a row of totals above them.
        elif not (len(cells) == 1 or TOTAL.fullmatch(cells[0]) or STATISTIC.fullmatch(cells[0])):
            break
    return tail[start:]


def is_total(tail: list[Record], index: int, sums: Sums) -> bool:
    """The less a row's label says, the better it must add up."""
    row = tail[index][1]
    label = filled(row)[0]

    def adds_up(position: int, tolerance: float) -> bool:
        for decimal in ".,":
            above = sums(position, decimal) - sum(amount(cells[position], decimal) for _, cells in tail[index:])
            if math.isclose(above, amount(row[position], decimal), rel_tol=tolerance):
                return True
        return False

    numbers = [position for position, cell in enumerate(row) if amount(cell, ".")]
    if ONLY_TOTAL.fullmatch(label):
        return any(adds_up(position, 1e-3) for position in numbers)  # The cells may be rounded.
    lacks_label = not row[0].strip() and amount(label, ".") and all(cells[0].strip() for _, cells in tail[:index])
    if index < 2 or not (lacks_label or MAYBE_TOTAL.fullmatch(label)):
        return False
    return sum(1 if adds_up(position, 1e-5) else -1 for position in numbers) > 0


def is_remark(tail: list[Record], index: int) -> bool:
    """Whether it begins as remarks do, or is one of some lone phrases below a blank line."""
    cells = filled(tail[index][1])
    if len(cells) <= 2 and REMARK.match(cells[0]):
        return True
    if index == 0 or len(cells) > 1 or len(cells[0].split()) < 3:
        return False
    return has_gap(tail[index - 1], tail[index]) or is_remark(tail, index - 1)


def amount(cell: str, decimal: str) -> float:
    return (len(cell) <= LONGEST_VALUE and to_number(cell.strip(), decimal)) or 0
