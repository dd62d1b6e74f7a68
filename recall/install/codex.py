"""Codex: the server in `config.toml`."""

import json
import re
import shutil
import tomllib
from pathlib import Path
from typing import Any

from indexer.transcripts.sources import SOURCES
from recall.install.server_entry import NAME, Change, Server, run_client, server_news, wanted_server
from recall.install.settings_file import SettingsFile

# From a header of ours, with the blank line that we put before it, to the last key before the next header.
_OWN_TABLE = re.compile(
    rf"""(?:^\r?\n)?^[ \t]*\[[ \t]*mcp_servers[ \t]*\.[ \t]*["']?{NAME}["']?[ \t]*[.\]].*\n?"""
    r"(?:(?:[ \t]*(?:#.*)?\r?\n)*+[ \t]*[^\s\[#].*\n?)*",
    re.MULTILINE,
)


def config_file() -> Path:
    return SOURCES["codex"].root().parent / "config.toml"


def is_present() -> bool:
    return shutil.which("codex") is not None or config_file().parent.is_dir()


class Codex:
    def __init__(self) -> None:
        self.config = SettingsFile(config_file())
        self.server = Server.of(self.config.table("mcp_servers").get(NAME))

    def install(self, tools: str | None) -> list[Change]:
        # Codex gives a server only a few of its own variables.
        return self._set_server(wanted_server(self.server, tools, "CODEX_HOME", "CLAUDE_CONFIG_DIR"))

    def uninstall(self) -> list[Change]:
        return self._set_server(None) if self.server and self.server.is_ours else []

    def _set_server(self, server: Server | None) -> list[Change]:
        if server == self.server:
            return []
        self.config.check_writable()
        path, what = self.config.path, server_news(self.server, server)
        if (command := shutil.which("codex")) is None:
            text = self._edited(server)
            content = self.config.encoded(text) if text or path.is_symlink() else None
            return [Change(path, what, lambda: self.config.replace(content))]

        def apply() -> None:
            path.parent.mkdir(parents=True, exist_ok=True)
            run_client(command, "mcp", *(["add", *server.add_arguments()] if server else ["remove", NAME]))

        return [Change(path, what, apply)]

    def _edited(self, server: Server | None) -> str:
        """Edited as text, to keep comments, and parsed again to prove that nothing else changed."""
        text = _OWN_TABLE.sub("", self.config.text)
        expected = dict(self.config.table("mcp_servers"))
        earlier = expected.pop(NAME, {})
        if server:
            expected[NAME] = (earlier if self.server and self.server.is_ours else {}) | server.entry()
            lines = [f"[mcp_servers.{NAME}]", *(f"{key} = {_toml(value)}" for key, value in expected[NAME].items())]
            gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
            text += (gap + "\n".join(lines) + "\n").replace("\n", self.config.newline)
        try:
            is_right = {"mcp_servers": {}} | tomllib.loads(text) == self.config.data | {"mcp_servers": expected}
        except tomllib.TOMLDecodeError:
            is_right = False
        if not is_right:
            raise self.config.refusal("give each server a [mcp_servers.<name>] table, or put `codex` on PATH")
        return text


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)
