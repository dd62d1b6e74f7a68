"""Finds what a package's modules offer, so that adding one needs no list to be edited."""

import importlib
import pkgutil
from typing import Any


def module_names(package: str) -> list[str]:
    modules = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return sorted(module.name for module in modules if not module.name.startswith("_"))


def offered(package: str, attribute: str) -> list[Any]:
    return [getattr(importlib.import_module(f"{package}.{name}"), attribute) for name in module_names(package)]
