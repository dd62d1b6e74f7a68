"""Renders the Jinja templates in `html/`, and gives them their functions and filters."""

import re
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from pathlib import PurePath
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from logs.checkouts import relative_path
from logs.errors import RecallError
from logs.origins import traits_of
from logs.teammates import author_of
from recall.service.cards.card import SessionSummary
from recall.service.dates import local
from recall.service.listings import list_projects
from recall.text import counted, plain
from recall.viewer.highlighting import marked
from recall.viewer.markdown import flattened, markdown, verbatim
from recall.viewer.params import caller_of
from recall.viewer.project_names import ProjectNames

_CODE_SPAN = re.compile(r"`([^`\n]+)`")
# Imported macros cannot see the values that a page is rendered with.
_project_names: ContextVar[ProjectNames] = ContextVar("project_names")


def address(*path: str, **query: object) -> str:
    """Return a link within the viewer. Ids come from transcripts and imports, so they are quoted like any text."""
    given = urlencode({name: value for name, value in query.items() if value}, doseq=True)
    return "/" + "/".join(quote(part, safe="") for part in path) + (f"?{given}" if given else "")


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    page = _templates.get_template(f"{template}.html")
    _project_names.set(ProjectNames(values.get("projects") or known_projects(request)))
    # A search's own warnings say it, and so does the error of a page that was refused.
    if status == 200 and not values.get("warnings") and "answer" not in values and "project" in request.query_params:
        values["unknown_project"] = caller_of(request).why_unknown(request.query_params["project"])
    html = page.render(params=request.query_params, same_page=partial(_same_page, request), **values)
    # A path can hold bytes that are not valid UTF-8.
    return HTMLResponse(html.encode(errors="backslashreplace"), status)


def compile_templates() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def known_projects(request: Request) -> list[str]:
    """Return the projects, or none if the store cannot be read: the page that reports that has to render too."""
    with suppress(RecallError, OSError):
        return list_projects(caller_of(request))
    return []


def _same_page(request: Request, **changes: object) -> str:
    """Return a link to the current page with some query parameters changed, and without the token."""
    query: dict[str, object] = {name: request.query_params.getlist(name) for name in request.query_params}
    return request.url.path + address(**(query | changes | {"token": None})).removeprefix("/")


def _with_code(text: str) -> Markup:
    """Return one-line text as HTML, with what stands between backticks set as code."""
    pieces = _CODE_SPAN.split(plain(text))
    return Markup().join(Markup("<code>{}</code>").format(piece) if n % 2 else piece for n, piece in enumerate(pieces))


def _within(path: str, session: SessionSummary) -> str:
    return relative_path(path, session.project, session.cwd)


def _spell_out_controls(value: object) -> object:
    """Spell out control characters, so that no remembered text can reverse what is shown beside it."""
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("recall.viewer", "html"),
    autoescape=True,
    finalize=_spell_out_controls,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"address": address, "markdown": markdown, "verbatim": verbatim, "traits_of": traits_of}
_templates.globals["author_of"] = author_of
_templates.filters |= {
    "counted": counted,
    "flattened": flattened,
    "local": local,
    "markdown": markdown,
    "marked": marked,
    "basename": lambda path: PurePath(path).name or path,
    "project_name": lambda project: _project_names.get().short_name(project),
    "with_code": _with_code,
    "within": _within,
    "thousands": "{:,}".format,
}
