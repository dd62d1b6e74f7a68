"""The clients that local-recall can be installed in. To add one, write its `Installer` and list it here."""

from recall.install.clients.claude import ClaudeCodeInstaller
from recall.install.clients.codex import CodexInstaller
from recall.install.clients.copilot import CopilotCliInstaller
from recall.install.clients.editors import CursorInstaller, VsCodeInstaller
from recall.install.clients.gemini import GeminiCliInstaller, QwenCodeInstaller
from recall.install.clients.opencode import OpenCodeInstaller
from recall.install.clients.pi import PiInstaller
from recall.install.installer import Installer

INSTALLERS: dict[str, type[Installer]] = {
    "claude-code": ClaudeCodeInstaller,
    "codex": CodexInstaller,
    "copilot-cli": CopilotCliInstaller,
    "vscode": VsCodeInstaller,
    "cursor": CursorInstaller,
    "gemini-cli": GeminiCliInstaller,
    "opencode": OpenCodeInstaller,
    "pi": PiInstaller,
    "qwen-code": QwenCodeInstaller,
}
"""Each client's installer, by the client's name."""
ALIASES = {"claude": "claude-code"}
"""The other names that `--client` takes."""
