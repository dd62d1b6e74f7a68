"""Writes invented conversations the way each client does, one step at a time."""
