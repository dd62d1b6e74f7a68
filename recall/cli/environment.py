"""Builds a command's `Caller` from the environment of its process."""

import os

from logs.projects import current_directory, project_of
from logs.store import Store
from recall.cli.output import warn
from recall.service.caller import Caller


def current_caller(*, is_agent: bool = False) -> Caller:
    """Return the caller for the store and the project that this process was started in."""
    # An agent does not know its server's working directory, so its relative paths start at its project.
    directory = None if is_agent else os.curdir
    return Caller(Store.locate(), project_of(current_directory()), is_agent=is_agent, directory=directory)


def warn_if_unknown(caller: Caller, project: str | None) -> None:
    """Name the choices if `--project` is a path that no project has. Raises if it is a name that none has."""
    if cause := caller.why_unknown(project):
        # An unknown name is refused here, so that its message is not also printed as a warning.
        caller.resolve_project_to_read(project)
        warn(f"Warning: {cause}")


def store_caller() -> Caller:
    """Return a caller without a project, for a command on the whole store. It needs no working directory."""
    return Caller(Store.locate(), "")
