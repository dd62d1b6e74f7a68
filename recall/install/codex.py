"""Installs the server in Codex's `config.toml`."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from logs.problem import Problem
from recall.install.codex_config import with_server
from recall.install.installer import Installer, InstallOptions, InstallPlan, SettingsChange, check_program
from recall.install.server_entry import NAME, ServerEntry, describe_server_change, run_client, wanted_server
from recall.install.settings_file import SettingsFile
from recall.service.recording import client_folder, client_home_variables


class CodexInstaller(Installer):
    def __init__(self) -> None:
        [self._config] = map(SettingsFile, self.files())
        self._server = ServerEntry.parse(self._config.table("mcp_servers").get(NAME))

    @staticmethod
    def files() -> list[Path]:
        return [client_folder("codex") / "config.toml"]

    @staticmethod
    def is_default_target() -> bool:
        return shutil.which("codex") is not None or client_folder("codex").is_dir()

    def is_installed(self) -> bool:
        return self._server is not None

    def plan_install(self, options: InstallOptions) -> InstallPlan:
        # Codex passes only a few of its own environment variables on to a server.
        server = wanted_server(self._server, options.tools, *client_home_variables())
        return InstallPlan(self._server_changes(server), [])

    def plan_uninstall(self) -> InstallPlan:
        return InstallPlan(self._server_changes(None) if self._server and self._server.is_ours else [], [])

    def problems(self) -> Iterator[Problem]:
        if self._server:
            yield from check_program("Codex's server", self._server.argv[0])

    def _server_changes(self, server: ServerEntry | None) -> list[SettingsChange]:
        """Return the change that makes this the server of our name. None removes that server."""
        if server == self._server:
            return []
        self._config.check_writable()
        path, description = self._config.path, describe_server_change(self._server, server)
        if (command := shutil.which("codex")) is None:
            content = self._edited_file(server)
            return [SettingsChange(path, description, lambda: self._config.replace(content))]

        def apply() -> None:
            path.parent.mkdir(parents=True, exist_ok=True)
            run_client(command, "mcp", *(["add", *server.add_arguments()] if server else ["remove", NAME]))

        return [SettingsChange(path, description, apply)]

    def _edited_file(self, server: ServerEntry | None) -> bytes | None:
        """Return the file's new content, or None if nothing is left in it and it can be removed."""
        table = server.as_table() if server else None
        if table and self._server and self._server.is_ours:
            # Keys that the user added to the entry, such as a timeout, are kept.
            table = self._config.table("mcp_servers")[NAME] | table
        text = with_server(self._config, table)
        return self._config.encode(text) if text or self._config.path.is_symlink() else None
