"""Failures that a user can act on. The message is one line that names the cause."""

import traceback
from pathlib import Path


class RecallError(Exception):
    """The base of every expected failure."""


class BadInput(RecallError):
    """An argument, a setting or a file is wrong. Nothing was changed."""


class NotFound(BadInput):
    """No memory or session has that id, or it was forgotten."""


class NotAllowed(BadInput):
    """The `confine` setting keeps the caller out of that project."""


class Conflict(RecallError):
    """A topic is not at the version that a write expected. Nothing was saved."""


class StoreUnavailable(RecallError):
    """The store is busy, full or read-only. Trying again later can succeed."""


class StoreDamaged(RecallError):
    """The database cannot be read. It is left exactly as it is."""


class NewerFormat(RecallError):
    """A later release wrote this file, so this release must leave it alone."""

    def __init__(self, what: object, found: int, known: int) -> None:
        super().__init__(
            f"{what} has format {found}, and this local-recall knows only {known}: "
            "upgrade local-recall, then restart this window or daemon"
        )


class SqliteTooOld(RecallError):
    """The SQLite library that this Python uses lacks statements that the store needs."""

    def __init__(self, found: str, needed: str) -> None:
        super().__init__(
            f"this Python uses SQLite {found}, and local-recall needs {needed} or later: "
            "install it with a Python that brings its own, as `uv tool install --managed-python` does"
        )


class Closed(RecallError):
    """A `Recall` object was used after it was closed."""


class Fenced(RecallError):
    """This process is no longer the leader, so it may not write."""


def describe(error: BaseException) -> str:
    """Return one line about an error, for the log.

    An unexpected error's message may quote a memory, so the line gives its type and place in the code instead.
    """
    if isinstance(error, RecallError | OSError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    return f"unexpected {type(error).__name__} at {places}"


def bad_argument(error: Exception) -> BadInput:
    """Return the error for arguments that msgspec could not convert, without its `$.` before each name."""
    return BadInput(f"bad argument: {str(error)[:300]}".replace("$.", ""))
