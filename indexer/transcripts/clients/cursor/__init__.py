"""Reads the chats of Cursor: those of its editor, and those of `cursor-agent`."""
