"""Bringing memories in, writing them out, and sharing them through a repository."""
