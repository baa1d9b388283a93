"""Finds what keeps a column from being read in one way only, and the option that settles it."""

import json

from numerals import is_known_unit
from survey import Survey

OPTIONS = {"number": "decimal", "date": "date_order"}
CHOICES = {"number": 'the decimal mark, "." or ","', "date": "DMY, MDY or YMD"}


class Doubt(Exception):
    """Its text is the cause, and the option that settles it."""


def check_cells(name: str, kind: str, survey: Survey) -> None:
    set_type = f"Set `types` to {json.dumps({name: kind}, ensure_ascii=False)}"
    choose_type = f'{set_type} to make cells that cannot be read NULL, or to "text".'
    if kind == "date" and (unclear := survey.example(lambda form: form.kind == "unclear date")):
        raise Doubt(f"{unclear} is a duration, or has no clear day, month, year or time zone. {choose_type}")
    if stray := survey.example(lambda form: form.kind not in (kind, "missing", "empty")):
        raise Doubt(
            f"{stray} stands among {kind}s. {choose_type} "
            "Or put it in `null_values`, or if that line is the header, set `skip_lines`."
        )
    units = {form.unit: form for form in reversed(survey.forms(kind))}
    # A bare 5 goes with $5, and a day with a time on it. A bare 5 beside 5% may be 500%.
    if "%" not in units and "time of day" not in units:
        units.pop("", None)
    if len(units) > 1:
        one, other, *_ = (survey.example(form.__eq__) for form in units.values())
        cause = "currency or unit" if kind == "number" else "time zone or day"
        raise Doubt(f'{one} and {other} differ in {cause}. {set_type} to ignore that, or to "text".')
    if kind == "number" and (measure := survey.example(lambda form: not is_known_unit(form.unit))):
        raise Doubt(f'{measure} has letters after the number. {set_type} to drop them, or to "text".')


def choose_convention(kind: str, survey: Survey, option: str | None, shown_in_file: set[str]) -> str:
    fits = survey.conventions(kind)
    ambiguous = [form for form in survey.forms(kind) if form.is_ambiguous]
    if len(fits) == 1 or not ambiguous:
        return option if option in fits else min(fits, default=option or "")
    if option:
        return option
    if "DMY" in fits and all(form.style == "." for form in ambiguous):
        return "DMY"  # No country writes the month first with dots.
    if len(shown_in_file) == 1 and shown_in_file <= fits:
        return min(shown_in_file)
    example = survey.example(lambda form: form in ambiguous)
    raise Doubt(f"{example} can be read in more than one way. Set `{OPTIONS[kind]}` to {CHOICES[kind]}.")
