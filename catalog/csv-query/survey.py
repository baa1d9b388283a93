"""Collects the forms of a column's cells, and what they say of the decimal mark and the order of dates."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from dates import date_form
from forms import EMPTY, MISSING, TOTAL_LABEL, WORD, Form
from numerals import number_form

Json = dict[str, Any]

MISSING_WORDS = {"n/a", "n.a.", "na", "nan", "null", "none", "nil", "\\n", "#n/a", "#nv", "#div/0!", "k.a."}
MISSING_MARKS = {"-", "--", "–", "—", ".", ".."}
LONGEST_VALUE = 80
TOTAL_WORDS = (
    r"(grand |sub-? ?)?(totals?|totale|totaal|totalt|totaux)|(zwischen|gesamt)?summe|sum|summa|suma|somme"
    r"|(ins)?gesamt(ergebnis)?|razem|celkem|итого|всего|合计|合計"
)
TOTAL = re.compile(rf"({TOTAL_WORDS})\W*|(sub)?total .{{1,30}}|.{{1,30}} (sub)?total", re.IGNORECASE)


class Survey:
    def __init__(self, args: Json) -> None:
        self.null_values = {value.strip() for value in args.get("null_values", [])}
        self.date_order = args.get("date_order")
        self.counts: Counter[str] = Counter()
        self.distinct: Counter[str] = Counter()  # Within each batch, which is near enough.
        self.examples: dict[Form, tuple[int, str]] = {}  # The first cell of each form, after its line.

    def add(self, lines: Sequence[int], cells: Sequence[str]) -> None:
        for cell, count in Counter(cells).items():
            form = self.form(cell.strip())
            self.counts[form.kind] += count
            self.distinct[form.kind] += 1
            if form not in self.examples:
                self.examples[form] = lines[cells.index(cell)], cell.strip()

    def form(self, cell: str) -> Form:
        if not cell or cell in self.null_values:
            return EMPTY
        if is_missing(cell):
            return MISSING
        if len(cell) > LONGEST_VALUE:
            return WORD
        form = number_form(cell)
        if form is WORD and TOTAL.fullmatch(cell):
            return TOTAL_LABEL
        # `4 Mar` has the shape of `4 kg`.
        if form is WORD or form.unit.isalpha():
            date = date_form(cell, self.date_order)
            return form if date is WORD else date
        return form

    def kind(self) -> str:
        """What most cells are."""
        numbers, dates = self.counts["number"], self.counts["date"] + self.counts["unclear date"]
        # One word that fills most of a column, such as `pending`, does not make its amounts text.
        is_wordy = all(
            tally["word"] > tally["number"] + tally["date"] + tally["unclear date"]
            for tally in (self.counts, self.distinct)
        )
        if is_wordy or (self.counts["missing"] and not numbers + dates):
            return "text"
        if dates > numbers:
            return "date"
        # One 01067 makes 80331 a code too, but not 1,250.50.
        is_bare = all(form.is_plain and not form.style for form in self.forms("number"))
        return "text" if self.counts["code"] > (0 if is_bare else numbers) else "number"

    def forms(self, kind: str) -> list[Form]:
        return [form for form in self.examples if form.kind == kind]

    def conventions(self, kind: str) -> set[str]:
        """The decimal marks or date orders that fit every cell."""
        fits = [set(form.conventions) for form in self.forms(kind) if form.conventions]
        return set.intersection(*fits) if fits else set()

    def example(self, wanted: Callable[[Form], object]) -> str | None:
        found = [example for form, example in self.examples.items() if wanted(form)]
        return f"{found[0][1][:LONGEST_VALUE]!r} on line {found[0][0]}" if found else None


def is_missing(cell: str) -> bool:
    return cell in MISSING_MARKS or cell.lower() in MISSING_WORDS
