"""Installs the server in Codex's `config.toml`, and the hooks in its `hooks.json`."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from logs.errors import BadInput
from logs.problem import Problem
from recall.install.clients.codex_config import with_server
from recall.install.hook_sections import GroupedHooks
from recall.install.installer import (
    INSTALL_COMMAND,
    Installer,
    InstallOptions,
    InstallPlan,
    SettingsChange,
    check_program,
)
from recall.install.sections import settings_change
from recall.install.server_entry import NAME, ServerEntry, describe_server_change, run_client, wanted_server
from recall.install.settings_file import SettingsFile
from recall.service.recording import client_folder, client_home_variables


class CodexInstaller(Installer):
    label, programs = "Codex", ("codex",)

    def __init__(self) -> None:
        self._config, hooks = map(SettingsFile, self.files())
        self._server = ServerEntry.parse(self._config.table("mcp_servers").get(NAME))
        self._hooks = GroupedHooks(hooks, "codex")

    @classmethod
    def files(cls) -> list[Path]:
        return [client_folder("codex") / "config.toml", client_folder("codex") / "hooks.json"]

    def is_installed(self) -> bool:
        return self._server is not None or self._hooks.is_installed()

    def plan_install(self, options: InstallOptions) -> InstallPlan:
        # Codex passes only a few of its own environment variables on to a server.
        server = wanted_server(self._server, options.tools, *client_home_variables())
        hook_changes = settings_change([self._hooks], server)
        notes = ["Codex runs a new or changed hook only once you trust it: type /hooks there."] if hook_changes else []
        return InstallPlan(self._server_changes(server) + hook_changes, notes)

    def plan_uninstall(self) -> InstallPlan:
        server_changes = self._server_changes(None) if self._server and self._server.is_ours else []
        return InstallPlan(settings_change([self._hooks], None) + server_changes, [])

    def problems(self) -> Iterator[Problem]:
        if self._server:
            yield from check_program("Codex's server", self._server.argv[0])
        # An earlier release installed the server alone, and that still works.
        if self._hooks.is_installed():
            if self._server is None:
                yield Problem(f"Codex has the hooks, but no server {NAME} in {self._config.path}", INSTALL_COMMAND)
            yield from self._hooks.problems(self.label, self._server)

    def _server_changes(self, server: ServerEntry | None) -> list[SettingsChange]:
        """Return the change that makes this the server of our name. None removes that server."""
        if server == self._server:
            return []
        self._config.check_writable()
        path, description = self._config.path, describe_server_change(self._server, server)
        try:
            content = self._edited_file(server)
            return [SettingsChange(path, description, lambda: self._config.replace(content))]
        except BadInput:
            # Codex's own command copes with any layout, but drops the comments among the servers.
            if (found := shutil.which("codex")) is None:
                raise
            command = found

        def apply() -> None:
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
