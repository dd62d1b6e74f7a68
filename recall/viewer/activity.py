"""How many memories each project gained on each day."""

import json
from collections import Counter
from datetime import date, datetime, time, timedelta
from sqlite3 import Connection
from typing import NamedTuple

from logs import clock
from logs.memory import KINDS
from recall.service.dates import local
from recall.viewer.listings import projects_in

DAYS = 30
_NAMED_PROJECTS = 5
# With every leading column of `memories_by_kind` given, each count is a short walk along that index.
_OF_PROJECT = f"FROM memories WHERE kind IN {KINDS} AND state = 'current' AND project = ?"


class Series(NamedTuple):
    project: str | None
    """None for all the smaller projects together."""
    counts: list[int]


class Activity(NamedTuple):
    days: list[date]
    series: list[Series]

    @property
    def totals(self) -> list[int]:
        return [sum(counts) for counts in zip(*(series.counts for series in self.series), strict=True)]


def activity(db: Connection, until: date | None) -> Activity:
    """The days up to `until`. By default up to today or, if those were all quiet, up to the last that was not."""
    projects = sorted(projects_in(db))
    found = _counted(db, projects, until or date.today())
    if until or found.series:
        return found
    query = f"SELECT max(occurred_at) {_OF_PROJECT} AND occurred_at BETWEEN '1971' AND ?"
    latest = max((db.execute(query, (project, clock.now())).fetchone()[0] or "" for project in projects), default="")
    return _counted(db, projects, date.fromisoformat(local(latest)[:10])) if latest else found


def _counted(db: Connection, projects: list[str], last: date) -> Activity:
    days = [last + timedelta(days=shift) for shift in range(1 - DAYS, 2)]
    midnights = [clock.written(datetime.combine(day, time()).astimezone()) for day in days]
    spans = json.dumps([midnights[at : at + 2] for at in range(DAYS)])
    query = (
        f"SELECT (SELECT count(*) {_OF_PROJECT} AND occurred_at >= json_extract(day.value, '$[0]') "
        "AND occurred_at < json_extract(day.value, '$[1]')) FROM json_each(?) day"
    )
    counts = {project: [count for (count,) in db.execute(query, (project, spans))] for project in projects}
    busiest = [project for project, _ in (+Counter({key: sum(row) for key, row in counts.items()})).most_common()]
    series = [Series(project, counts[project]) for project in busiest[:_NAMED_PROJECTS]]
    if others := [counts[project] for project in busiest[_NAMED_PROJECTS:]]:
        series.append(Series(None, [sum(day) for day in zip(*others, strict=True)]))
    return Activity(days[:DAYS], series)
