"""The tool behind the prompt hook."""

from collections.abc import Callable

import msgspec

from recall.hooks.deadline import in_time
from recall.server.dispatch import Call, Reply, Tool, Toolset, define


class _Arguments(msgspec.Struct):
    prompt: str
    session_id: str = ""


def _context(call: Call) -> Callable[[], Reply]:
    def prepare() -> Callable[[], str]:
        from recall.hooks.prompt import recall_for

        arguments = call.parsed(_Arguments)
        return recall_for(call.caller, arguments.prompt, arguments.session_id).deliver

    return lambda: in_time(prepare)


_DEFINITION = define("recall_context", "For the prompt hook. Use episodic_search instead.", _Arguments, read_only=True)

TOOLSET = Toolset(tools=[Tool(_DEFINITION, _context)])
