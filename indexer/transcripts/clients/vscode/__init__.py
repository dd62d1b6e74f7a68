"""Reads the chats of GitHub Copilot in VS Code."""
