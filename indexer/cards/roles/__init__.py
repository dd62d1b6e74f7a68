"""The roles of turns: which are edits, commits, pull requests and to-do lists."""
