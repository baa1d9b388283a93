"""Reads numbers as spreadsheets write them."""

import re
import unicodedata
from functools import cache, lru_cache

from babel.numbers import list_currencies
from forms import CODE, LOCALES, WORD, Form

# Most of the work is done once for each shape. Zeros are kept, since a leading one marks a code.
SHAPE = str.maketrans("23456789−–\xa0\u202f\u2009’", "11111111--   '")
UNIT = r"[^\d\s()+,.'-]{1,4}\.?"
PARTS = re.compile(
    rf"(?P<before>[-+( ]*)(?:(?P<prefix>{UNIT})(?P<between>[-+( ]*))?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?:[.,]-)?(?P<exponent>[eE](?:-\d{1,3}|\+?\d{1,2}))?"
    rf"(?P<after>[-) ]*)(?:(?P<suffix>{UNIT})(?P<end>[-) ]*))?",
    re.ASCII,
)
# By decimal mark. Digits are grouped in threes, or in India in twos before the last three.
DIGITS = {
    mark: re.compile(rf"(\d*|1\d?\d?([{marks}])\d{{3}}(\2\d{{3}})*|1\d?([{marks}]\d\d)+[{marks}]\d{{3}})([{mark}]\d+)?")
    for mark, marks in {".": ",' ", ",": ".' "}.items()
}
# After these signs, `1,204` is never a price with three decimals, as it may be for fuel in euros.
COMMA_GROUPED = {"$", "£", "¥", "₹", "₩"}
ACCOUNTING_ZERO = re.compile(rf"({UNIT}) *-+|-+ *({UNIT})")
PLAIN = re.compile(r"-?\d+(\.\d+)?([eE][+-]?\d+)?")
# A leading zero, more digits than an integer holds, a phone number, or the like of 12E3.
CODE_SHAPE = re.compile(r"0[\d ][\d .,]*|-?\d{19,}|\+[\d ]{9,}|\d+[eE]\d+", re.ASCII)
IP_ADDRESS = re.compile(r"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.|$)){4}")


def number_form(cell: str) -> Form:
    if cell.count(".") == 3 and IP_ADDRESS.fullmatch(cell):
        return CODE
    form = read_shape(cell.translate(SHAPE))[0]
    return form._replace(is_plain=False) if form.is_plain and not cell.isascii() else form


def to_number(cell: str, decimal: str) -> int | float | None:
    """The value, or None for a word. `decimal` counts only where the cell leaves it open."""
    form, sign, digits, exponent = read_shape(cell.translate(SHAPE))
    if form is WORD:
        return None
    if form.conventions and decimal not in form.conventions:
        decimal = min(form.conventions)
    text = (
        sign
        + (cell[digits].translate(plain_digits(decimal)) or "0")
        + cell[exponent].replace("−", "-").replace("–", "-")
    )
    return int(text) if text.lstrip("-").isdigit() and abs(int(text)) < 2**63 else float(text)


@lru_cache(maxsize=50_000)
def read_shape(shape: str) -> tuple[Form, str, slice, slice]:
    """The form, the sign, and where the digits and the exponent are."""
    nowhere = slice(0)
    if (zero := ACCOUNTING_ZERO.fullmatch(shape)) and is_currency(zero[1] or zero[2]):
        return Form("number", unit=zero[1] or zero[2]), "", nowhere, nowhere
    no_number = WORD, "", nowhere, nowhere
    if not (match := PARTS.fullmatch(shape)):
        return no_number
    part = match.groupdict("")
    signs = (part["before"] + part["between"] + part["after"] + part["end"]).replace(" ", "")
    marks = frozenset(mark for mark, pattern in DIGITS.items() if pattern.fullmatch(part["digits"]))
    if not marks or signs not in ("", "+", "-", "()") or (part["prefix"] and not is_currency(part["prefix"])):
        return no_number
    if part["prefix"] in COMMA_GROUPED and "," in part["digits"] and len(marks) > 1:
        marks = frozenset(".")
    has_mark = "." in part["digits"] or "," in part["digits"]
    is_measure = part["after"].endswith(" ") or has_mark or part["prefix"]  # 12 kg, 1.5kg or $2M, but not 12a.
    if part["suffix"] and not (is_measure or is_known_unit(part["suffix"])):
        return no_number

    form = Form(
        "number",
        conventions=marks if has_mark else frozenset(),
        is_ambiguous=has_mark and len(marks) > 1,
        unit=f"{part['prefix']} {part['suffix']}".strip(),
        is_plain=bool(PLAIN.fullmatch(shape)),
        style="exponent" if part["exponent"] else "".join(mark for mark in ".," if mark in part["digits"]),
    )
    sign = "-" if signs in ("-", "()") else ""
    return (
        CODE if CODE_SHAPE.fullmatch(shape) else form,
        sign,
        slice(*match.span("digits")),
        slice(*match.span("exponent")),
    )


@cache
def plain_digits(decimal: str) -> dict[int, str | None]:
    return {ord(mark): "." if mark == decimal else None for mark in ".,' \xa0\u202f\u2009’"}


def is_known_unit(unit: str) -> bool:
    return all(word == "%" or is_currency(word) for word in unit.split())


def is_currency(unit: str) -> bool:
    return any(unicodedata.category(letter) == "Sc" for letter in unit) or unit.rstrip(".") in currency_names()


@cache
def currency_names() -> set[str]:
    """Such as EUR, kr and zł. A single letter more often begins a code."""
    signs = {sign.rstrip(".") for locale in LOCALES for sign in locale.currency_symbols.values()}
    return {name for name in signs | list_currencies() if len(name) > 1}
