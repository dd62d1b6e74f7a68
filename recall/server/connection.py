"""Works out, for each call, which client a window serves and which project that client has open.

A client in a terminal starts the server in its own folder. An editor starts it in the home folder, and tells of
its workspace by a variable or by MCP roots.
"""

import logging
import os

import anyio
from mcp import types
from mcp.shared.exceptions import MCPError

from logs.errors import describe
from logs.paths import path_of_uri
from logs.projects import project_of
from recall.server.dispatch import Call
from recall.server.resources import Context
from recall.service.caller import Caller
from recall.service.client_sessions import WORKSPACE_VARIABLE, known_client
from recall.service.hosting import move_window

_EDITORS = ("vscode", "cursor")
_ROOTS_SECONDS = 5
_ROOTS = "roots"
"""The key of our question for the roots, and the state that shows that it was asked."""

log = logging.getLogger(__name__)


class Connection:
    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        """The caller for the project of the latest call."""
        self._callers = {caller.project: caller}
        self._answers_roots = True
        # Calls must run in the order in which they came, also when the first waits for the roots.
        self._turn = anyio.Lock(fast_acquire=True)

    async def call(self, context: Context, params: types.CallToolRequestParams) -> Call | types.InputRequiredResult:
        """Return the call to run, or the question that a stateless client must answer before it calls again."""
        greeting = context.session.client_params
        mcp_name = greeting.client_info.name[:100] if greeting else "mcp"
        client = known_client(mcp_name)
        async with self._turn:
            roots: list[types.Root] = []
            if client in _EDITORS and greeting and greeting.capabilities.roots is not None and not _named_workspace():
                if types.PROTOCOL_VERSION_META_KEY not in (params.meta or {}):
                    roots = await self._ask_for_roots(context)
                elif params.request_state != _ROOTS:
                    question: types.InputRequests = {_ROOTS: types.ListRootsRequest()}
                    return types.InputRequiredResult(input_requests=question, request_state=_ROOTS)
                elif isinstance(answer := (params.input_responses or {}).get(_ROOTS), types.ListRootsResult):
                    roots = answer.roots
            # Any other client may have inherited Claude Code's variable, by which the window chose its first project.
            if client not in (None, "claude-code"):
                self._open(roots)
        meta = dict(params.meta or {})
        call_id = meta.get("claudecode/toolUseId") or meta.get("callId")
        return Call(self.caller, params.arguments or {}, client or mcp_name, str(call_id)[:200] if call_id else None)

    async def _ask_for_roots(self, context: Context) -> list[types.Root]:
        """Return the editor's folders. One that fails to answer is not asked again, so that only one call waits."""
        if not self._answers_roots:
            return []
        try:
            with anyio.fail_after(_ROOTS_SECONDS):
                return (await context.session.send_request(types.ListRootsRequest(), types.ListRootsResult)).roots
        except (MCPError, TimeoutError, ValueError) as error:
            log.warning("the client did not list its folders, so the project stays as it is: %s", describe(error))
            self._answers_roots = False
            return []

    def _open(self, roots: list[types.Root]) -> None:
        """Take the project of the first root, unless the server was started in that of another."""
        try:
            started_in = project_of(_named_workspace() or os.getcwd())
        except FileNotFoundError:
            return  # the folder has been deleted, and the window keeps its project
        projects = [project_of(path_of_uri(str(root.uri))) for root in roots]
        if not projects and not self._answers_roots:
            return
        project = projects[0] if projects and started_in not in projects else started_in
        if project not in self._callers:
            self._callers[project] = move_window(self.caller, project)
        self.caller = self._callers[project]


def _named_workspace() -> str | None:
    """Return the folder that the editor put in our variable. With no folder open, it leaves a placeholder there."""
    folder = os.path.expanduser(os.environ.get(WORKSPACE_VARIABLE, ""))
    return folder if os.path.isabs(folder) else None
