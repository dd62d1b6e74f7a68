"""The clients that local-recall can be installed in. To add one, write its `Installer` and list it here."""

from recall.install.claude import ClaudeCodeInstaller
from recall.install.codex import CodexInstaller
from recall.install.installer import Installer

INSTALLERS: dict[str, type[Installer]] = {"claude": ClaudeCodeInstaller, "codex": CodexInstaller}
"""Each client's installer, by the name that `--client` takes."""
