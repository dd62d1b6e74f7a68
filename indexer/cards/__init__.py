"""The leader's part in session cards: it notes which turns are edits, commits, pull requests and to-do lists."""
