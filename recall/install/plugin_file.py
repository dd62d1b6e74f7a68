"""The JavaScript file that runs our hooks in a client that has plugins in place of hook commands."""

import json
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from logs.problem import Problem
from recall.hooks import deadline
from recall.install.hook_sections import check_hook, hook_flags
from recall.install.installer import INSTALL_COMMAND, SettingsChange
from recall.install.server_entry import ServerEntry, launch_command
from recall.install.settings_file import TextFile

_MARK = "// Written by `local-recall install`."
_COMMAND = re.compile(r"^const COMMAND = (\[\".*\"\]);\r?$", re.MULTILINE)


class PluginFile:
    """The whole file is ours: a line with the command, `plugins/run_hook.js`, and the client's own script."""

    def __init__(self, path: Path, client: str) -> None:
        self.file, self._client = TextFile(path), client

    def is_installed(self) -> bool:
        return self.file.text.startswith(_MARK)

    def changes(self, server: ServerEntry | None) -> list[SettingsChange]:
        """Return the change, if one is needed, that writes the file for this server or, for None, removes it."""
        if server is None:
            removal = SettingsChange(self.file.path, ["- the hooks"], lambda: self.file.replace(None))
            return [removal] if self.is_installed() else []
        if self.file.text.strip() and not self.is_installed():
            raise self.file.refusal("local-recall did not write it; rename it or remove it")
        if (text := self._text(server)).splitlines() == self.file.text.splitlines():
            return []
        self.file.check_writable()
        description = ["+ the hooks for a session's start and for each prompt"]
        return [SettingsChange(self.file.path, description, lambda: self.file.replace(text.encode()))]

    def problems(self, client: str, server: ServerEntry | None) -> Iterator[Problem]:
        found = _COMMAND.search(self.file.text)
        try:
            argv = json.loads(found[1]) if found else None
        except ValueError:
            argv = None
        if argv and self.is_installed():
            yield from check_hook(f"{client}'s plugin", list(map(str, argv)), server)
        else:
            yield Problem(f"{client} has no hooks, since {self.file.path} is missing or damaged", INSTALL_COMMAND)

    def _text(self, server: ServerEntry) -> str:
        # JSON in ASCII is also JavaScript, whatever a path holds.
        argv = json.dumps([*launch_command(), "hook", "EVENT", *hook_flags(self._client, server)])
        constants = f"const COMMAND = {argv};\nconst TIMEOUT_MS = {deadline.CLIENT_TIMEOUT_SECONDS * 1000};\n"
        folder = files(__package__) / "plugins"
        shared, own = ((folder / f"{name}.js").read_text(encoding="utf-8") for name in ("run_hook", self._client))
        return f"{_MARK} Installing again replaces it, and `uninstall` removes it.\n{constants}\n{shared}\n{own}"
