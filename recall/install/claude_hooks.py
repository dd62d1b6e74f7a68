"""Our entries among the hooks of Claude Code's `settings.json`."""

import shlex
from typing import Any

from recall.install.server_entry import NAME, launch_command, own_arguments
from recall.install.settings_file import SettingsFile

Handler = dict[str, Any]
"""One hook, as the settings have it."""

EVENTS = {"SessionStart": "session-start", "UserPromptSubmit": "user-prompt-submit"}
"""The argument of `local-recall hook` for each of Claude Code's events that is used."""
_TOOL = "recall_context"
# The hooks give up by themselves after 2 s. This timeout is for a hook that cannot even start.
_TIMEOUT_SECONDS = 5


def wanted_handlers(store: str | None, *, by_tool: bool) -> dict[str, Handler]:
    """Return the hook to install for each event. With `by_tool`, the prompt hook calls the running server."""
    flags = ["--store", store] if store else []
    handlers: dict[str, Handler] = {
        event: {"type": "command", "command": shlex.join([*launch_command(), "hook", name, *flags])}
        for event, name in EVENTS.items()
    }
    if by_tool:
        arguments = {"prompt": "${prompt}", "session_id": "${session_id}"}
        handlers["UserPromptSubmit"] = {"type": "mcp_tool", "server": NAME, "tool": _TOOL, "input": arguments}
    return {event: handler | {"timeout": _TIMEOUT_SECONDS} for event, handler in handlers.items()}


def argv_of(handler: Handler) -> list[str]:
    """Return the words of a hook's command, or none if it has no command that can be parsed."""
    try:
        return shlex.split(str(handler.get("command", "")))
    except ValueError:
        return []


def describe_handler(event: str, handler: Handler) -> str:
    return f"{event} hook: {handler.get('command') or f'the tool {_TOOL}'}"


def own_handlers(settings: SettingsFile) -> dict[str, list[Handler]]:
    """Return our hooks in the settings, for each event that has any."""
    found = {}
    for event in EVENTS:
        groups = settings.table("hooks").get(event, [])
        if not isinstance(groups, list) or not all(_is_group(group) for group in groups):
            raise settings.refusal(f'"hooks.{event}" must be a list of objects, each with a list of "hooks"')
        if ours := [handler for group in groups for handler in group["hooks"] if _is_ours(handler)]:
            found[event] = ours
    return found


def with_handlers(data: dict[str, Any], handlers: dict[str, Handler]) -> dict[str, Any]:
    """Return the settings with these as our only hooks, and without the containers that this leaves empty."""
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
    match own_arguments(argv_of(handler)):
        case ["hook", _] | ["hook", _, "--store", _]:
            return True
    return False
