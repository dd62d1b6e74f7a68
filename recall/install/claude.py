"""Claude Code: the server in `.claude.json`, and the hooks in `settings.json`."""

import os
import re
import shutil
from pathlib import Path

from indexer.transcripts.clients.claude import config_folder
from logs.durable import write_durably
from logs.errors import BadInput
from recall.install.claude_hooks import Handler, described, own_handlers, wanted_handlers, with_handlers
from recall.install.server_entry import NAME, Change, Server, own_arguments, run_client, server_news, wanted_server
from recall.install.settings_file import SettingsFile

# An older client ignores the whole settings file if it meets a type of hook that it does not know.
_FIRST_WITH_TOOL_HOOKS = (2, 1, 118)


def files() -> tuple[Path, Path]:
    """The one with the servers, and the one with the hooks."""
    folder = config_folder()
    return (folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json", folder / "settings.json"


class ClaudeCode:
    def __init__(self) -> None:
        self.state, self.settings = map(SettingsFile, files())
        self.server = Server.of(self.state.table("mcpServers").get(NAME))
        self.handlers = own_handlers(self.settings)
        plugins = self.settings.table("enabledPlugins")
        self.plugin = next((name for name, on in plugins.items() if on and name.startswith(f"{NAME}@")), None)
        self._command = shutil.which("claude")
        self._original = self.settings.path.with_name(f"settings.json.before-{NAME}")

    def install(self, tools: str | None, prompt_hook: str | None) -> list[Change]:
        server = wanted_server(self.server, tools)
        has_tool = "graph" not in own_arguments(server.argv)
        if prompt_hook == "tool" and not has_tool:
            raise BadInput("--prompt-hook tool needs --tools memory or --tools all")
        by_tool = prompt_hook == "tool" if prompt_hook else has_tool and self._prefers_tool_hook()
        handlers = wanted_handlers(server.env.get("LOCAL_RECALL_HOME"), by_tool=by_tool)
        return self._set_server(server) + self._set_handlers(handlers)

    def uninstall(self) -> list[Change]:
        return self._set_handlers({}) + (self._set_server(None) if self.server and self.server.is_ours else [])

    def _prefers_tool_hook(self) -> bool:
        if any("command" in handler for handler in self.handlers.get("UserPromptSubmit", ())):
            return False
        version = re.search(r"(\d+)\.(\d+)\.(\d+)", run_client(self._command, "--version")) if self._command else None
        return version is None or tuple(map(int, version.groups())) >= _FIRST_WITH_TOOL_HOOKS

    def _set_server(self, server: Server | None) -> list[Change]:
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

        return [Change(self.state.path, server_news(self.server, server), apply)]

    def _write_server(self, server: Server | None) -> None:
        servers = {name: entry for name, entry in self.state.table("mcpServers").items() if name != NAME}
        if server:
            earlier = self.state.table("mcpServers")[NAME] if self.server and self.server.is_ours else {}
            servers[NAME] = earlier | {"type": "stdio"} | server.entry()
        data = self.state.data | {"mcpServers": servers}
        if not servers:
            del data["mcpServers"]
        self.state.replace(self.state.as_json(data) if data or self.state.path.is_symlink() else None)

    def _set_handlers(self, handlers: dict[str, Handler]) -> list[Change]:
        before = [described(event, handler) for event, ours in self.handlers.items() for handler in ours]
        after = [described(event, handler) for event, handler in handlers.items()]
        if before == after:
            return []
        self.settings.check_writable()
        what = [f"- {line}" for line in before if line not in after or before.count(line) > 1]
        what += [f"+ {line}" for line in after if before.count(line) != 1]
        return [Change(self.settings.path, what, (lambda: self._add(handlers)) if handlers else self._remove)]

    def _add(self, handlers: dict[str, Handler]) -> None:
        # The client's own command may just have moved settings of an older version into this file.
        settings = SettingsFile(self.settings.path)
        if not own_handlers(settings) and settings.raw is not None:
            write_durably(self._original, settings.raw)
        settings.replace(settings.as_json(with_handlers(settings.data, handlers)))

    def _remove(self) -> None:
        """Byte for byte as it was before `install`, if no other setting has changed since."""
        remaining, original = with_handlers(self.settings.data, {}), SettingsFile(self._original)
        is_unchanged = with_handlers(original.data, {}) == remaining
        if is_unchanged and (original.raw is not None or not self.settings.path.is_symlink()):
            self.settings.replace(original.raw)
        else:
            self.settings.replace(self.settings.as_json(remaining))
        self._original.unlink(missing_ok=True)
