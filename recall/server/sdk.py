"""Makes the MCP SDK lighter to import. Every window pays for all that it imports, in memory and in time."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

from pydantic import BaseModel


def lighten() -> None:
    """Call it before the SDK is imported, and only in a process that is ours."""
    # Of the SDK's hundreds of models, a server uses a few.
    BaseModel.model_config["defer_build"] = True
    # These two import the SDK's client, its HTTP stack and its high-level server.
    for package in ("mcp", "mcp.server"):
        if package not in sys.modules:
            _defer(package)


def _defer(name: str) -> None:
    """Let a package's modules be imported without its `__init__`, which runs if one of its own names is wanted."""
    spec = find_spec(name)
    if spec is None or (loader := spec.loader) is None:
        return
    package = module_from_spec(spec)

    def get(attribute: str) -> Any:
        if attribute.startswith("__") and attribute != "__all__":
            raise AttributeError(attribute)
        if find_spec(f"{name}.{attribute}"):
            return import_module(f"{name}.{attribute}")
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = get
    sys.modules[name] = package
