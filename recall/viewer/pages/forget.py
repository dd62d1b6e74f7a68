"""Forgetting: a page that lists everything that would be erased, and then the erasure."""

import logging

from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from recall.service.forget import (
    OUT_OF_REACH,
    ForgetPlan,
    PlanChanged,
    Selection,
    forget_confirmed,
    plan_forget,
)
from recall.viewer.params import caller_of, number_param, or_not_found, with_form
from recall.viewer.templates import address, render

_PAGE_SIZE = 500
_ERASURE_WAIT_SECONDS = 8

log = logging.getLogger(__name__)


def confirmation_page(request: Request) -> Response:
    selection = _selection(request.query_params)
    with or_not_found():
        plan = plan_forget(caller_of(request), selection)
    return _confirmation(request, request.query_params, plan)


def submit_confirmation(request: Request, form: QueryParams) -> Response:
    caller, selection, fingerprint = caller_of(request), _selection(form), form.get("confirm")
    try:
        with or_not_found():
            outcome = forget_confirmed(
                caller, selection, fingerprint, log.warning, read_first=True, wait_seconds=_ERASURE_WAIT_SECONDS
            )
    except PlanChanged as change:
        return _confirmation(request, form, change.plan, 409)
    return RedirectResponse(address("forgotten", count=len(outcome.plan.memories), erased=int(outcome.is_erased)), 303)


def outcome_page(request: Request) -> Response:
    count = number_param(request, "count", 1, 10**9 - 1)
    return render(request, "forgotten", count=count, out_of_reach=OUT_OF_REACH)


def _selection(named: QueryParams) -> Selection:
    selection = Selection(named.getlist("id"), named.get("session") or None)
    selection.check_not_empty("an id or a session")
    return selection


def _confirmation(request: Request, named: QueryParams, plan: ForgetPlan, status: int = 200) -> Response:
    if not plan.memories:
        raise HTTPException(404, "nothing of that session is remembered")
    page = min(number_param(request, "page", 1), (len(plan.memories) - 1) // _PAGE_SIZE + 1)
    first = (page - 1) * _PAGE_SIZE
    return render(
        request,
        "forget",
        status,
        plan=plan,
        named=named,
        listed=plan.memories[first : first + _PAGE_SIZE],
        first=first,
        page=page,
        has_changed=status == 409,
        out_of_reach=OUT_OF_REACH,
    )


ROUTES = [
    Route("/forget", confirmation_page),
    Route("/forget", with_form(submit_confirmation), methods=["POST"]),
    Route("/forgotten", outcome_page),
]
