"""Installs the server in Claude Code's `.claude.json`, and the hooks in its `settings.json`."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from logs.durable import write_durably
from logs.errors import BadInput
from logs.problem import Problem
from recall.install.claude_hooks import (
    EVENTS,
    Handler,
    argv_of,
    describe_handler,
    own_handlers,
    wanted_handlers,
    with_handlers,
)
from recall.install.installer import (
    INSTALL_COMMAND,
    Installer,
    InstallOptions,
    InstallPlan,
    SettingsChange,
    check_program,
)
from recall.install.server_entry import (
    NAME,
    ServerEntry,
    describe_server_change,
    own_arguments,
    run_client,
    wanted_server,
)
from recall.install.settings_file import SettingsFile
from recall.service.recording import client_folder

# An older client ignores the whole settings file if it meets a type of hook that it does not know.
_FIRST_WITH_TOOL_HOOKS = (2, 1, 118)


class ClaudeCodeInstaller(Installer):
    def __init__(self) -> None:
        self.state, self.settings = map(SettingsFile, self.files())
        self.server = ServerEntry.parse(self.state.table("mcpServers").get(NAME))
        self.handlers = own_handlers(self.settings)
        plugins = self.settings.table("enabledPlugins")
        self.plugin = next((name for name, enabled in plugins.items() if enabled and name.startswith(f"{NAME}@")), None)
        self._command = shutil.which("claude")
        self._backup = self.settings.path.with_name(f"settings.json.before-{NAME}")

    @staticmethod
    def files() -> list[Path]:
        """Return the file with the servers, and the file with the hooks."""
        folder = client_folder("claude-code")
        state_folder = folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
        return [state_folder / ".claude.json", folder / "settings.json"]

    @staticmethod
    def is_default_target() -> bool:
        return True

    def is_installed(self) -> bool:
        return bool(self.server or self.handlers or self.plugin)

    def plan_install(self, options: InstallOptions) -> InstallPlan:
        plan = InstallPlan([], [])
        if self.plugin:
            plan.notes.append(f"Claude Code was left alone: the plugin {self.plugin} provides the server and hooks.")
        else:
            server = wanted_server(self.server, options.tools)
            by_tool = self._uses_tool_hook(server, options.prompt_hook)
            handlers = wanted_handlers(server.env.get("LOCAL_RECALL_HOME"), by_tool=by_tool)
            plan.changes.extend(self._server_changes(server) + self._hook_changes(handlers))
        if self.settings.data.get("disableAllHooks"):
            plan.notes.append(f'No hook runs while "disableAllHooks" is set in {self.settings.path}.')
        return plan

    def plan_uninstall(self) -> InstallPlan:
        plan = InstallPlan(self._hook_changes({}), [])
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
            yield from self._server_problems()
            yield from self._hook_problems()

    def _server_problems(self) -> Iterator[Problem]:
        if self.server is None:
            yield Problem(f"Claude Code has the hooks, but no server {NAME} in {self.state.path}", INSTALL_COMMAND)
        elif not self.server.is_ours and "serve" not in self.server.argv:
            program = shlex.join(self.server.argv)
            yield Problem(f"Claude Code's server {NAME} is another program: {program}", INSTALL_COMMAND)
        else:
            yield from check_program("Claude Code's server", self.server.argv[0])

    def _hook_problems(self) -> Iterator[Problem]:
        for event in EVENTS:
            handlers = self.handlers.get(event, [])
            if len(handlers) != 1:
                problem = f"{self.settings.path} has {len(handlers) or 'no'} {event} hooks for local-recall"
                yield Problem(problem, INSTALL_COMMAND)
            for argv in filter(None, map(argv_of, handlers)):
                yield from check_program(f"Claude Code's {event} hook", argv[0])
                hook_store = argv[-1] if "--store" in argv else None
                if self.server and self.server.env.get("LOCAL_RECALL_HOME") != hook_store:
                    yield Problem(f"Claude Code's {event} hook and its server name different stores", INSTALL_COMMAND)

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
        version = re.search(r"(\d+)\.(\d+)\.(\d+)", run_client(self._command, "--version")) if self._command else None
        return version is None or tuple(map(int, version.groups())) >= _FIRST_WITH_TOOL_HOOKS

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

        return [SettingsChange(self.state.path, describe_server_change(self.server, server), apply)]

    def _write_server(self, server: ServerEntry | None) -> None:
        servers = {name: entry for name, entry in self.state.table("mcpServers").items() if name != NAME}
        if server:
            earlier = self.state.table("mcpServers")[NAME] if self.server and self.server.is_ours else {}
            servers[NAME] = earlier | {"type": "stdio"} | server.as_table()
        data = self.state.data | {"mcpServers": servers}
        if not servers:
            del data["mcpServers"]
        self.state.replace(self.state.as_json(data) if data or self.state.path.is_symlink() else None)

    def _hook_changes(self, handlers: dict[str, Handler]) -> list[SettingsChange]:
        """Return the change that makes these our only hooks."""
        before = [describe_handler(event, handler) for event, ours in self.handlers.items() for handler in ours]
        after = [describe_handler(event, handler) for event, handler in handlers.items()]
        if before == after:
            return []
        self.settings.check_writable()
        lines = [f"- {line}" for line in before if line not in after or before.count(line) > 1]
        lines += [f"+ {line}" for line in after if before.count(line) != 1]
        apply = (lambda: self._write_hooks(handlers)) if handlers else self._remove_hooks
        return [SettingsChange(self.settings.path, lines, apply)]

    def _write_hooks(self, handlers: dict[str, Handler]) -> None:
        # The client's own command may just have moved settings of an older version into this file.
        settings = SettingsFile(self.settings.path)
        if not own_handlers(settings) and settings.raw is not None:
            write_durably(self._backup, settings.raw)
        settings.replace(settings.as_json(with_handlers(settings.data, handlers)))

    def _remove_hooks(self) -> None:
        """Remove our hooks. If no other setting has changed since `install`, restore the file byte for byte."""
        remaining, original = with_handlers(self.settings.data, {}), SettingsFile(self._backup)
        is_unchanged = with_handlers(original.data, {}) == remaining
        if is_unchanged and (original.raw is not None or not self.settings.path.is_symlink()):
            self.settings.replace(original.raw)
        else:
            self.settings.replace(self.settings.as_json(remaining))
        self._backup.unlink(missing_ok=True)
