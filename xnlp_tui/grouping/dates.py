"""Dates and timestamps as people write them, and the days, weeks or months that they fall in.

A timestamp belongs to the day that it shows, whatever its time zone. Seconds since 1970 are read in UTC.
"""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from xnlp_tui.data.headings import plain

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<m>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<y>(?:\d\d)?\d\d)"
_FORMS = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?{form}(?:$|[ ,T_:(（])", re.IGNORECASE)
    for form in (
        r"(?P<y>\d{4})[-/.年] ?(?P<m>\d\d?)[-/.月] ?(?P<d>\d\d?)[日.]?",
        r"(?P<a>\d\d?)[-/.] ?(?P<b>\d\d?)[-/.] ?(?P<y>\d{4})",
        r"(?P<a>\d\d?)/(?P<b>\d\d?)/(?P<y>\d\d)",
        r"(?P<a>\d\d)[-.](?P<b>\d\d)[-.](?P<y>\d\d)",  # padded, since 1.2.10 is a version
        rf"{_DAY}[-/ ]+{_MONTH}[-/, ]+{_YEAR}",
        rf"{_MONTH} +{_DAY} [\d:]{{8}}(?: \S+)? (?P<y>\d{{4}})",
        rf"{_MONTH}[-/ ]+{_DAY}[-/, ]+{_YEAR}",
    )
]
_ABOUT_TIME = re.compile(r"date|time|epoch|created|updated|(^|_)(ts|dt|ds|at|day|when|utc)$|日")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[T_ ]?\d{6}Z?)?")
_SINCE_1970 = re.compile(r"([12]\d{9})(?:\d{3}){0,3}(?:\.\d+)?")  # seconds, or their thousandths, and so on

_PERIODS: list[tuple[int, Callable[[date], str]]] = [  # each with the most that a table should have
    (31, date.isoformat),
    (27, lambda day: f"week of {day - timedelta(day.weekday())}"),
    (36, lambda day: day.isoformat()[:7]),
    (10_000, lambda day: day.isoformat()[:4]),
]


class WrittenDay(NamedTuple):
    """03/04/2025 has two readings, and only the rest of its column shows which is meant."""

    day_first: date | None
    month_first: date | None


def is_about_time(heading: str) -> bool:
    return bool(_ABOUT_TIME.search(plain(heading)))


def written_day(text: str, may_be_number: bool) -> WrittenDay | None:
    """A plain number is a date only where its heading says so."""
    if may_be_number and (seconds := _SINCE_1970.fullmatch(text)):
        day = date(1970, 1, 1) + timedelta(seconds=int(seconds[1]))
        return WrittenDay(day, day)
    if may_be_number and (compact := _COMPACT.fullmatch(text)):
        text = "-".join(compact.groups())
    for form in _FORMS:
        if match := form.match(text):
            parts = match.groupdict()
            day_first = _date(parts["y"], parts.get("m") or parts["b"], parts.get("d") or parts["a"])
            month_first = _date(parts["y"], parts["a"], parts["b"]) if "a" in parts else day_first
            return WrittenDay(day_first, month_first) if day_first or month_first else None
    return None


def settled(days: Collection[WrittenDay]) -> tuple[list[date], str | None]:
    """Takes the order under which more dates exist, or else under which they lie closer together.

    Where no date proves the order, the second value names the one that was taken.
    """

    def read(order: int) -> list[date]:
        return [found for day in days if (found := day[order] or day[1 - order])]

    readings = read(0), read(1)
    impossible = [sum(day[order] is None for day in days) for order in (0, 1)]
    order = min((0, 1), key=lambda each: (impossible[each], max(readings[each]) - min(readings[each])))
    is_proved = readings[0] == readings[1] or (impossible[1 - order] and not impossible[order])
    return readings[order], None if is_proved else ("day first", "month first")[order]


def periods(days: Collection[date]) -> list[str]:
    """Each one's day, week, month or year: the shortest of which there are few enough. Names sort by time."""
    named = (([name(day) for day in days], most) for most, name in _PERIODS)
    return next(names for names, most in named if len(set(names)) <= most)


def _date(year: str, month: str, day: str) -> date | None:
    century = 0 if len(year) == 4 else 2000 if int(year) < 70 else 1900
    with suppress(ValueError):
        return date(century + int(year), int(month) if month.isdigit() else _MONTHS.index(month.lower()) + 1, int(day))
    return None
