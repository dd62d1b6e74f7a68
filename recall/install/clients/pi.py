"""Installs the server in pi's `mcp.json`, and the hooks as an extension."""

from pathlib import Path

from recall.install.json_installer import JsonInstaller
from recall.install.plugin_file import PluginFile
from recall.install.sections import ServerSection
from recall.install.server_entry import NAME
from recall.install.settings_file import SettingsFile
from recall.service.recording import client_folder


class PiInstaller(JsonInstaller):
    label, programs = "pi", ("pi",)
    placeholders = r"\$[\w{$!]"

    def __init__(self) -> None:
        servers, extension = self.files()
        # With any other exposure, the tools are not declared to the model.
        server = ServerSection(SettingsFile(servers), "mcpServers", fields={"exposure": "direct"})
        super().__init__([server], PluginFile(extension, "pi"))

    @classmethod
    def files(cls) -> list[Path]:
        folder = client_folder("pi")
        return [folder / "mcp.json", folder / "extensions" / f"{NAME}.js"]
