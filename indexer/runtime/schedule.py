"""Keeps APScheduler's intervals true when the machine sleeps, or its clock is set."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.base import BaseScheduler
from apscheduler.triggers.base import BaseTrigger


class Every(BaseTrigger):  # type: ignore[misc]
    """Fires one interval after it last did. APScheduler's own trigger would list every run that a sleep missed."""

    def __init__(self, seconds: float) -> None:
        self.interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self.interval


def run_postponed_jobs(scheduler: BaseScheduler) -> None:
    """Run the jobs that are due later than their trigger allows, as happens when the clock is set back."""
    for job in scheduler.get_jobs():
        due, now = job.next_run_time, datetime.now(UTC)
        longest_wait = job.trigger.interval if isinstance(job.trigger, Every) else timedelta()
        if due > now + longest_wait:
            # A job that runs only once may have run since it was listed.
            with suppress(JobLookupError):
                job.modify(next_run_time=now)
