"""Installs the server in Copilot CLI's `mcp-config.json`, and the hooks in a file of our own."""

import shutil
from pathlib import Path

from logs import shell
from recall.hooks import deadline
from recall.hooks.clients import PROTOCOLS
from recall.install.hook_sections import Handler, ListedHooks
from recall.install.json_installer import JsonInstaller
from recall.install.sections import ServerSection
from recall.install.server_entry import NAME
from recall.install.settings_file import SettingsFile
from recall.service.recording import client_folder


class CopilotHooks(ListedHooks):
    """Hooks in Copilot CLI's format, which VS Code also reads."""

    def __init__(self, file: SettingsFile, client: str) -> None:
        super().__init__(file, client, {"timeoutSec": deadline.CLIENT_TIMEOUT_SECONDS})

    def _event_names(self) -> dict[str, str]:
        return {event: PROTOCOLS["copilot-cli"].event_names[event] for event in super()._event_names()}

    def _handler(self, argv: list[str]) -> Handler:
        return {"type": "command", "powershell" if shell.is_windows() else "bash": shell.command_line(argv)}


class CopilotCliInstaller(JsonInstaller):
    label = "Copilot CLI"

    def __init__(self) -> None:
        servers, hooks = map(SettingsFile, self.files())
        server = ServerSection(servers, "mcpServers", fields={"type": "local", "tools": ["*"]})
        super().__init__([server], CopilotHooks(hooks, "copilot-cli"))

    @classmethod
    def files(cls) -> list[Path]:
        folder = client_folder("copilot-cli")
        return [folder / "mcp-config.json", folder / "hooks" / f"{NAME}.json"]

    @classmethod
    def is_found(cls) -> bool:
        # VS Code keeps its hooks in this folder too, so they alone say nothing.
        has_only_hooks = [path.name for path in cls.files()[0].parent.glob("*")] == ["hooks"]
        return shutil.which("copilot") is not None or (super().is_found() and not has_only_hooks)
