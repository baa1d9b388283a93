"""Reads a date without a time. A file has few distinct days, so each is parsed once."""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import cache, lru_cache

from dateutil import parser
from forms import LOCALES, UNCLEAR_DATE, WORD, Form

# ISO text by date order, or under "" if the order is plain to see.
Readings = dict[str, str]

NUMERIC = re.compile(r"(\d{4}|\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?", re.ASCII)
EAST_ASIAN = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
MONTH_AND_YEAR = re.compile(r"(\d\d?)/((?:19|20)\d\d)", re.ASCII)
WORDS = re.compile(r"[^\W\d]+")
FILLERS = {"st", "nd", "rd", "th", "of", "the", "at", "de", "del", "den", "er", "um", "à", "feira", "r", "г", "р"}
ENGLISH = parser.parserinfo.MONTHS


class Calendar(parser.parserinfo):  # type: ignore[misc]
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """A two-digit year is at most 20 years ahead, so that birthdays are in the past."""
        latest = date.today().year + 20
        return year if century_specified or year > 99 else latest - (latest - year) % 100


CALENDAR = Calendar()


@lru_cache(maxsize=100_000)
def read_day(text: str, may_start_with_year: bool) -> tuple[Form, Readings]:
    text = EAST_ASIAN.sub(r"\1/\2/\3", text)
    months, weekdays = names()
    words = [word for word in WORDS.findall(text.lower()) if word not in FILLERS]
    if not all(word in months or word in weekdays for word in words):
        return WORD, {}
    digits = WORDS.sub(" ", text).strip(" ,.")
    if numeric := NUMERIC.fullmatch(digits):
        return read_numeric(numeric, may_start_with_year)
    if not words and (match := MONTH_AND_YEAR.fullmatch(text)) and 1 <= int(match[1]) <= 12:
        return Form("date", style="month"), {"": f"{match[2]}-{match[1]:0>2}"}
    # The last counts, since `mar` in front is Tuesday in Spanish.
    if not (named := [word for word in words if word in months]) or not re.search(r"\d", text):
        return WORD, {}
    return read_named(ENGLISH[months[named[-1]] - 1][0], re.findall(r"\d+", text))


def starts_with_other_word(text: str) -> bool:
    """A quick way to pass over most text."""
    if not (match := WORDS.match(text)):
        return False
    months, weekdays = names()
    word = match[0].lower()
    return word not in months and word not in weekdays and word not in FILLERS


def read_numeric(match: re.Match[str], may_start_with_year: bool) -> tuple[Form, Readings]:
    first, mark, second, third = match.groups()
    if len(first) == 4:
        orders = {"": (first, second, third)}
    else:
        orders = {"DMY": (third, second, first), "MDY": (third, first, second)}
        if may_start_with_year or mark == "-":
            orders["YMD"] = (first, second, third)
    readings = {}
    for order, (year, month, day) in orders.items():
        with suppress(ValueError):
            if len(year) > 1:
                readings[order] = date(CALENDAR.convertyear(int(year), len(year) > 2), int(month), int(day)).isoformat()
    if readings and mark == "." and len(first + second + third) < 6:
        return UNCLEAR_DATE, readings  # 1.2.10 may be a version.
    is_ambiguous = len(set(readings.values())) > 1
    form = Form("date", frozenset(readings) - {""}, is_ambiguous, is_plain=readings.get("") == match.string, style=mark)
    return form if readings else WORD, readings


def read_named(month: str, numbers: list[str]) -> tuple[Form, Readings]:
    text = " ".join([numbers[0], month, *numbers[1:]])
    try:
        # What the text leaves out comes from the default, so two defaults show it.
        one, other = (parser.parse(text, CALENDAR, default=datetime(year, 1, day)) for year, day in [(4, 1), (8, 2)])
    except (ValueError, OverflowError):
        return UNCLEAR_DATE, {}
    if one == other and len(numbers) == 2:
        return Form("date"), {"": one.date().isoformat()}
    if one.year == other.year and len(numbers) == 1 and len(numbers[0]) == 4:
        return Form("date", style="month"), {"": one.isoformat()[:7]}
    return UNCLEAR_DATE, {}


@cache
def names() -> tuple[dict[str, int], set[str]]:
    """The numbers of the months by name, and the names of the weekdays."""
    months, weekdays = {"sept": 9, "mrz": 3}, set()
    for locale in LOCALES:
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                months |= {name.lower().rstrip("."): number for number, name in locale.months[context][width].items()}
                weekdays |= set(WORDS.findall(" ".join(locale.days[context][width].values()).lower()))
    return months, weekdays
