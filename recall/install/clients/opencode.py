"""Installs the server in OpenCode's `opencode.json` or `opencode.jsonc`, and the hooks as a plugin."""

from pathlib import Path
from typing import Any

from logs.paths import folder_in
from recall.install.json_installer import JsonInstaller
from recall.install.plugin_file import PluginFile
from recall.install.sections import ServerSection, Settings
from recall.install.server_entry import NAME, ServerEntry
from recall.install.settings_file import SettingsFile


class _OpenCodeServer(ServerSection):
    """The server, with its program and arguments in one list."""

    def __init__(self, file: SettingsFile) -> None:
        # OpenCode 2 may list its servers one level deeper. It also reads OpenCode 1's form, but not the reverse.
        deeper = file.table("mcp").get("servers")
        is_deeper = isinstance(deeper, dict) and not isinstance(deeper.get("type"), str)
        keys = ("mcp", "servers") if is_deeper and NAME not in file.table("mcp") else ("mcp",)
        super().__init__(file, *keys, fields={"type": "local"})

    def _parse(self, entry: Any) -> ServerEntry | None:
        if isinstance(entry, dict) and isinstance(argv := entry.get("command"), list) and argv:
            entry = {"command": argv[0], "args": argv[1:], "env": entry.get("environment")}
        return ServerEntry.parse(entry)

    def _table(self, server: ServerEntry) -> Settings:
        return {"command": server.argv, "environment": server.env}


class OpenCodeInstaller(JsonInstaller):
    label, programs = "OpenCode", ("opencode",)
    placeholders = r"\{(?:env|file):"

    def __init__(self) -> None:
        *settings, plugin = self.files()
        sections = [_OpenCodeServer(SettingsFile(path)) for path in settings]
        # OpenCode merges the two files, and the later one wins.
        existing = [section for section in sections if section.file.raw is not None]
        servers = [section for section in existing if section.present] or existing[-1:] or sections[:1]
        super().__init__(servers, PluginFile(plugin, "opencode"))

    @classmethod
    def files(cls) -> list[Path]:
        folder = folder_in("XDG_CONFIG_HOME", "~/.config") / "opencode"
        return [folder / "opencode.json", folder / "opencode.jsonc", folder / "plugins" / f"{NAME}.js"]
