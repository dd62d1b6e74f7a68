"""Registers local-recall with Claude Code, Codex and the service manager, and removes it again.

Each installer reads its files and returns the changes that they need. Nothing is applied until every file has been
read, so a file that cannot be parsed stops the whole command. `clients.py` lists the installers.
"""
