"""Requests to consolidate and to distill. A project of None means all of them."""

from logs.inbox.requests import Request


class Consolidate(Request, tag="consolidate"):
    project: str | None = None


class UndoMerges(Request, tag="undo_merges"):
    ids: list[str]


class DistillNext(Request, tag="distill_next"):
    """At most one model call, so that the calls stop when the command that asks for them does."""

    key: str
    project: str | None = None
    session: str | None = None


class RetryStretches(Request, tag="retry_stretches"):
    """Offer the model again what it failed on too often."""
