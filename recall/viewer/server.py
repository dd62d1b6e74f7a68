"""The viewer's socket and application."""

import logging
import os
import secrets
import signal
import socket
import threading
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from logs.errors import BadInput, RecallError, describe
from recall.service import search as search_service
from recall.service.caller import ALL_PROJECTS, Caller
from recall.service.search_arguments import SearchArguments
from recall.viewer.pages import ask, editing, forget, health, memory, notes, projects, rules, search, sessions, timeline
from recall.viewer.security import SecurityMiddleware
from recall.viewer.templates import compile_templates, render

_LOOPBACK = "127.0.0.1"
# The same port on every run keeps bookmarks working.
_DEFAULT_PORT = 7341

log = logging.getLogger(__name__)


class Viewer:
    """The viewer's web server. It listens from the moment it is made, so `url` can be used at once."""

    def __init__(self, caller: Caller, port: int | None) -> None:
        self._caller = caller
        self._socket = _listen(port)
        self._token = secrets.token_urlsafe(24)
        self._port = self._socket.getsockname()[1]
        self.url = f"http://{_LOOPBACK}:{self._port}/?token={self._token}"

    def run(self) -> None:
        pages = (search, ask, timeline, sessions, memory, notes, editing, rules, projects, forget, health)
        routes = [route for page in pages for route in page.ROUTES]
        static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
        failures = (RecallError, OSError, HTTPException, Exception)
        app = Starlette(routes=[*routes, static], exception_handlers=dict.fromkeys(failures, _failure_page))
        app.state.caller = self._caller
        config = uvicorn.Config(
            SecurityMiddleware(app, self._token, self._port),
            # An access log would hold the token and every query.
            access_log=False,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        threading.Thread(target=self._warm_up, name="warm-up", daemon=True).start()
        # Once it has shut down, uvicorn raises the signal again.
        signal.signal(signal.SIGINT, lambda *_: os._exit(0))
        uvicorn.Server(config).run([self._socket])

    def _warm_up(self) -> None:
        """Open the index and the model while the browser starts."""
        compile_templates()
        try:
            search_service.search(self._caller, SearchArguments("memory", project=ALL_PROJECTS, limit=1))
        except RecallError as error:
            log.warning("searching will fail: %s", error)


def _listen(port: int | None) -> socket.socket:
    """Listen on a port. For None, take the default port or, if that is in use, any free one."""
    try:
        listener = socket.create_server((_LOOPBACK, _DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        cause = os.strerror(error.errno or 0)
        raise BadInput(f"cannot listen on port {port} ({cause}): choose another with --port") from error
    # Connections inherit this. Without it each reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _failure_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code, cause = error.status_code, error.detail
    elif isinstance(error, BadInput):
        code, cause = 400, describe(error)
    elif isinstance(error, RecallError | OSError):
        code, cause = 503, describe(error)
    else:
        code, cause = 500, describe(error)
    return render(request, "failure", code, code=code, cause=cause)
