"""The requests to distill sessions."""

from logs.inbox.requests import Request

OFF_MESSAGE = 'distillation is off: set `backend` to "claude" or "openai" under [distill] in config.toml'


class DistillNext(Request, tag="distill_next"):
    """Make at most one model call, so that the calls stop when the command that asks for them does."""

    key: str
    """Unique to this request. By it a leader tells whether the request was made of itself or of an earlier leader."""
    project: str | None = None
    """None means all projects."""
    session: str | None = None


class RetryBatches(Request, tag="retry_stretches"):
    """Offer the model again the batches that were given up after repeated failures."""
