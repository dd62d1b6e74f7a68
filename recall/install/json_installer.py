"""Installs the server and the hooks in a client whose settings are JSON files that we edit ourselves."""

import os
from collections.abc import Iterator, Sequence

from logs.problem import Problem
from recall.install.hook_sections import GroupedHooks
from recall.install.installer import Installer, InstallOptions, InstallPlan, SettingsChange
from recall.install.plugin_file import PluginFile
from recall.install.sections import Section, ServerSection, settings_change
from recall.install.server_entry import ServerEntry, kept_as_text, wanted_server


class JsonInstaller(Installer):
    """A subclass reads its client's files in its constructor, and says where the server and the hooks go."""

    placeholders = r"\$[\w{]"
    """Matches what the client would replace in its settings, such as `$HOME`."""

    def __init__(self, servers: Sequence[ServerSection], hooks: GroupedHooks | PluginFile) -> None:
        """There is a server for each edition of the client that has settings of its own."""
        self._servers, self._hooks = servers, hooks

    def is_installed(self) -> bool:
        return self._hooks.is_installed() or any(section.is_installed() for section in self._servers)

    def plan_install(self, options: InstallOptions) -> InstallPlan:
        changes = self._changes([self._wanted(section.present, options) for section in self._servers])
        return InstallPlan(changes, [f"{cause}." for cause in self._hooks_turned_off()])

    def plan_uninstall(self) -> InstallPlan:
        return InstallPlan(self._changes([None] * len(self._servers)), [])

    def problems(self) -> Iterator[Problem]:
        if not self.is_installed():
            return
        for section in [section for section in self._servers if section.present] or self._servers[:1]:
            yield from section.problems(self.label)
        server = next((section.present for section in self._servers if section.present), None)
        # `install` writes an absolute path. Someone who added the server by hand may want no hooks.
        if self._hooks.is_installed() or (server and os.path.isabs(server.argv[0])):
            yield from self._hooks.problems(self.label, server)
            for cause in self._hooks_turned_off():
                yield Problem(cause, "remove that setting")

    def _wanted(self, present: ServerEntry | None, options: InstallOptions) -> ServerEntry:
        return kept_as_text(wanted_server(present, options.tools), self.label, self.placeholders)

    def _hooks_turned_off(self) -> list[str]:
        """Return a sentence for each setting that keeps the client from running any hook."""
        return []

    def _changes(self, wanted: Sequence[ServerEntry | None]) -> list[SettingsChange]:
        changes: list[SettingsChange] = []
        for section, server in zip(self._servers, wanted, strict=True):
            in_file: list[Section] = [section]
            if isinstance(self._hooks, GroupedHooks) and self._hooks.file is section.file:
                in_file.append(self._hooks)
            changes += settings_change(in_file, server)
        if isinstance(self._hooks, PluginFile):
            changes += self._hooks.changes(wanted[0])
        elif self._hooks.file is not self._servers[0].file:
            changes += settings_change([self._hooks], wanted[0])
        return changes
