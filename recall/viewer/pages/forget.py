"""Forgetting: first everything that would go, then the erasure."""

import hashlib
import logging
import threading

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from logs.database import snapshot
from logs.errors import BadInput, RecallError
from logs.layout import Store
from logs.memory import Memory
from logs.requests import CatchUp
from recall import forgetting, leading
from recall.folders import forgetting_notice
from recall.viewer.asking import caller_of, number_asked, or_not_found, with_form
from recall.viewer.rendering import address, render

_ERASURE_PATIENCE_SECONDS = 8

log = logging.getLogger(__name__)


def confirmation_page(request: Request) -> Response:
    return _confirmation(request, request.query_params, _chosen(request, request.query_params))


def forget(request: Request, form: QueryParams) -> Response:
    caller, doomed = caller_of(request), _chosen(request, form)
    # A live session or a topic can have grown since the list was shown.
    if form.get("confirm") != _fingerprint(doomed):
        return _confirmation(request, form, doomed, 409)
    forgetting.forget(caller, doomed)
    return RedirectResponse(address("forgotten", count=len(doomed), erased=int(_erase(caller.store))), 303)


def outcome_page(request: Request) -> Response:
    count = number_asked(request, "count", 1, 10**9 - 1)
    return render(request, "forgotten", count=count, out_of_reach=forgetting.OUT_OF_REACH)


def _chosen(request: Request, named: QueryParams) -> list[Memory]:
    selection = forgetting.Selection(named.getlist("id"), named.get("session") or None)
    if not selection.ids and not selection.has_conditions:
        raise BadInput("say what to forget: an id or a session")
    with or_not_found():
        if not (doomed := forgetting.choose(caller_of(request), selection)):
            raise BadInput("nothing of that session is remembered")
    return doomed


def _confirmation(request: Request, named: QueryParams, doomed: list[Memory], status: int = 200) -> Response:
    values = {"doomed": doomed, "named": named, "fingerprint": _fingerprint(doomed), "has_changed": status == 409}
    with snapshot(store := caller_of(request).store) as db:
        values["sharing_notice"] = forgetting_notice(store, db, doomed)
    return render(request, "forget", status, out_of_reach=forgetting.OUT_OF_REACH, **values)


def _fingerprint(memories: list[Memory]) -> str:
    return hashlib.sha256(" ".join(sorted(memory.id for memory in memories)).encode()).hexdigest()[:16]


def _erase(store: Store) -> bool:
    """Whether the bytes are gone already. Behind a long backlog the work goes on after the page has answered."""
    erased = threading.Event()

    def catch_up() -> None:
        try:
            with leading.leader_present(store) as errand:
                errand.ask(CatchUp(), patient=False)
            erased.set()
        except RecallError as error:
            log.warning("forgotten memories are hidden, but not yet erased: %s", error)

    (thread := threading.Thread(target=catch_up, name="erasure", daemon=True)).start()
    thread.join(_ERASURE_PATIENCE_SECONDS)
    return erased.is_set()


ROUTES = [
    Route("/forget", confirmation_page),
    Route("/forget", with_form(forget), methods=["POST"]),
    Route("/forgotten", outcome_page),
]
