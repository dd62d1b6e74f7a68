"""The requests that change rules. They hold ids, never text."""

from logs.inbox.requests import Request


class SetPin(Request, tag="set_pin"):
    id: str
    pinned: bool


class DismissSentences(Request, tag="dismiss_sentences"):
    sentences: list[tuple[str, int]]
    """Each is the id of a prompt, and the number of a sentence in it."""
