"""How many memories each project gained on each day, and which processes have led."""

from datetime import date, datetime, time, timedelta

from msgspec import Struct

from logs import clock
from logs.db import stats
from logs.db.stats import Takeover
from logs.view import ReadView
from recall.service.caller import Caller
from recall.service.dates import local

PERIOD_DAYS = 30
_NAMED_PROJECTS = 5
# A time at the very start of 1970 means that the real one is unknown.
_EARLIEST_YEAR = "1971"


class DailyCounts(Struct):
    project: str | None
    """The project, or None for all the less busy projects together."""
    counts: list[int]


class Activity(Struct):
    days: list[date]
    series: list[DailyCounts]
    """The busiest project comes first. A project that gained nothing is left out."""

    @property
    def totals(self) -> list[int]:
        """The sum over all projects for each day."""
        return [sum(counts) for counts in zip(*(series.counts for series in self.series), strict=True)]


def get_activity(caller: Caller, until: date | None = None) -> Activity:
    """Return the counts of the `PERIOD_DAYS` local days that end with `until`.

    By default they end today or, if nothing was remembered in that period, on the last day on which something was.
    """
    with caller.view() as view:
        projects = sorted(view.projects())
        activity = _count_days(view, projects, until or date.today())
        if until or activity.series:
            return activity
        timestamps = (stats.latest_timestamp(view.db, project, _EARLIEST_YEAR, clock.now()) for project in projects)
        latest = max(filter(None, timestamps), default=None)
        return _count_days(view, projects, date.fromisoformat(local(latest)[:10])) if latest else activity


def list_takeovers(caller: Caller, limit: int) -> list[Takeover]:
    """Return the latest changes of leader, newest first."""
    with caller.view() as view:
        return stats.takeovers(view.db, limit)


def _count_days(view: ReadView, projects: list[str], last_day: date) -> Activity:
    days = [last_day - timedelta(days=age) for age in reversed(range(PERIOD_DAYS))]
    midnights = [_local_midnight(day) for day in (*days, last_day + timedelta(days=1))]
    every = (DailyCounts(project, stats.count_per_period(view.db, project, midnights)) for project in projects)
    busiest = sorted((daily for daily in every if any(daily.counts)), key=lambda daily: -sum(daily.counts))
    series = busiest[:_NAMED_PROJECTS]
    if others := [daily.counts for daily in busiest[_NAMED_PROJECTS:]]:
        series.append(DailyCounts(None, [sum(counts) for counts in zip(*others, strict=True)]))
    return Activity(days, series)


def _local_midnight(day: date) -> str:
    return clock.written(datetime.combine(day, time()).astimezone())
