"""Finds the period that a query names, such as "yesterday", "last week", "in March" or "3 May 2023"."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "a few": 3, "few": 3}
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_YEARS_BACK = 10

_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b\.?"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19[7-9]|20\d)\d)\b"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)})"
_UNIT = r"(?P<unit>day|week|month|year)"
_PART_OF_YEAR = r"(?:spring|summer|autumn|fall|winter|start|beginning|middle|end|half|quarter|q[1-4]|months?|weeks?|as)"
# Not within a version, a path or an identifier, such as `3.12` or `date.today()`.
_START = r"(?<![\w/\\#$])(?<!\w[.:])"
_CALENDAR = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b{_YEAR}-(?P<number>0[1-9]|1[0-2])-{_DAY}",
        rf"{_START}{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"{_START}{_MONTH} {_DAY}(?![.:]\d)(?:,? ?{_YEAR})?",
        rf"{_START}{_MONTH},? (?:of )?{_YEAR}",
        rf"{_START}(?:in|during|last|this|of|from|early|late|mid)[ -]{_MONTH}",
        rf"{_START}(?:in|during|{_PART_OF_YEAR} of) {_YEAR}",
    )
]
_RELATIVE = re.compile(
    rf"{_START}(?:(?P<near>today|this morning|yesterday|last night)"
    # "The last day of the month" is no particular day.
    rf"|(?!last (?:\w{{0,6}}day|week|month|year) of\b)"
    rf"(?:(?:last|on) (?P<weekday>{'|'.join(_WEEKDAYS)})|(?P<which>this|last|past) (?:{_COUNT} )?{_UNIT}s?)"
    rf"|{_COUNT.replace('count', 'ago')} {_UNIT.replace('unit', 'ago_unit')}s? ago)\b(?!\(|\.\w)",
    re.IGNORECASE,
)
# Names of months that are also a verb, or the usual abbreviations of separator, decimal and octal.
_AMBIGUOUS_MONTHS = ("may", "mar", "sep", "dec", "oct")
# What follows a date, but neither the verb "may" nor the number of a quantity.
_END_OF_PHRASE = re.compile(
    r"\s*(?:$|[.,;:?!)\]](?!\w))|\s+(?:and|or(?! may)|but|about|after|at|before|by|for|from|in|on|to|until|with|"
    r"regarding|i|we|you|he|she|it|they|the|a|an|my|our|that|there|this|last|what|when|where|which|while|who|why|"
    r"how|did|was|were|had)\b",
    re.IGNORECASE,
)


class Period(NamedTuple):
    spans: list[tuple[float, float]]
    """Its start and end in seconds since the epoch, for each recent year if the query gives none."""
    words: str
    """The part of the query that names it."""


def period_in(query: str, now: datetime) -> Period | None:
    """Return the period that a query names, if any. `now` is local time, without a zone."""
    for pattern in _CALENDAR:
        for date in pattern.finditer(query):
            if _is_meant_as_date(date, now) and (spans := _calendar_spans(date.groupdict(), now)):
                return Period([(start.timestamp(), end.timestamp()) for start, end in spans], date[0])
    if match := _RELATIVE.search(query):
        start, end = _relative_span({name: text.casefold() for name, text in match.groupdict("").items()}, now)
        return Period(
            [(max(start, datetime(1971, 1, 1)).timestamp(), max(end, datetime(1971, 1, 1)).timestamp())],
            match[0],
        )
    return None


def _is_meant_as_date(match: re.Match[str], now: datetime) -> bool:
    """Tell a date from words that only look like one, as in "this may break" and "in 2000 steps"."""
    month, day, year, number = (match.groupdict().get(name) for name in ("month", "day", "year", "number"))
    ends_phrase = _END_OF_PHRASE.match(match.string, match.end()) is not None
    if number or (day and year):
        return True
    if year:
        return int(year) <= now.year and (month is not None or ends_phrase)
    if month and month.casefold() in _AMBIGUOUS_MONTHS and not month.istitle():
        is_before_day = day is not None and match.start("month") < match.start("day")
        is_after_ordinal = day is not None and match.string[match.end("day")].isalpha()
        return is_before_day or is_after_ordinal or ends_phrase
    return True


def _calendar_spans(groups: dict[str, str | None], now: datetime) -> list[tuple[datetime, datetime]]:
    name = (groups.get("month") or "").casefold()[:3]
    month = int(groups.get("number") or 0) or next((n for n, m in enumerate(_MONTHS, 1) if m[:3] == name), 0)
    years = [int(year)] if (year := groups.get("year")) else range(now.year, now.year - _YEARS_BACK, -1)
    spans = []
    for each in years:
        try:
            start = datetime(each, month or 1, int(groups.get("day") or 1))
        except ValueError:
            continue
        if groups.get("day"):
            spans.append((start, start + timedelta(days=1)))
        else:
            spans.append((start, _add_months(start, 1 if month else 12)))
    return spans


def _relative_span(groups: dict[str, str], now: datetime) -> tuple[datetime, datetime]:
    today, day = now.replace(hour=0, minute=0, second=0, microsecond=0), timedelta(days=1)
    if groups["near"]:
        start = today if groups["near"] in ("today", "this morning") else today - day
        return start, start + day
    if groups["weekday"] in _WEEKDAYS:
        start = today - day * ((today.weekday() - _WEEKDAYS.index(groups["weekday"]) - 1) % 7 + 1)
        return start, start + day
    unit = day * _DAYS.get(groups["unit"] or groups["ago_unit"], 1)
    if groups["ago"]:
        middle = today + day / 2 - unit * _count(groups["ago"])
        return middle - unit / 2, middle + unit / 2
    if groups["count"] or groups["which"] == "past" or groups["unit"] == "day":
        return today - unit * _count(groups["count"] or "1"), now
    start = {"week": today - day * today.weekday(), "month": today.replace(day=1)}.get(
        groups["unit"], today.replace(month=1, day=1)
    )
    if groups["which"] == "this":
        return start, now
    if groups["unit"] == "week":
        return start - unit, start
    return _add_months(start, -1 if groups["unit"] == "month" else -12), start


def _count(text: str) -> int:
    return int(text) if text.isdigit() else _NUMBERS.get(text, 1)


def _add_months(first_of_month: datetime, months: int) -> datetime:
    year, month = divmod(first_of_month.year * 12 + first_of_month.month - 1 + months, 12)
    return datetime(year, month + 1, 1)
