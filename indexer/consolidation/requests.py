"""The requests to make merges and to undo them."""

from logs.inbox.requests import Request


class Consolidate(Request, tag="consolidate"):
    project: str | None = None
    """None means all projects."""


class UndoMerges(Request, tag="undo_merges"):
    ids: list[str]
