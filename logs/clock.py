"""Timestamps as the store writes them: UTC to the millisecond, so that text order is time order."""

from datetime import UTC, datetime, timedelta


def written(moment: datetime) -> str:
    """Return the timestamp for a moment. One without a time zone is taken as UTC."""
    if moment.tzinfo is not None:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="milliseconds") + "Z"


def now() -> str:
    return written(datetime.now(UTC))


def shifted(moment: str, seconds: float) -> str:
    """Return the timestamp that is `seconds` later than another."""
    return written(datetime.fromisoformat(moment) + timedelta(seconds=seconds))


def seconds_of(moment: str) -> float:
    """Return a timestamp as seconds since the Unix epoch."""
    return datetime.fromisoformat(moment).timestamp()


def from_seconds(seconds: float) -> str:
    """Return the timestamp for a number of seconds since the Unix epoch."""
    return written(datetime.fromtimestamp(seconds, UTC))


def from_epoch_ms(milliseconds: float) -> str:
    """Return the timestamp for a number of milliseconds since the Unix epoch, as JavaScript counts time."""
    return written(datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds))
