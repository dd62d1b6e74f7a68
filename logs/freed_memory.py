"""Gives memory that a process has freed back to the system."""

import sys


def release_freed_memory() -> None:
    """Call it after work that frees much, which glibc would otherwise keep for the life of the process."""
    if sys.platform == "linux":
        import ctypes

        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)
