"""Shares a project's notes through a folder in its git repository."""
