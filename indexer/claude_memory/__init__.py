"""Keeps every entry of Claude Code's memory files as a note, and tells which entries were lost."""
