"""The clients whose transcripts are read. To add one, write its `Source` in `clients/` and list it here."""

from collections import UserDict
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import MutableMapping

    from indexer.transcripts.source import Source

_CLASSES = {
    "claude-code": "claude.ClaudeCode",
    "codex": "codex.Codex",
    "copilot-cli": "copilot.CopilotCli",
    "vscode": "vscode.source.VSCode",
    "cursor": "cursor.source.Cursor",
    "gemini-cli": "gemini.GeminiCli",
    "opencode": "opencode.source.OpenCode",
    "pi": "pi.Pi",
    "qwen-code": "qwen.QwenCode",
    "droid": "droid.Droid",
    "kilo": "opencode.source.Kilo",
    "cline": "cline.Cline",
}


class _Sources(UserDict[str, "Source | str"]):
    """Imports a source at its first use, because all of them together take longer to import than a search to run."""

    def __getitem__(self, client: str) -> "Source | str":
        if isinstance(name := self.data[client], str):
            module, _, class_name = name.rpartition(".")
            self.data[client] = getattr(import_module(f"indexer.transcripts.clients.{module}"), class_name)()
        return self.data[client]


SOURCES: "MutableMapping[str, Source]" = _Sources(_CLASSES)  # type: ignore[assignment]
