"""Installs the server in Claude Code's `.claude.json`, and the hooks in its `settings.json`."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from logs import shell
from logs.errors import BadInput
from logs.problem import Problem
from recall.hooks.clients import CLAUDE_CODE, PROMPT
from recall.install.hook_sections import GroupedHooks, Handler
from recall.install.installer import Installer, InstallOptions, InstallPlan, SettingsChange, check_program
from recall.install.sections import ServerSection, settings_change
from recall.install.server_entry import NAME, ServerEntry, kept_as_text, own_arguments, run_client, wanted_server
from recall.install.settings_file import SettingsFile
from recall.service.recording import client_folder

_TOOL = "recall_context"
# An older client ignores the whole settings file if it meets a type of hook that it does not know.
_FIRST_WITH_TOOL_HOOKS = (2, 1, 118)
_FIRST_WITH_HOOK_ARGS = (2, 1, 139)


class _ClaudeHooks(GroupedHooks):
    by_tool = False
    """Whether the prompt hook is to call the running server's tool, and not start a process."""
    by_git_bash = False
    """Whether this is Windows, and the client is too old to run a hook without a shell."""

    def _wanted(self, server: ServerEntry | None) -> dict[str, Handler]:
        handlers = super()._wanted(server)
        if server and self.by_tool:
            arguments = {"prompt": "${prompt}", "session_id": "${session_id}"}
            call = {"type": "mcp_tool", "server": NAME, "tool": _TOOL, "input": arguments}
            handlers["UserPromptSubmit"] = call | self._fields
        return handlers

    def _handler(self, argv: list[str]) -> Handler:
        if self.by_git_bash or not shell.is_windows():
            return {"type": "command", "command": shlex.join(argv)}
        if PROMPT in argv:
            # Editors run these hooks too. One that ignores `args` would get exit code 2, which blocks the prompt.
            return super()._handler(argv) | {"shell": "powershell"}
        # The shell would be Git Bash or PowerShell, whichever is there. With `args`, none is used.
        return {"type": "command", "command": argv[0], "args": argv[1:]}

    def _is_ours(self, handler: Any) -> bool:
        calls_tool = isinstance(handler, dict) and (handler.get("server"), handler.get("tool")) == (NAME, _TOOL)
        return calls_tool or super()._is_ours(handler)

    def _shown(self, handler: Handler) -> str:
        return super()._shown(handler) or f"the tool {_TOOL}"


class ClaudeCodeInstaller(Installer):
    label = "Claude Code"

    def __init__(self) -> None:
        self.state, self.settings = (SettingsFile(path, is_strict=True) for path in self.files())
        self._section = ServerSection(self.state, "mcpServers", fields={"type": "stdio"})
        self.server = self._section.present
        self._hooks = _ClaudeHooks(self.settings, CLAUDE_CODE)
        self.handlers = self._hooks.present
        plugins = self.settings.table("enabledPlugins")
        self.plugin = next((name for name, enabled in plugins.items() if enabled and name.startswith(f"{NAME}@")), None)
        self._command = shutil.which("claude")

    @classmethod
    def files(cls) -> list[Path]:
        """Return the file with the servers, and the file with the hooks."""
        folder = client_folder(CLAUDE_CODE)
        state_folder = folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
        return [state_folder / ".claude.json", folder / "settings.json"]

    @classmethod
    def is_found(cls) -> bool:
        return shutil.which("claude") is not None or os.path.isdir(client_folder(CLAUDE_CODE))

    def is_installed(self) -> bool:
        return bool(self.server or self.handlers or self.plugin)

    def plan_install(self, options: InstallOptions) -> InstallPlan:
        plan = InstallPlan([], [])
        if self.plugin:
            plan.notes.append(f"Claude Code was left alone: the plugin {self.plugin} provides the server and hooks.")
        else:
            server = kept_as_text(wanted_server(self.server, options.tools), self.label, r"\$\{")
            self._hooks.by_tool = self._uses_tool_hook(server, options.prompt_hook)
            self._hooks.by_git_bash = shell.is_windows() and self._is_older_than(_FIRST_WITH_HOOK_ARGS)
            plan.changes.extend(self._server_changes(server) + settings_change([self._hooks], server))
        if self.settings.data.get("disableAllHooks"):
            plan.notes.append(f'No hook runs while "disableAllHooks" is set in {self.settings.path}.')
        return plan

    def plan_uninstall(self) -> InstallPlan:
        plan = InstallPlan(settings_change([self._hooks], None), [])
        if self.server and self.server.is_ours:
            plan.changes.extend(self._server_changes(None))
        if self.plugin:
            plan.notes.append(f"The plugin stays. Remove it with: claude plugin uninstall {self.plugin}")
        return plan

    def problems(self) -> Iterator[Problem]:
        if not self.is_installed():
            return
        if self.settings.data.get("disableAllHooks"):
            problem = f"{self.settings.path} turns all hooks off, so nothing is recalled unasked"
            yield Problem(problem, 'remove "disableAllHooks"')
        if self.plugin:
            yield from check_program("Claude Code's plugin", NAME, "put the folder of local-recall on PATH")
            if self.server or self.handlers:
                problem = f"Claude Code runs local-recall twice: by the plugin {self.plugin}, and by `install`"
                yield Problem(problem, "local-recall uninstall --client claude")
        else:
            yield from self._section.problems(self.label)
            yield from self._hooks.problems(self.label, self.server)

    def _uses_tool_hook(self, server: ServerEntry, prompt_hook: str | None) -> bool:
        """Tell whether the prompt hook should call the server's tool, and not start a process."""
        serves_tool = "graph" not in own_arguments(server.argv)
        if prompt_hook == "tool" and not serves_tool:
            raise BadInput("--prompt-hook tool needs --tools memory or --tools all")
        if prompt_hook:
            return prompt_hook == "tool"
        if not serves_tool:
            return False
        if any("command" in handler for handler in self.handlers.get("UserPromptSubmit", ())):
            return False
        return not self._is_older_than(_FIRST_WITH_TOOL_HOOKS)

    def _is_older_than(self, version: tuple[int, int, int]) -> bool:
        return self._version is not None and self._version < version

    @cached_property
    def _version(self) -> tuple[int, ...] | None:
        found = re.search(r"(\d+)\.(\d+)\.(\d+)", run_client(self._command, "--version")) if self._command else None
        return tuple(map(int, found.groups())) if found else None

    def _server_changes(self, server: ServerEntry | None) -> list[SettingsChange]:
        """Return the change that makes this the server of our name. None removes that server."""
        if server == self.server:
            return []
        self.state.check_writable()

        def apply() -> None:
            if self._command is None:
                self._write_server(server)
                return
            # Running clients rewrite this file all the time, and only their own command shares their lock.
            if self.server:
                run_client(self._command, "mcp", "remove", "-s", "user", NAME)
            if server:
                run_client(self._command, "mcp", "add", "-s", "user", *server.add_arguments())

        return [SettingsChange(self.state.path, self._section.describe(server), apply)]

    def _write_server(self, server: ServerEntry | None) -> None:
        data = self._section.applied(self.state.data, server)
        self.state.replace(self.state.with_data(data) if data or self.state.path.is_symlink() else None)
