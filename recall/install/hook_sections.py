"""Our hooks among those in a client's JSON settings, in the two layouts that clients use."""

from collections.abc import Iterator
from typing import Any

from logs import shell
from logs.problem import Problem
from recall.hooks import deadline
from recall.hooks.clients import CLAUDE_CODE, PROTOCOLS
from recall.hooks.entry import HookArguments
from recall.install.installer import INSTALL_COMMAND, check_program
from recall.install.sections import Section, Settings, with_key
from recall.install.server_entry import ServerEntry, launch_command, own_arguments
from recall.install.settings_file import SettingsFile

Handler = dict[str, Any]
"""One hook, as the settings have it."""


def hook_flags(client: str, server: ServerEntry) -> list[str]:
    """Return the flags of `local-recall hook` for a client that runs this server."""
    client_flag = [] if client == CLAUDE_CODE else ["--client", client]
    return [*client_flag, *(["--store", server.store] if server.store else [])]


def check_hook(name: str, argv: list[str], server: ServerEntry | None) -> Iterator[Problem]:
    """Yield what is wrong with one of our hook commands. `name` is such as "Cursor's sessionStart hook"."""
    yield from check_program(name, argv[0])
    store = argv[argv.index("--store") + 1] if "--store" in argv[:-1] else None
    if server and server.store != store:
        yield Problem(f"{name} and its server name different stores", INSTALL_COMMAND)


class GroupedHooks(Section):
    """Claude Code's layout: each event has a list of groups, and each group a list of hooks."""

    _LAYOUT = 'a list of objects, each with a list of "hooks"'

    def __init__(self, file: SettingsFile, client: str, fields: Handler | None = None) -> None:
        """`fields` are what each hook has besides its command."""
        self.file, self._client = file, client
        self._fields = {"timeout": deadline.CLIENT_TIMEOUT_SECONDS} if fields is None else fields
        self.present: dict[str, list[Handler]] = {}
        """Our hooks, for each of the client's events that has any."""
        for name in self._event_names().values():
            if (handlers := self._handlers_in(file.table("hooks").get(name, []))) is None:
                raise file.refusal(f'"hooks.{name}" must be {self._LAYOUT}')
            if ours := list(filter(self._is_ours, handlers)):
                self.present[name] = ours

    def is_installed(self) -> bool:
        return bool(self.present)

    def describe(self, server: ServerEntry | None) -> list[str]:
        before = [self._described(name, handler) for name, ours in self.present.items() for handler in ours]
        after = [self._described(name, handler) for name, handler in self._wanted(server).items()]
        removed = [f"- {line}" for line in before if line not in after or before.count(line) > 1]
        return removed + [f"+ {line}" for line in after if before.count(line) != 1]

    def applied(self, data: Settings, server: ServerEntry | None) -> Settings:
        hooks, wanted = data.get("hooks", {}), self._wanted(server)
        for name in self._event_names().values():
            ours = filter(self._is_ours, self._handlers_in(hooks.get(name, [])) or [])
            # A hook that is up to date keeps its place, and any timeout that the user gave it.
            if name not in wanted or [self._shown(handler) for handler in ours] != [self._shown(wanted[name])]:
                hooks = with_key(hooks, name, self._with_handler(hooks.get(name, []), wanted.get(name)))
        return with_key(data, "hooks", hooks)

    def problems(self, client: str, server: ServerEntry | None) -> Iterator[Problem]:
        for name in self._event_names().values():
            handlers = self.present.get(name, [])
            if len(handlers) != 1:
                problem = f"{self.file.path} has {len(handlers) or 'no'} {name} hooks for local-recall"
                yield Problem(problem, INSTALL_COMMAND)
            for argv in filter(None, map(_argv_of, handlers)):
                yield from check_hook(f"{client}'s {name} hook", argv, server)

    def _event_names(self) -> dict[str, str]:
        return PROTOCOLS[self._client].event_names

    def _wanted(self, server: ServerEntry | None) -> dict[str, Handler]:
        if server is None:
            return {}
        return {
            name: self._handler([*launch_command(), "hook", event, *hook_flags(self._client, server)]) | self._fields
            for event, name in self._event_names().items()
        }

    def _handler(self, argv: list[str]) -> Handler:
        return {"type": "command", "command": shell.command_line(argv)}

    def _handlers_in(self, groups: Any) -> list[Any] | None:
        """Return the hooks of one event, or None if its value does not have this layout."""
        if not isinstance(groups, list):
            return None
        if not all(isinstance(group, dict) and isinstance(group.get("hooks"), list) for group in groups):
            return None
        return [handler for group in groups for handler in group["hooks"]]

    def _with_handler(self, groups: list[Any], handler: Handler | None) -> list[Any]:
        """Return an event's value with this as our only hook."""
        kept = []
        for group in groups:
            others = [other for other in group["hooks"] if not self._is_ours(other)]
            if others or not group["hooks"]:
                kept.append(group | {"hooks": others})
        return [*kept, {"hooks": [handler]}] if handler else kept

    def _is_ours(self, handler: Any) -> bool:
        # A command line that the user has extended, with a pipe or a second command, is theirs.
        arguments = own_arguments(_argv_of(handler)) if isinstance(handler, dict) else []
        return arguments[:1] == ["hook"] and HookArguments.parse(arguments[1:]) is not None

    def _described(self, event_name: str, handler: Handler) -> str:
        return f"{event_name} hook: {self._shown(handler)}"

    def _shown(self, handler: Handler) -> str:
        return shell.command_line(_argv_of(handler)) if "args" in handler else _line_of(handler)


class ListedHooks(GroupedHooks):
    """Cursor's layout: the file has a version, and each event a list of hooks."""

    _LAYOUT = "a list"

    def applied(self, data: Settings, server: ServerEntry | None) -> Settings:
        changed = super().applied(data, server)
        if server:
            return {"version": 1} | changed
        return {} if changed == {"version": 1} else changed

    def _handler(self, argv: list[str]) -> Handler:
        return {"command": shell.command_line(argv)}

    def _handlers_in(self, groups: Any) -> list[Any] | None:
        return groups if isinstance(groups, list) else None

    def _with_handler(self, groups: list[Any], handler: Handler | None) -> list[Any]:
        others = [other for other in groups if not self._is_ours(other)]
        return [*others, handler] if handler else others


def _line_of(handler: Handler) -> str:
    return str(handler.get("command") or handler.get("bash") or handler.get("powershell") or "")


def _argv_of(handler: Handler) -> list[str]:
    """Return the words of a hook's command, or none if it has no command that can be parsed."""
    if isinstance(arguments := handler.get("args"), list):
        return [_line_of(handler), *map(str, arguments)]
    return shell.words_of(_line_of(handler))
