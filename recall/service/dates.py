"""Parses the dates that people give in arguments, and formats dates for them to read."""

import re
from datetime import UTC, date, datetime, time, timedelta

from logs import clock
from logs.errors import BadInput

_AGO = re.compile(r"(?:(?:last|past) )?(\d{1,5}|an? |past ) ?(h|d|w|(?:hour|day|week|month|year)s?)(?: ago)?")
_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24, "y": 365 * 24}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_LAST_MOMENT = timedelta(milliseconds=-1)


def parse_bound(argument: str, text: str, *, end_of_day: bool = False) -> str:
    """Return the timestamp for an age such as `3d`, a period such as `last week`, or an ISO date or time.

    Times are local unless they have a zone. A date or a period stands for its first moment or, with `end_of_day`, for
    its last. `argument` is the name that an error gives.
    """
    text = text.strip()
    words = " ".join(re.split(r"[\s_-]+", text[:100].lower()))
    try:
        if ago := _AGO.fullmatch(words):
            count = int(ago[1]) if ago[1].isdigit() else 1
            return clock.written(datetime.now(UTC) - timedelta(hours=count * _HOURS[ago[2][0]]))
        if period := days_of(words, date.today()):
            first, following = (datetime.combine(day, time()).astimezone() for day in period)
            return clock.written(following + _LAST_MOMENT if end_of_day else first)
        moment = datetime.fromisoformat(text)
        if end_of_day and len(text) <= len("2026-03-14"):
            moment += timedelta(days=1) + _LAST_MOMENT
        # The platform cannot give a zone to the calendar's first and last days.
        return clock.written(moment if moment.tzinfo or not 1970 < moment.year < 3000 else moment.astimezone())
    except (ValueError, OverflowError) as error:
        raise BadInput(
            f"{argument} must be a date such as 2026-03-14, a time such as 2026-03-14T09:30, an age such as 12h, 3d or "
            f"2w, today, yesterday, a weekday, or this or last week, month or year, not {text[:40]!r}"
        ) from error


def days_of(words: str, today: date) -> tuple[date, date] | None:
    """Return the first day of a period such as `yesterday` or `last week`, and the day after its last."""
    which, _, unit = words.rpartition(" ")
    back = 1 if which == "last" else 0
    if words in ("today", "yesterday"):
        first, days = today - timedelta(days=1 if words == "yesterday" else 0), 1
    elif unit in _WEEKDAYS and which in ("", "last"):
        age = (today.weekday() - _WEEKDAYS.index(unit)) % 7
        first, days = today - timedelta(days=age or 7 * back), 1
    elif which not in ("this", "last"):
        return None
    elif unit == "week":
        # A week starts on Monday.
        first, days = today - timedelta(days=today.weekday(), weeks=back), 7
    elif unit == "month":
        first = (today.replace(day=1) - timedelta(days=back)).replace(day=1)
        return first, (first + timedelta(days=31)).replace(day=1)
    elif unit == "year":
        return date(today.year - back, 1, 1), date(today.year - back + 1, 1, 1)
    else:
        return None
    return first, first + timedelta(days=days)


def local(moment: str) -> str:
    """Return a stored timestamp as a local date and time, to the minute."""
    when = datetime.fromisoformat(moment)
    return (when.astimezone() if 1970 < when.year < 3000 else when).strftime("%Y-%m-%d %H:%M")
