"""Wiring into Claude Code, Codex and the service manager.

Each target reads its files and returns the changes that it needs. Nothing is applied until every target has
been read, so a file that cannot be parsed stops the whole command.
"""
