"""Merges notes that say the same."""
