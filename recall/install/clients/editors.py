"""Installs the server and the hooks in VS Code and in Cursor.

An editor that is started from the desktop has none of the shell's variables, so the server's entry carries them.
"""

from pathlib import Path

from recall.install.clients.copilot import CopilotHooks
from recall.install.hook_sections import ListedHooks
from recall.install.installer import InstallOptions
from recall.install.json_installer import JsonInstaller
from recall.install.sections import ServerSection
from recall.install.server_entry import NAME, ServerEntry, kept_as_text, wanted_server
from recall.install.settings_file import SettingsFile
from recall.service.client_sessions import WORKSPACE_VARIABLE
from recall.service.recording import client_folder, client_home_variables, transcript_folders


class _EditorInstaller(JsonInstaller):
    placeholders = r"\$\{"

    def _wanted(self, present: ServerEntry | None, options: InstallOptions) -> ServerEntry:
        server = wanted_server(present, options.tools, *client_home_variables())
        return kept_as_text(server, self.label, self.placeholders)


class VsCodeInstaller(_EditorInstaller):
    label, programs = "VS Code", ("code",)

    def __init__(self) -> None:
        *editions, hooks = map(SettingsFile, self.files())
        servers = [ServerSection(file, "servers", fields={"type": "stdio"}) for file in editions]
        super().__init__(servers, CopilotHooks(hooks, "vscode"))

    @classmethod
    def files(cls) -> list[Path]:
        """Return each file of servers that VS Code uses on this machine, and then the file with the hook."""
        # The last is for windows that are opened over SSH, in WSL or in a container.
        folders = [*transcript_folders("vscode"), Path.home() / ".vscode-server" / "data" / "User"]
        used = [folder for folder in folders if folder.is_dir()] or folders[:1]
        servers = [path for folder in used for path in (folder / "mcp.json", *folder.glob("profiles/*/mcp.json"))]
        return [*servers, Path.home() / ".copilot" / "hooks" / f"{NAME}-vscode.json"]


class CursorInstaller(_EditorInstaller):
    label, programs = "Cursor", ("cursor", "cursor-agent")

    def __init__(self) -> None:
        servers, hooks = map(SettingsFile, self.files())
        super().__init__([ServerSection(servers, "mcpServers")], ListedHooks(hooks, "cursor"))

    @classmethod
    def files(cls) -> list[Path]:
        folder = client_folder("cursor")
        return [folder / "mcp.json", folder / "hooks.json"]

    @classmethod
    def is_found(cls) -> bool:
        return super().is_found() or any(folder.is_dir() for folder in transcript_folders("cursor"))

    def _wanted(self, present: ServerEntry | None, options: InstallOptions) -> ServerEntry:
        server = super()._wanted(present, options)
        return server._replace(env={WORKSPACE_VARIABLE: "${workspaceFolder}"} | server.env)
