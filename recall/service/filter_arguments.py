"""Checks the filters that a search and a list of sessions have in common."""

import os

from logs import limits
from logs.errors import BadInput
from recall.service.dates import parse_bound


def checked_label(name: str, value: str | None) -> str | None:
    """Return an argument without the lone surrogates that SQLite refuses. Raise if it is too long."""
    limits.check_length(name, value, limits.LABEL_CHARS)
    return value and value.encode(errors="replace").decode()


def checked_period(since: str | None, until: str | None) -> tuple[str | None, str | None]:
    """Return the timestamps of a period's start and end."""
    start = since and parse_bound("since", since)
    end = until and parse_bound("until", until, end_of_day=True)
    if start and end and start > end:
        raise BadInput(f"since ({since}) is later than until ({until})")
    return start, end


def project_file(file: str, project: str) -> str:
    """Return a file's path within a project, so that an absolute path means the same file in any worktree."""
    return os.path.normpath(file).removeprefix(project + os.sep)
