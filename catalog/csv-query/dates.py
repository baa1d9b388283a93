"""Reads dates and times, and writes them as the ISO text that SQLite sorts and computes with."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta, timezone
from functools import lru_cache

from dateutil import parser
from days import Readings, read_day, starts_with_other_word
from forms import UNCLEAR_DATE, WORD, Form

TIME = re.compile(
    r"(?:^|(?P<joint>[T ]))(?P<clock>\d\d?:\d\d)(?P<seconds>:[0-5]\d(?:[.,]\d+)?)?(?P<half>\s?[aApP]\.?[mM]\.?)?"
    r"\s?(?P<zone>(?:Z|UTC|GMT)?(?:[+-]\d\d?(?::?\d\d)?)?)(?P<year> \d{4})?(?P<rest> ?[^\W\d]{1,5})?$"
)
DIGIT = re.compile(r"\d")
DATE_AS_NUMBER = re.compile(r"\d{8}|\d{5}([.,]\d+)?", re.ASCII)
SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30)
DURATION = re.compile(r"\d+(:[0-5]\d){1,2}")
DATE_LIKE = re.compile(r"(\d\d?[./-]\d\d?[./-]|\d\d?[ .-]+[^\W\d]+[ .,-]+|[^\W\d]+\.? \d\d?, )(19|20)\d\d(?![\w-])")


def date_form(cell: str, order: str | None) -> Form:
    form = read_form(cell, order) if DIGIT.search(cell) and not starts_with_other_word(cell) else WORD
    # As plain text, a duration or a date in an unknown spelling would sort wrongly without a word.
    return UNCLEAR_DATE if form is WORD and (DATE_LIKE.match(cell) or DURATION.fullmatch(cell)) else form


def read_form(cell: str, order: str | None) -> Form:
    if not (match := ":" in cell and TIME.search(cell)):
        return read_day(cell, order == "YMD")[0]
    day, _, clock = read_moment(match, order)
    if day.kind != "date":
        return day
    if not clock or match["rest"]:
        return UNCLEAR_DATE if match.start() else WORD
    is_plain = day.is_plain and match["clock"][2] == ":" and not match["half"] and is_iso_zone(match["zone"])
    unit = "time of day" if not match.start() else "zone" if match["zone"] else "no zone"
    style = f"{match['joint']}{match['zone']}" if is_plain else day.style
    return Form("date", day.conventions, day.is_ambiguous, unit, is_plain, style)


def to_date(cell: str, order: str) -> str | None:
    """ISO text, or None if the cell is no date. `order` counts only where the cell leaves it open."""
    if DATE_AS_NUMBER.fullmatch(cell):
        return from_number(cell)
    if not (match := ":" in cell and TIME.search(cell)):
        return pick(read_day(cell, order == "YMD")[1], order)
    _, readings, clock = read_moment(match, order)
    day = pick(readings, order)
    if day is None or not clock or match["rest"]:
        return None
    seconds = (match["seconds"] or "").replace(",", ".")
    if not day:
        return clock.isoformat()[:5] + seconds
    moment = datetime.combine(datetime.fromisoformat(day), clock)
    if moment.tzinfo:
        with suppress(OverflowError):  # The years 1 and 9999 stand for never.
            moment = moment.astimezone(timezone.utc)
    return moment.isoformat(" ")[:16] + (seconds or ":00")


def from_number(cell: str) -> str | None:
    """For 20240304, or a spreadsheet's count of days. Such a column holds dates only if `types` says so."""
    if len(cell) == 8 and cell.isdigit():
        return to_date(f"{cell[:4]}-{cell[4:6]}-{cell[6:]}", "YMD")
    moment = SPREADSHEET_DAY_ZERO + timedelta(seconds=round(float(cell.replace(",", ".")) * 86_400))
    return moment.date().isoformat() if cell.isdigit() else moment.isoformat(" ")


def read_moment(match: re.Match[str], order: str | None) -> tuple[Form, Readings, time | None]:
    clock = read_clock(match["clock"] + (match["half"] or ""), match["zone"])
    if not match.start():
        return Form("date", is_plain=True), {"": ""}, clock
    form, readings = read_day(match.string[: match.start()] + (match["year"] or ""), order == "YMD")
    return (UNCLEAR_DATE, {}, None) if form.style == "month" else (form, readings, clock)


@lru_cache(maxsize=100_000)
def read_clock(clock: str, zone: str) -> time | None:
    """Is given no seconds, so that a day has few enough times to remember."""
    # dateutil turns the sign round in GMT+2, as POSIX does and people do not.
    offset = zone.lstrip("ZUTCGM") or ("+00:00" if zone else "")
    try:
        moment: datetime = parser.parse(f"{clock} {offset}")
        moment.utcoffset()  # Fails if it is a day or more.
    except (ValueError, OverflowError):
        return None
    return moment.timetz()


def is_iso_zone(zone: str) -> bool:
    return zone in ("", "Z") or (len(zone) == 6 and zone[3] == ":")


def pick(readings: Readings, order: str) -> str | None:
    return readings.get(order) or next(iter(readings.values()), None)
