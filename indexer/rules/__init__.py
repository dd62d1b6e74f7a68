"""Pins notes, and remembers the proposed rules that the user has dismissed."""
