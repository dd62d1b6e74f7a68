"""Turns the service layer's results into the JSON that tools and commands reply with."""

from typing import Any

import msgspec


def success(result: msgspec.Struct) -> dict[str, Any]:
    """Return the reply to a write: the result's fields, after `"success": true`."""
    return {"success": True, **msgspec.to_builtins(result)}
