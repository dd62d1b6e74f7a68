"""The tool that runs the prompt hook inside a window's server, where the index is already open."""

from collections.abc import Callable

import msgspec

from recall.hooks.deadline import run_within_deadline
from recall.server.dispatch import Call, DeferredReply, Tool, Toolset, define


class _ContextArguments(msgspec.Struct):
    prompt: str
    session_id: str = ""


def _context(call: Call) -> DeferredReply:
    def prepare() -> Callable[[], str]:
        from recall.hooks.prompt import recall_for

        arguments = call.parsed(_ContextArguments)
        return recall_for(call.caller, arguments.prompt, arguments.session_id).deliver

    return lambda: run_within_deadline(prepare)


_DEFINITION = define(
    "recall_context", "For the prompt hook. Use recall_ask instead.", _ContextArguments, read_only=True
)

TOOLSET = Toolset(tools=[Tool(_DEFINITION, _context)])
