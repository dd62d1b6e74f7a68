"""The clients whose transcripts can be read."""

CLIENTS = {
    "claude-code": "Claude Code",
    "cline": "Cline",
    "codex": "Codex",
    "copilot-cli": "Copilot CLI",
    "cursor": "Cursor",
    "droid": "Droid",
    "gemini-cli": "Gemini CLI",
    "kilo": "Kilo",
    "opencode": "OpenCode",
    "pi": "pi",
    "qwen-code": "Qwen Code",
    "vscode": "VS Code",
}
"""Maps each name, as settings and filters take it, to the name that people know."""

FIRST_CLIENTS = ("claude-code", "codex")
"""Those that every release has read."""


def client_named(name: str) -> str:
    """Return a client's name as it is stored. Like `install --client`, this takes `claude` for `claude-code`."""
    spelled = name.strip().lower()
    return "claude-code" if spelled == "claude" else spelled
