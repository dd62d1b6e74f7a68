"""The ways in which a call to a model fails."""

from typing import Literal

Fault = Literal["unsent", "rate limit", "service", "output"]
"""An `unsent` call cost nothing. Only `output`, which includes a timeout, may be due to the batch."""

_HINTS = {
    400: "the request was refused: check that `model` exists, takes a JSON schema, and has a context of 16,000 tokens",
    401: "the key or login was refused",
    403: "the key or login was refused",
    404: "there is no such model or address: check `model` and `endpoint`",
}


class CallFailed(Exception):
    """A failed model call. The message is shown in `status`, so it never quotes the model or the conversation."""

    def __init__(self, fault: Fault, message: str, retry_seconds: float = 0) -> None:
        super().__init__(message)
        self.fault, self.retry_seconds = fault, retry_seconds


def failure_for(status: int, retry_seconds: float = 0) -> CallFailed:
    """Return the failure that an HTTP status stands for."""
    if status in (429, 503, 529):
        return CallFailed("rate limit", f"the model is rate limited or overloaded (HTTP {status})", retry_seconds)
    hint = _HINTS.get(status, "the service failed" if status >= 400 else "redirects are not followed")
    return CallFailed("output" if status in (400, 413) else "service", f"{hint} (HTTP {status})")
