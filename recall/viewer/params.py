"""Reads a request: its caller, its form, and the query parameters that several pages share."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from logs.errors import BadInput
from recall.service.caller import ALL_PROJECTS, Caller
from recall.service.listings import list_projects

_MAX_FIELDS = 10_000


def caller_of(request: Request) -> Caller:
    caller: Caller = request.app.state.caller
    return caller


def project_argument(request: Request) -> str:
    """Return the address's project as the service layer takes it: a path, or `all`.

    All projects are the default, so that a bookmark means the same wherever the viewer is started.
    """
    return request.query_params.get("project") or ALL_PROJECTS


def project_param(request: Request) -> str | None:
    """Return the project that the address names, or None for all."""
    return caller_of(request).resolve_project_to_read(project_argument(request))


def project_choices(request: Request, chosen: str | None) -> list[str]:
    """Return the projects for a page's filter. The chosen one is among them even if it has no memories."""
    projects = list_projects(caller_of(request))
    return sorted({*projects, chosen}) if chosen else projects


def number_param(request: Request, name: str, default: int, maximum: int = 1_000_000) -> int:
    given = request.query_params.get(name) or str(default)
    if not (given.isdecimal() and len(given) < 10 and 1 <= int(given) <= maximum):
        raise BadInput(f"{name} must be a number from 1 to {maximum:,}, not {given[:20]!r}")
    return int(given)


def terms_param(request: Request) -> dict[str, float]:
    """Return the terms to highlight. A hit's link carries them, since the search may have respelled a word."""
    return dict.fromkeys(request.query_params.get("mark", "").split(), 1.0)


@contextmanager
def or_not_found() -> Iterator[None]:
    """Answer 404 if the look-up in this block refuses what the address names."""
    try:
        yield
    except BadInput as error:
        raise HTTPException(404, str(error)) from error


def with_form(handler: Callable[[Request, QueryParams], Response]) -> Callable[[Request], Awaitable[Response]]:
    """Return an endpoint that reads the posted form, and then runs `handler` in a thread."""

    async def endpoint(request: Request) -> Response:
        # `request.form()` would store damaged text without a word: it replaces invalid UTF-8, and reads the
        # unescaped UTF-8 that `curl -d` sends as Latin-1.
        try:
            body = (await request.body()).decode()
            fields = parse_qsl(body, keep_blank_values=True, errors="strict", max_num_fields=_MAX_FIELDS)
        except ValueError as error:
            raise BadInput(f"the form must be URL-encoded UTF-8, with at most {_MAX_FIELDS:,} fields") from error
        form = QueryParams([(name, value.replace("\r\n", "\n")) for name, value in fields])
        return await run_in_threadpool(handler, request, form)

    return endpoint
