"""Moves memories between stores, with a merge whose result does not depend on the order."""
