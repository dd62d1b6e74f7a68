"""Installs the server and the hooks in the `settings.json` of Gemini CLI, and of Qwen Code, which began as its fork."""

from pathlib import Path

from logs import shell
from recall.hooks import deadline
from recall.install.hook_sections import GroupedHooks, Handler
from recall.install.json_installer import JsonInstaller
from recall.install.sections import ServerSection
from recall.install.server_entry import NAME
from recall.install.settings_file import SettingsFile
from recall.service.recording import client_folder


def _hook_fields() -> Handler:
    # Both read this timeout as milliseconds. Qwen Code would read one below 1,000 as seconds.
    return {"name": NAME, "timeout": deadline.CLIENT_TIMEOUT_SECONDS * 1000}


class GeminiCliInstaller(JsonInstaller):
    label, programs = "Gemini CLI", ("gemini",)

    def __init__(self) -> None:
        [self._settings] = map(SettingsFile, self.files())
        hooks = GroupedHooks(self._settings, "gemini-cli", _hook_fields())
        super().__init__([ServerSection(self._settings, "mcpServers")], hooks)

    @classmethod
    def files(cls) -> list[Path]:
        return [client_folder("gemini-cli") / "settings.json"]

    def _hooks_turned_off(self) -> list[str]:
        if self._settings.table("hooksConfig").get("enabled") is False:
            return [f'No hook runs while "hooksConfig.enabled" is false in {self._settings.path}']
        return []


class QwenCodeInstaller(JsonInstaller):
    label, programs = "Qwen Code", ("qwen",)

    def __init__(self) -> None:
        [self._settings] = map(SettingsFile, self.files())
        # Otherwise the model has to search for the tools before it can call one.
        server = ServerSection(self._settings, "mcpServers", fields={"alwaysLoadTools": True})
        fields = _hook_fields() | ({"shell": "powershell"} if shell.is_windows() else {})
        super().__init__([server], GroupedHooks(self._settings, "qwen-code", fields))

    @classmethod
    def files(cls) -> list[Path]:
        return [client_folder("qwen-code") / "settings.json"]

    def _hooks_turned_off(self) -> list[str]:
        if self._settings.data.get("disableAllHooks"):
            return [f'No hook runs while "disableAllHooks" is set in {self._settings.path}']
        return []
