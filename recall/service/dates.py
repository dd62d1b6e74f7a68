"""Parses the dates that people give in arguments, and formats dates for them to read."""

import re
from datetime import UTC, datetime, timedelta

from logs import clock
from logs.errors import BadInput

_AGO = re.compile(r"(\d{1,5}) ?([hdw])")
_HOURS = {"h": 1, "d": 24, "w": 168}


def parse_bound(argument: str, text: str, *, end_of_day: bool = False) -> str:
    """Return the timestamp for an age such as `3d`, or for an ISO date or time, which is local unless it has a zone.

    With `end_of_day`, a date stands for its last moment. `argument` is the name that an error gives.
    """
    text = text.strip()
    try:
        if ago := _AGO.fullmatch(text):
            return clock.written(datetime.now(UTC) - timedelta(hours=int(ago[1]) * _HOURS[ago[2]]))
        moment = datetime.fromisoformat(text)
        if end_of_day and len(text) <= len("2026-03-14"):
            moment += timedelta(days=1, milliseconds=-1)
        # The platform cannot give a zone to the calendar's first and last days.
        return clock.written(moment if moment.tzinfo or not 1970 < moment.year < 3000 else moment.astimezone())
    except (ValueError, OverflowError) as error:
        raise BadInput(
            f"{argument} must be a date such as 2026-03-14, a time such as 2026-03-14T09:30, "
            f"or an age such as 12h, 3d or 2w, not {text[:40]!r}"
        ) from error


def local(moment: str) -> str:
    """Return a stored timestamp as a local date and time, to the minute."""
    when = datetime.fromisoformat(moment)
    return (when.astimezone() if 1970 < when.year < 3000 else when).strftime("%Y-%m-%d %H:%M")
