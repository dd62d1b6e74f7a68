"""Our entries in a client's JSON settings, and the one change that a file needs for all of its entries."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from logs import jsonc
from logs.durable import write_durably
from logs.problem import Problem
from recall.install.installer import INSTALL_COMMAND, SettingsChange, check_program
from recall.install.server_entry import NAME, ServerEntry, describe_server_change
from recall.install.settings_file import SettingsFile

Settings = dict[str, Any]


class Section(ABC):
    """Our server or our hooks in one file. A `server` argument is the one being installed, or None to uninstall."""

    file: SettingsFile

    @abstractmethod
    def is_installed(self) -> bool: ...

    @abstractmethod
    def describe(self, server: ServerEntry | None) -> list[str]:
        """Return a line for each entry that must be added or removed: none if the file is up to date."""

    @abstractmethod
    def applied(self, data: Settings, server: ServerEntry | None) -> Settings:
        """Return a copy of the settings with the entries changed, and without containers that this leaves empty."""


class ServerSection(Section):
    """The server, in the form that most clients use: `command`, `args` and `env`."""

    def __init__(self, file: SettingsFile, *keys: str, fields: Settings | None = None) -> None:
        """`keys` lead to the object that lists the servers. `fields` are what else the client needs in an entry."""
        self.file, self._keys, self._fields = file, keys, fields or {}
        self.present = self._parse(file.table(*keys).get(NAME))

    def is_installed(self) -> bool:
        return self.present is not None and self.present.is_ours

    def describe(self, server: ServerEntry | None) -> list[str]:
        if server is None and not self.is_installed():
            return []
        is_current = self.applied(self.file.data, server) == self.file.data
        return [] if is_current else describe_server_change(self.present, server)

    def applied(self, data: Settings, server: ServerEntry | None) -> Settings:
        return self._applied_below(data, self._keys, server)

    def problems(self, client: str) -> Iterator[Problem]:
        if self.present is None:
            yield Problem(f"{client} has the hooks, but no server {NAME} in {self.file.path}", INSTALL_COMMAND)
        elif not self.present.is_ours and "serve" not in self.present.argv:
            yield Problem(f"{client}'s server {NAME} is another program: {self.present.shown()}", INSTALL_COMMAND)
        else:
            yield from check_program(f"{client}'s server", self.present.argv[0])

    def _applied_below(self, data: Settings, keys: Sequence[str], server: ServerEntry | None) -> Settings:
        if keys:
            return with_key(data, keys[0], self._applied_below(data.get(keys[0], {}), keys[1:], server))
        present = self._parse(data.get(NAME))
        is_ours = present is not None and present.is_ours
        if server is None:
            return with_key(data, NAME, None) if is_ours else data
        # Keys that the user added to our entry or changed in it, such as a timeout, are kept.
        entry = self._fields | (data[NAME] if is_ours else {})
        return data | {NAME: entry if server == present else entry | self._table(server)}

    def _parse(self, entry: Any) -> ServerEntry | None:
        return ServerEntry.parse(entry)

    def _table(self, server: ServerEntry) -> Settings:
        return server.as_table()


def with_key(data: Settings, key: str, value: Any) -> Settings:
    """Return a copy of an object with this value under the key, or without the key if the value is empty."""
    return data | {key: value} if value else {name: kept for name, kept in data.items() if name != key}


def settings_change(sections: Sequence[Section], server: ServerEntry | None) -> list[SettingsChange]:
    """Return the change, if one is needed, that installs this server in sections of one file, or that uninstalls.

    The first install keeps a copy of the file. Uninstalling puts that back, if no setting or comment has changed.
    """
    description = [line for section in sections for line in section.describe(server)]
    if not description:
        return []
    planned = sections[0].file
    planned.check_writable()
    backup_path = planned.path.with_name(f"{planned.path.name}.before-{NAME}")

    def applied(data: Settings, wanted: ServerEntry | None) -> Settings:
        for section in sections:
            data = section.applied(data, wanted)
        return data

    def install() -> None:
        # A client's own command may just have moved settings of an older version into this file.
        file = planned.read_again()
        if not any(section.is_installed() for section in sections):
            if file.raw is None:
                backup_path.unlink(missing_ok=True)
            else:
                write_durably(backup_path, file.raw)
        file.replace(file.with_data(applied(file.data, server)))

    def uninstall() -> None:
        original, remaining = SettingsFile(backup_path), applied(planned.data, None)
        # Installing may have replaced another server of our name, or added a key that the client requires.
        expected = applied(applied(original.data, ServerEntry([NAME, "serve"], {})), None)
        is_unchanged = expected == remaining and jsonc.comments(original.text) == jsonc.comments(planned.text)
        can_restore = is_unchanged and (original.raw is not None or not planned.path.is_symlink())
        planned.replace(original.raw if can_restore else planned.with_data(remaining))
        backup_path.unlink(missing_ok=True)

    return [SettingsChange(planned.path, description, install if server else uninstall)]
