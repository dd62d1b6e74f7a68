"""Who leads, what waits, what is wrong, and how busy each day was."""

from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from logs.db.connection import snapshot
from logs.errors import BadInput, NewerFormat, StoreDamaged, StoreUnavailable
from recall.service.status import get_status
from recall.viewer.activity import DAYS, activity
from recall.viewer.params import caller_of, number_asked
from recall.viewer.templates import render

_TENURE = ("epoch", "pid", "mode", "version", "since")
_TENURES_SHOWN, _MORE_TENURES = 8, 50


def health_page(request: Request) -> Response:
    caller, until = caller_of(request), _day(request.query_params.get("until"))
    shown = number_asked(request, "takeovers", _TENURES_SHOWN)
    past: dict[str, Any] = {}
    # The report names such a failure among its problems, with the repair.
    with suppress(StoreDamaged, StoreUnavailable, NewerFormat), snapshot(caller.store) as db:
        rows = db.execute(f"SELECT {', '.join(_TENURE)} FROM leaders ORDER BY epoch DESC LIMIT ?", (shown + 1,))
        tenures = [dict(zip(_TENURE, row, strict=True)) for row in rows]
        past["tenures"] = tenures[:shown]
        past["more_tenures"] = len(tenures) > shown and shown + _MORE_TENURES
        past["activity"] = chart = activity(db, until)
        past["earlier"] = chart.days[0] - timedelta(days=1)
        past["later"] = chart.days[-1] < date.today() and min(chart.days[-1] + timedelta(days=DAYS), date.today())
    return render(request, "health", report=get_status(caller), **past)


def _day(text: str | None) -> date | None:
    if not text:
        return None
    with suppress(ValueError):
        if 1971 < (day := date.fromisoformat(text)).year < 3000:
            return day
    raise BadInput(f"until must be a date such as 2026-03-14, not {text[:40]!r}")


ROUTES = [Route("/health", health_page)]
