"""Recall that arrives unasked: a brief when a session starts, and memories that bear on a prompt."""
