"""What a request asks for: its caller, its form, and the arguments that several pages share."""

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

_MOST_FIELDS = 10_000


def caller_of(request: Request) -> Caller:
    caller: Caller = request.app.state.caller
    return caller


def project_asked(request: Request) -> str | None:
    """None for all projects. That is the default, so a bookmark means the same wherever the viewer starts."""
    return caller_of(request).scope(request.query_params.get("project") or ALL_PROJECTS)


def number_asked(request: Request, name: str, default: int, most: int = 1_000_000) -> int:
    given = request.query_params.get(name) or str(default)
    if not (given.isdecimal() and len(given) < 10 and 1 <= int(given) <= most):
        raise BadInput(f"{name} must be a number from 1 to {most:,}, not {given[:20]!r}")
    return int(given)


def marks_asked(request: Request) -> dict[str, float]:
    """The terms to highlight. A hit's link carries them, since the search may have completed or respelled a word."""
    return dict.fromkeys(request.query_params.get("mark", "").split(), 1.0)


@contextmanager
def or_not_found() -> Iterator[None]:
    """Around the look-up of what an address names."""
    try:
        yield
    except BadInput as error:
        raise HTTPException(404, str(error)) from error


def with_form(handler: Callable[[Request, QueryParams], Response]) -> Callable[[Request], Awaitable[Response]]:
    """An endpoint that reads the posted form, and then runs `handler` in a thread."""

    async def endpoint(request: Request) -> Response:
        try:
            body = (await request.body()).decode()
            fields = parse_qsl(body, keep_blank_values=True, errors="strict", max_num_fields=_MOST_FIELDS)
        except ValueError as error:
            raise BadInput(f"the form must be URL-encoded UTF-8, with at most {_MOST_FIELDS:,} fields") from error
        form = QueryParams([(name, value.replace("\r\n", "\n")) for name, value in fields])
        return await run_in_threadpool(handler, request, form)

    return endpoint
