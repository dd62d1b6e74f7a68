"""Tells whether onnxruntime is installed, without importing it. It is left out where it has no wheel."""

import sys
import sysconfig
from importlib.util import find_spec


def missing_runtime() -> str | None:
    """Return why no embedding model can run in this installation, or None if one can."""
    if find_spec("onnxruntime") is not None:
        return None
    python = f"Python {sys.version_info.major}.{sys.version_info.minor} on {sysconfig.get_platform()}"
    return f"onnxruntime is not installed, as it had no wheel for {python}: see docs/platforms.md"
