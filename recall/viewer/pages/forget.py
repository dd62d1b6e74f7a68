"""Forgetting: a page that lists everything that would be erased, and then the erasure."""

import logging
import threading

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from logs.errors import BadInput, RecallError
from recall.service.caller import Caller
from recall.service.forget import (
    OUT_OF_REACH,
    ForgetPlan,
    Selection,
    await_erasure,
    forget,
    plan_forget,
    read_new_conversation,
)
from recall.viewer.params import caller_of, number_param, or_not_found, with_form
from recall.viewer.templates import address, render

_PAGE_SIZE = 500
_ERASURE_WAIT_SECONDS = 8

log = logging.getLogger(__name__)


def confirmation_page(request: Request) -> Response:
    return _confirmation(request, request.query_params, _plan(request, request.query_params))


def forget_confirmed(request: Request, form: QueryParams) -> Response:
    caller = caller_of(request)
    if form.get("session") and (warning := read_new_conversation(caller)):
        log.warning("%s", warning)
    plan = _plan(request, form)
    # A live session can have grown, or a note been corrected, since the list was shown.
    if form.get("confirm") != plan.fingerprint:
        return _confirmation(request, form, plan, 409)
    forget(caller, plan)
    return RedirectResponse(address("forgotten", count=len(plan.memories), erased=int(_erase(caller))), 303)


def outcome_page(request: Request) -> Response:
    count = number_param(request, "count", 1, 10**9 - 1)
    return render(request, "forgotten", count=count, out_of_reach=OUT_OF_REACH)


def _plan(request: Request, named: QueryParams) -> ForgetPlan:
    selection = Selection(named.getlist("id"), named.get("session") or None)
    if not selection.ids and not selection.has_conditions:
        raise BadInput("say what to forget: an id or a session")
    with or_not_found():
        if not (plan := plan_forget(caller_of(request), selection)).memories:
            raise BadInput("nothing of that session is remembered")
    return plan


def _confirmation(request: Request, named: QueryParams, plan: ForgetPlan, status: int = 200) -> Response:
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


def _erase(caller: Caller) -> bool:
    """Wait a while for the erasure, and return whether it has finished. If not, it goes on in the background."""
    erased = threading.Event()

    def wait() -> None:
        try:
            await_erasure(caller)
            erased.set()
        except RecallError as error:
            log.warning("forgotten memories are hidden, but not yet erased: %s", error)

    (thread := threading.Thread(target=wait, name="erasure", daemon=True)).start()
    thread.join(_ERASURE_WAIT_SECONDS)
    return erased.is_set()


ROUTES = [
    Route("/forget", confirmation_page),
    Route("/forget", with_form(forget_confirmed), methods=["POST"]),
    Route("/forgotten", outcome_page),
]
