"""Holds only `builder`, which leaders of earlier releases start under this name."""
