"""Our entries among the hooks of Claude Code's `settings.json`."""

import shlex
from typing import Any

from recall.install.server_entry import NAME, own_arguments, program
from recall.install.settings_file import SettingsFile

Handler = dict[str, Any]

EVENTS = {"SessionStart": "session-start", "UserPromptSubmit": "user-prompt-submit"}
_TOOL = "recall_context"
# The hooks give up by themselves after 2 s. This is for one that cannot even start.
_TIMEOUT_SECONDS = 5


def wanted_handlers(store: str | None, *, by_tool: bool) -> dict[str, Handler]:
    flags = ["--store", store] if store else []
    handlers: dict[str, Handler] = {
        event: {"type": "command", "command": shlex.join([*program(), "hook", name, *flags])}
        for event, name in EVENTS.items()
    }
    if by_tool:
        arguments = {"prompt": "${prompt}", "session_id": "${session_id}"}
        handlers["UserPromptSubmit"] = {"type": "mcp_tool", "server": NAME, "tool": _TOOL, "input": arguments}
    return {event: handler | {"timeout": _TIMEOUT_SECONDS} for event, handler in handlers.items()}


def argv_of(handler: Handler) -> list[str]:
    try:
        return shlex.split(str(handler.get("command", "")))
    except ValueError:
        return []


def described(event: str, handler: Handler) -> str:
    return f"{event} hook: {handler.get('command') or f'the tool {_TOOL}'}"


def own_handlers(settings: SettingsFile) -> dict[str, list[Handler]]:
    found = {}
    for event in EVENTS:
        groups = settings.table("hooks").get(event, [])
        if not isinstance(groups, list) or not all(_is_group(group) for group in groups):
            raise settings.refusal(f'"hooks.{event}" must be a list of objects, each with a list of "hooks"')
        if ours := [handler for group in groups for handler in group["hooks"] if _is_ours(handler)]:
            found[event] = ours
    return found


def with_handlers(data: dict[str, Any], handlers: dict[str, Handler]) -> dict[str, Any]:
    """The settings with these as our only hooks, and without the containers that this leaves empty."""
    hooks = dict(data.get("hooks", {}))
    for event in EVENTS:
        groups = []
        for group in hooks.get(event, []):
            others = [handler for handler in group["hooks"] if not _is_ours(handler)]
            if others or not group["hooks"]:
                groups.append(group | {"hooks": others})
        hooks[event] = groups + ([{"hooks": [handlers[event]]}] if event in handlers else [])
        if not hooks[event]:
            del hooks[event]
    return data | {"hooks": hooks} if hooks else {key: value for key, value in data.items() if key != "hooks"}


def _is_group(group: Any) -> bool:
    return isinstance(group, dict) and isinstance(group.get("hooks"), list)


def _is_ours(handler: Any) -> bool:
    if not isinstance(handler, dict):
        return False
    if (handler.get("server"), handler.get("tool")) == (NAME, _TOOL):
        return True
    # A command line that the user has extended, with a pipe or a second command, is theirs.
    arguments = own_arguments(argv_of(handler))
    return arguments[:1] == ["hook"] and (len(arguments) == 2 or (len(arguments) == 4 and arguments[2] == "--store"))
