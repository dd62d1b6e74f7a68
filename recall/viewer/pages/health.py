"""Who leads, what waits, what is wrong, and how busy each day was."""

from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from logs.errors import BadInput, NewerFormat, StoreDamaged, StoreUnavailable
from recall.service.activity import PERIOD_DAYS, get_activity, list_takeovers
from recall.service.caller import Caller
from recall.service.status import get_status
from recall.viewer.params import caller_of, number_param
from recall.viewer.templates import render

_TAKEOVERS_SHOWN = 8
_MORE_TAKEOVERS = 50


def health_page(request: Request) -> Response:
    caller, until = caller_of(request), _parse_day(request.query_params.get("until"))
    limit = number_param(request, "takeovers", _TAKEOVERS_SHOWN)
    past: dict[str, Any] = {}
    # The status names such a failure among its problems, with the repair.
    with suppress(StoreDamaged, StoreUnavailable, NewerFormat):
        past = _takeover_values(caller, limit) | _chart_values(caller, until)
    return render(request, "health", report=get_status(caller), **past)


def _takeover_values(caller: Caller, limit: int) -> dict[str, Any]:
    takeovers = list_takeovers(caller, limit + 1)
    next_limit = limit + _MORE_TAKEOVERS if len(takeovers) > limit else None
    return {"takeovers": takeovers[:limit], "more_takeovers": next_limit}


def _chart_values(caller: Caller, until: date | None) -> dict[str, Any]:
    """Return the activity, and the last day of the period before it and of the period after it."""
    activity, today = get_activity(caller, until), date.today()
    first_day, last_day = activity.days[0], activity.days[-1]
    later = min(last_day + timedelta(days=PERIOD_DAYS), today) if last_day < today else None
    return {"activity": activity, "earlier": first_day - timedelta(days=1), "later": later}


def _parse_day(text: str | None) -> date | None:
    if not text:
        return None
    with suppress(ValueError):
        if 1971 < (day := date.fromisoformat(text)).year < 3000:
            return day
    raise BadInput(f"until must be a date such as 2026-03-14, not {text[:40]!r}")


ROUTES = [Route("/health", health_page)]
