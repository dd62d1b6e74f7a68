"""Keeps track of which folders are one project, and merges and splits projects."""
